"""Trials of `check`: a seed draws a submit file, and a real HTCondor pool is the judge."""

import random

from tests.lab import Condor, wait_until

SITE = "LICENCE_LIMIT = 2\nSUBMIT_REQUEST_MISSING_UNITS = error"
JOB = "executable = /bin/true\ntransfer_executable = false\n"
COMMANDS = {
    "request_cpus": ["1", "2", "8"],
    "request_memory": ["200MB", "4GB", "64GB"],
    "request_disk": ["1MB", "900TB"],
    "request_gpus": ["1", "2", "4"],
    "gpus_minimum_capability": ["7.0", "8.0", "9.0"],
    "gpus_minimum_memory": ["8GB", "32GB", "80GB"],
    "requirements": ['Machine != "n1"', "HasTape", "TARGET.TotalCpus >= 64", "HasTape || Cpus > 0"],
    "concurrency_limits": ["licence", "licence:3"],
}


def really_runs(pool, text):
    """A job that the negotiator passes over, in a pool with no other job or claim, would wait for ever."""
    login = pool.login
    claimed = ("condor_status", "-constraint", 'State != "Unclaimed"', "-af", "Name")
    wait_until(lambda: not pool.jobs() and not login.run(*claimed).stdout, "an empty pool")
    job = pool.submit(text)
    # A first refusal may rest on slot ads from before the last job ended.
    stuck = ("condor_q", job, "-af", "JobStatus == 1 && LastRejMatchTime > QDate + 8")
    wait_until(lambda: "true" in login.run(*stuck).stdout or not pool.jobs(), f"job {job} to end or be stuck")
    login.run("condor_rm", job)
    return login.run("condor_history", job, "-limit", "1", "-af", "ExitCode").stdout.strip() == "0"


def mistake(pool, seed):
    """What went against dialback, with an account of the trial; empty if nothing did."""
    choose = random.Random(seed)
    drawn = (
        f"{name} = {choose.choice(values)}\n" for name, values in COMMANDS.items() if choose.random() < 0.4
    )
    text = JOB + "".join(drawn)
    pool.login.write("job.sub", f"{text}queue\n")

    report = pool.login.report("check", "job.sub")

    runs = really_runs(pool, f"{text}queue\n")
    fixes = [finding["fix"] for finding in report.findings]
    pasted = "".join(f"{line}\n" for fix in fixes for line in fix.splitlines()[1:])
    if runs != (report.exit == 0):
        kind = "false alarm" if runs else "false comfort"
    else:
        kind = "" if runs or really_runs(pool, f"{text}{pasted}queue\n") else "failed remedy"
    return kind and "\n".join([f"{kind}:", text, *fixes])


def try_seeds(seeds):
    with Condor(nodes=2, config=SITE) as pool:
        pool.add_gpus(pool.nodes[0], (7.5, 16000), (8.0, 40000))
        for seed in seeds:
            yield seed, mistake(pool, seed)
