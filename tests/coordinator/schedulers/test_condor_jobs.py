"""`explain --job`, `check` and `run --like` on users' jobs. The real pool judges verdicts and fixes."""

import re

import pytest

from tests.lab import Condor, wait_until
from tests.support import QUICK, alarms, evidence_of

SITE = """
LICENCE_LIMIT = 2
SUBMIT_REQUEST_MISSING_UNITS = error
JOB_DEFAULT_REQUESTMEMORY = 128MB
MAX_JOBS_PER_SUBMISSION = 100
SUBMIT_REQUIREMENT_NAMES = Named
SUBMIT_REQUIREMENT_Named = TARGET.Project =!= "none"
SUBMIT_REQUIREMENT_Named_REASON = "Name a real project."
POLLING_INTERVAL = 1
WANT_SUSPEND = false
MaxJobRetirementTime = 0
WANT_HOLD = TARGET.Greedy =?= true && TARGET.RequestMemory < 200
WANT_HOLD_REASON = "memory usage exceeded request_memory"
# A starter that is evicted as it starts can vanish, and its shadow then sleeps until the job's lease ends.
JOB_DEFAULT_LEASE_DURATION = 30
UNDER_WAY = TARGET.MemoryUsage > 0 && time() - JobStart > 2
PREEMPT = $(WANT_HOLD) || (TARGET.Fragile =?= true && Machine == "n2" && $(UNDER_WAY))
STARTER_INITIAL_UPDATE_INTERVAL = 1
START = TARGET.Timed =!= true || TARGET.MaxRuntime =?= 600
"""
QUICK_JOB = "executable = /bin/true\ntransfer_executable = false\nlog = $(Cluster).log\n"
LONG_JOB = "executable = /bin/sleep\narguments = 600\ntransfer_executable = false\nlog = $(Cluster).log\n"
BEST_GPU = "request_gpus = 1\nrequire_gpus = Capability >= 8.0\n"


@pytest.fixture(scope="module")
def whole_pool(open_lab):
    with open_lab(Condor, config=SITE) as pool:
        pool.add_gpus(pool.nodes[0], (7.5, 16000), (8.0, 40000))
        yield pool


@pytest.fixture
def pool(whole_pool):
    yield whole_pool
    whole_pool.login.run("condor_rm", "-all")
    wait_until(lambda: not whole_pool.jobs(), "an empty queue")


def value(pool, job, attribute):
    found = pool.login.run("condor_q", job, "-af", attribute).stdout
    return (found or pool.login.run("condor_history", job, "-af", attribute).stdout).strip()


def wait_for(pool, job, condition):
    wait_until(lambda: set(value(pool, job, condition).split()) == {"true"}, f"{job}: {condition}")


def succeeds(pool, job):
    wait_for(pool, job, "JobStatus == 4 && ExitCode =?= 0")


def is_passed_over(pool, job):
    wait_for(pool, job, "JobStatus == 1 && LastRejMatchReason isnt undefined")


def explain(pool, job):
    return pool.login.report("explain", "--job", job)


def check(pool, text):
    pool.login.write("job.sub", text)
    return pool.login.report("check", "job.sub")


def lines_of(finding):
    return [line for line in finding["fix"].splitlines()[1:] if not line.endswith(":")]


def paste(pool, finding):
    assert lines_of(finding), finding
    pool.login.run("sh", "-ec", "\n".join(lines_of(finding)), check=True)


def shape(report):
    return [finding["code"] for finding in report.findings if finding["code"] != "log.harmless"]


NEVER = {
    "request_memory = 5GB\nrequest_cpus = 3": "request_memory is 5,120 MB, and the slot has 4,096 MB",
    "request_gpus = 3": "request_gpus is 3, and the slot has 2",
    "request_gpus = 1\nrequire_gpus = Capability > 8.5": "1 GPU of capability 8.0 with 40000 MB",
    "request_gpus = 2\ngpus_minimum_memory = 20GB": "gpus_minimum_memory is 20480MB, and the GPU has 16000MB",
    'requirements = HasTape && Machine == "n3"': "requirements has `HasTape`, and HasTape is missing",
    "should_transfer_files = NO\ninitialdir = /tmp": "should_transfer_files is NO",
    "concurrency_limits = licence:3": "asks for 3 of licence, and the pool has 2",
}


@pytest.mark.parametrize(("request_", "said"), NEVER.items())
def test_a_job_that_can_never_run_is_told_so_and_runs_once_changed(pool, request_, said):
    text = f"{QUICK_JOB}{request_}\n"
    before = check(pool, f"{text}queue")
    job = pool.submit(f"{text}queue 2")
    is_passed_over(pool, f"{job}.0")

    after = explain(pool, job)

    for report in (before, after):
        assert (report.verdict, shape(report)) == ("failed", ["sched.never-matches"]), report
        words = report.findings[0]["summary"] + evidence_of(report.findings[0])
        assert said in words
        assert not re.search(
            "FileSystemDomain|countMatches", words + report.findings[0]["fix"].split("\n")[0]
        )
    changed = pool.submit("\n".join([text, *lines_of(before.findings[0]), "queue"]))
    if "should_transfer_files" not in request_:  # which no edit of a queued job changes
        paste(pool, after.findings[0])
        succeeds(pool, job)
    succeeds(pool, changed)


@pytest.mark.parametrize(
    ("names", "verdict"), [(" PelicanRetry", "failed"), ("PelicanRetry, Ours", "incomplete")]
)
def test_only_the_site_s_own_transform_puts_a_mismatch_in_doubt(pool, names, verdict):
    pool.login.write("job.sub", f"{QUICK_JOB}request_cpus = 3\nqueue")

    report = pool.login.report("check", "job.sub", env={"_CONDOR_JOB_TRANSFORM_NAMES": names})

    assert (report.verdict, shape(report)) == (verdict, ["sched.never-matches"]), report


def test_a_gpu_that_is_only_in_use_is_busy(pool):
    holder = pool.submit(f"{LONG_JOB}{BEST_GPU}queue")
    wait_for(pool, holder, "JobStatus == 2")
    left = ("condor_status", "slot1@n1", "-af", "GPUs")
    wait_until(lambda: pool.login.run(*left).stdout.strip() == "1", "the GPU's claim to show")
    job = pool.submit(f"{QUICK_JOB}{BEST_GPU}queue")
    is_passed_over(pool, job)

    assert shape(explain(pool, job)) == ["sched.busy"]
    assert check(pool, f"{QUICK_JOB}{BEST_GPU}queue").verdict == "ok"
    pool.login.run("condor_rm", holder)
    succeeds(pool, job)


@pytest.mark.parametrize(
    ("command", "verdict", "codes"),
    [
        ("deferral_time = 4000000000", "incomplete", ["sched.waiting", "sched.busy"]),
        ("deferral_time = time() + 7200", "failed", ["sched.never-matches"]),
        ("deferral_time = 1000000000", "failed", ["sched.never-matches"]),
    ],
)
def test_a_start_time(pool, command, verdict, codes):
    job = pool.submit(f"{QUICK_JOB}{command}\nqueue")
    is_passed_over(pool, job)

    report = explain(pool, job)

    assert (report.verdict, shape(report)) == (verdict, codes), report
    assert "deferral_time" in report.findings[0]["summary"]
    paste(pool, report.findings[0])
    succeeds(pool, job)


def test_a_concurrency_limit_that_others_use_is_a_wait(pool):
    holder = pool.submit(f"{LONG_JOB}concurrency_limits = licence:2\nqueue")
    wait_for(pool, holder, "JobStatus == 2")
    job = pool.submit(f"{QUICK_JOB}concurrency_limits = licence\nqueue")
    is_passed_over(pool, job)

    assert shape(explain(pool, job)) == ["sched.waiting", "sched.busy"]
    pool.login.run("condor_rm", holder)
    succeeds(pool, job)


def test_the_users_own_hold(pool):
    job = pool.submit(f"{QUICK_JOB}hold = true\nqueue 3")

    report = explain(pool, job)

    assert (report.verdict, shape(report)) == ("incomplete", ["sched.held", "sched.busy"]), report
    assert pool.login.coordinator("explain", "--job", job).stdout.count("on hold at user's request") == 1
    paste(pool, report.findings[0])
    succeeds(pool, job)


def test_a_hold_for_memory_is_quoted_once_and_released_with_more(pool):
    job = pool.submit(f"{LONG_JOB}arguments = 4\nrequest_memory = 128MB\n+Greedy = true\nqueue")
    wait_for(pool, job, "JobStatus == 5")

    report = explain(pool, job)

    assert shape(report) == ["job.killed"], report
    assert report.stdout.count("memory usage exceeded") == 1, report
    paste(pool, report.findings[0])
    succeeds(pool, job)


def test_a_job_that_is_preempted_again_and_again(pool):
    text = f'{LONG_JOB}arguments = 9\n+Fragile = true\nrank = Machine == "n2"\n'
    job = pool.submit(f'{text}requirements = Machine == "n2"\nqueue')
    log = pool.login.path(f"{job}.log")
    wait_until(lambda: log.read_text().count("Job was evicted") >= 3, "three evictions")
    assert value(pool, job, "JobLeaseDuration") == "30"

    report = explain(pool, job)

    assert shape(report)[:2] == ["sched.preempted", "sched.start-failed"], report
    assert "evicted from n2" in report.findings[0]["summary"]
    pool.login.run("condor_rm", job)
    succeeds(pool, pool.submit("\n".join([text, *lines_of(report.findings[0]), "queue"])))


def test_a_black_hole_is_named_from_the_log_and_from_the_history(pool):
    pool.nodes[1].write("/etc/broken", "")
    pool.login.write("work.sh", '#!/bin/sh\n[ ! -e "$1" ] && [ "$2" = 0 ]\n', mode=0o755)
    work = "executable = work.sh\nshould_transfer_files = YES\narguments = /etc/broken 0\n"
    spread = 'requirements = Machine == strcat("n", {1, 2, 2, 3}[ProcId % 4])\n'
    logged = pool.submit(f"{work}{spread}log = hole.log\nqueue 16")
    unlogged = pool.submit(f"{work}{spread}queue 16")
    bad_inputs = pool.submit(f"{work}{spread}arguments = /none $INT(bad)\nbad = $(Process) / 8\nqueue 16")
    wait_until(lambda: not pool.jobs(), "the jobs to end", timeout=180)

    from_log = pool.login.report("explain", "hole.log")

    for report in (from_log, explain(pool, logged), explain(pool, f"{unlogged}.1")):
        assert (report.findings[0]["code"], report.findings[0]["nodes"]) == ("node.black-hole", ["n2"]), (
            report
        )
        assert "8 of 8 jobs failed on n2, and 0 of 8" in report.findings[0]["summary"]
    assert "node.black-hole" not in explain(pool, bad_inputs).codes() | explain(pool, f"{logged}.0").codes()
    job = pool.submit("\n".join([work, 'rank = Machine == "n2"', *lines_of(from_log.findings[0]), "queue 6"]))
    wait_until(lambda: not pool.jobs(), "the jobs to end")
    succeeds(pool, job)


def test_check_knows_the_schedds_limit_on_jobs(pool):
    text = f"{QUICK_JOB}hold = false\nrequirements = Cpus > 0\n"

    report = check(pool, f"{text}queue 101")

    assert "MAX_JOBS_PER_SUBMISSION = 100" in evidence_of(report.finding("sched.rejected"))
    assert pool.login.run("condor_submit", "job.sub").returncode
    assert pool.submit("\n".join([text, *lines_of(report.findings[0]), "hold = true", "queue 101"]))


def test_like_keeps_the_run_time_and_probes_only_the_nodes_that_the_job_can_use(pool):
    pool.login.write("gpu.sub", f"{QUICK_JOB}{BEST_GPU}+Timed = true\n+MaxRuntime = 600\nqueue")

    report = pool.login.report("run", "--like", "gpu.sub", "--nodes", "all", *QUICK)

    assert (report.states, alarms(report)) == ({"n1": "ok"}, set()), report
    assert "The job fits 1 of 3 machines." in report.json["notes"]
    succeeds(pool, pool.submit(pool.login.read("gpu.sub")))


def test_a_busy_node_that_also_fails_a_requirement_is_not_just_busy(pool):
    wait_for(
        pool,
        pool.submit(f'{LONG_JOB}request_cpus = 2\nrequirements = Machine == "n2"\nqueue'),
        "JobStatus == 2",
    )

    report = pool.login.report("run", "--nodes", "n2", "--directive", "requirements = HasTape", *QUICK)

    assert report.states == {"n2": "failed"}, report
    assert "HasTape is missing" in evidence_of(report.finding("sched.never-matches"))


def test_run_reads_in_schedlog_that_a_node_cannot_be_claimed(pool):
    node = pool.nodes[2]
    node.block(source=pool.login, ports=range(9618, 9619), how="reset")
    try:
        report = pool.login.report("run", "--nodes", "n3", *QUICK)
    finally:
        node.unblock()

    assert shape(report) == ["net.inbound-blocked", "sched.start-failed"], report
    assert "attempt to connect to <10.2.0.13:9618> failed" in evidence_of(report.findings[0])


# Last, as a failed transfer ties its slot up for minutes.
@pytest.mark.parametrize(
    ("commands", "code", "outcome"),
    [
        ("output = new/out\nshould_transfer_files = YES", "", "runs"),
        ("log = nowhere/log", "fs.not-writable", "runs"),
        ("output = nowhere/out\nstream_output = true", "fs.not-writable", "held"),
        ("error = /etc/err", "fs.not-writable", "held"),
        ("transfer_input_files = absent.dat", "transfer.input-missing", "held"),
        ("initialdir = nowhere", None, "refused"),
        ("executable = crlf.sh\ntransfer_executable = true", "script.crlf", "refused"),
        ("request_memory = 100", "sched.rejected", "refused"),
        ('+Project = "none"', "sched.rejected", "refused"),
    ],
)
def test_check_agrees_with_what_happens_to_the_job(pool, commands, code, outcome):
    pool.login.write("crlf.sh", b"#!/bin/sh\r\nexit 0\r\n", mode=0o755)

    report = check(pool, f"{QUICK_JOB}{commands}\nqueue")

    assert pool.jobs() == []
    assert (report.verdict == "failed") == (outcome != "runs"), report
    assert code is None or shape(report)[:1] == [code] * bool(code), report
    done = pool.login.run("condor_submit", "-terse", "job.sub")
    assert bool(done.returncode) == (outcome == "refused")
    if outcome != "refused":
        wait_for(pool, done.stdout.split(".")[0], "JobStatus == 5" if outcome == "held" else "ExitCode =?= 0")
