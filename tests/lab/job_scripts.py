"""Submits a user's script for real, and follows a report's advice as its reader would."""

import re
import time

from tests.lab.lsf import Lsf
from tests.lab.machine import wait_until
from tests.lab.pbs import Pbs
from tests.lab.sge import GridEngine
from tests.support import alarms, evidence_of

BODY = 'export WORD=ran\necho "$WORD $PWD"\n'
_PASSING = ("None", "Priority", "Resources", "Prolog", "Nodes required for job are DOWN")
_PBS_STUCK = re.compile(r"Can Never Run|Queue not started|limit reached|dedicated time", re.IGNORECASE)


def really_runs(cluster, script, env=None):
    """Whether the job starts, runs BODY with no complaint, and leaves its output where it said."""
    login = cluster.login
    submit = {Pbs: _pbs_job, GridEngine: _sge_job, Lsf: _lsf_job}.get(type(cluster), _slurm_job)
    ending = submit(cluster, script, env)
    if ending is None or not all(login.path(path).is_file() for path in ending):
        return False
    output = "".join(login.read(path) for path in ending)
    return "ran /" in output and not re.search("error|not found|No such file", output)


def _slurm_job(slurm, script, env):
    """The files of the job's output; None if it was refused or would wait for ever."""
    login = slurm.login
    job = re.match(r"\d*", login.run("sbatch", "--parsable", script, env=env).stdout)[0]
    if not job:
        return None

    def settled():
        shown = login.run("scontrol", "show", "job", job).stdout
        reason = re.search(r"Reason=(\S+)", shown)[1].replace("_", " ")
        is_stuck = "JobState=PENDING" in shown and not reason.startswith(_PASSING)
        is_stuck &= "TimeMin=N/A" in shown  # backfill shortens such a job
        return shown if is_stuck or not re.search("JobState=(PENDING|RUNNING|COMPLETING)", shown) else None

    shown = wait_until(settled, f"job {job} to end or be stuck")
    login.run("scancel", job)
    return re.findall(r"Std(?:Out|Err)=(\S+)", shown) if "JobState=COMPLETED" in shown else None


def _pbs_job(pbs, script, env):
    login = pbs.login
    job = login.run("qsub", "-f", script, env=env).stdout.strip()
    if not job:
        return None

    def settled():
        shown = login.run("qstat", "-xfw", job).stdout or "job_state = F"  # a routing queue dropped it
        paths = re.findall(r"(?:Output|Error)_Path = \w+:(\S+)/", shown)
        is_lost = "job_state = E" in shown and not all(login.path(path).is_dir() for path in paths)
        return shown if is_lost or "job_state = F" in shown or _PBS_STUCK.search(shown) else None

    shown = wait_until(settled, f"job {job} to end or be stuck")
    login.root("qdel", "-W", "force", job, check=False)
    return re.findall(r"(?:Output|Error)_Path = \w+:(\S+)", shown) if "Exit_status = 0" in shown else None


def _sge_job(sge, script, env):
    """The scheduler takes jobs in order, so one that a later job passes on an idle cluster never starts."""
    login = sge.login
    job = re.match(r"\d*", login.run("qsub", "-terse", script, env=env).stdout)[0]
    if not job:
        return None
    sge.submit("true\n", "-q", "all.q", "-S", "/bin/sh", "-j", "y", "-o", "/dev/null")

    def settled():
        rows = [line.split() for line in login.run("qstat").stdout.splitlines()[2:]]
        return all(row[0] == job and row[4].endswith("qw") for row in rows)

    wait_until(settled, f"job {job} to end or be stuck")
    if not login.run("qdel", job).returncode:
        return None
    wait_until(lambda: not login.run("qacct", "-j", job).returncode, f"the record of job {job}")
    statuses = re.findall(r"(?m)^(?:failed|exit_status) +(\d+)", login.run("qacct", "-j", job).stdout)
    outputs = login.run("find", ".", "-name", f"*.[oe]{job}", "-o", "-name", f"*.[oe]{job}.*").stdout.split()
    return outputs if {*statuses} == {"0"} else None


def _lsf_job(lsf, script, env):
    """On an idle cluster, a job that is passed over for some seconds waits for ever."""
    job = re.search(r"<(\d+)>", lsf.login.run("bsub", input=lsf.login.read(script), env=env).stdout)
    if not job:
        return None
    passed_over = []

    def settled():
        shown = lsf.login.run("bjobs", "-UF", job[1]).stdout
        if "<PEND>" in shown and re.search(r"REASONS:\n (?!New job)\w", shown):
            passed_over.append(time.monotonic())
        is_stuck = passed_over and passed_over[-1] - passed_over[0] > 3
        return shown if is_stuck or re.search("<(DONE|EXIT)>", shown) else None

    shown = wait_until(settled, f"job {job[1]} to end or be stuck")
    lsf.login.run("bkill", job[1])
    spool = lsf.login.path(".lsbatch")  # the output leaves it a moment after the job is done
    wait_until(lambda: "<DONE>" not in shown or not any(spool.glob(f"*.{job[1]}.[oe]*")), "its output")
    paths = re.findall(r"(?:Output|Error) File <([^>]*)>", shown.replace("%J", job[1]))
    return paths if "<DONE>" in shown else None


def paste(login, script, report, env=None):
    """Makes every change that the report's fixes spell out, and returns the environment that is left."""
    fixes = "\n".join(finding["fix"] for finding in report.findings if not finding["parent"]) + "\n"
    for command in re.findall(r"(?:Make it before you submit|Convert it):\n(.*)", fixes):
        login.run("bash", "-c", command, check=True)
    for command in re.findall(r"`(sed -i .*) FILE`", fixes):
        login.run("bash", "-c", f"{command} {script}", check=True)
    lines = login.path(script).read_bytes().decode().split("\n")
    for number, line in re.findall(r"Change line (\d+) to:\n(.*)", fixes):
        lines[int(number) - 1] = line
    for number in re.findall(r"Delete line (\d+)\.", fixes):
        lines[int(number) - 1] = ""
    lines[1:1] = dict.fromkeys(re.findall(r"Add this above the other directives:\n(.*)", fixes))
    for line in re.findall(r"Make this its first line:\n(.*)", fixes):
        lines[: lines[0].startswith("#!")] = [line]
    login.write(script, "\n".join(lines))
    return (env or {}) | dict.fromkeys(re.findall(r"`unset (\w+)`", fixes))


def judged(cluster, text, env=None):
    """`check`'s report, whether the job really runs, and whether it does once the advice is followed."""
    login = cluster.login
    login.write("job.sh", text)
    before = cluster.jobs()
    report = login.report("check", "job.sh", env=env)
    assert set(cluster.jobs()) <= set(before), "check submitted a job"
    if really_runs(cluster, "job.sh", env):
        return report, True, True
    return report, False, really_runs(cluster, "job.sh", paste(login, "job.sh", report, env))


def assert_agrees(cluster, text, code, quoted="", env=None):
    """`code` is None for a job that runs."""
    report, runs, runs_once_mended = judged(cluster, text, env)
    if code is None:
        assert (runs, report.exit, alarms(report)) == (True, 0, set()), report
    else:
        assert (runs, report.verdict) == (
            False,
            "incomplete" if code == "sched.queue-closed" else "failed",
        ), report
        assert any(quoted in evidence_of(finding) for finding in report.matching(code)), report
        assert runs_once_mended, f"{cluster.login.read('job.sh')}\n{report}"
