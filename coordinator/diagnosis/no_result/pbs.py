"""Silence on OpenPBS, PBS Pro and Torque, whose exit statuses differ."""

from agent.findings.causes import jobs as causes
from agent.findings.causes.node import NODE_USER_UNKNOWN
from agent.findings.causes.transfer import TRANSFER_STAGEOUT_FAILED
from agent.findings.finding import CONFIRMED, LIKELY, POSSIBLE, Finding
from coordinator.diagnosis.no_result import output
from coordinator.diagnosis.no_result.case import Case, fault
from coordinator.runs.events import ENDED, EXITING, HELD, QUEUED
from coordinator.runs.records import ABSENT, OFFLINE

SLOW_COPY = 30.0
FALSE_STARTS = 3

_LIMITS = {
    "pbs": {-24: "ncpus", -25: "ncpus", -26: "vmem", -27: "memory", -28: "cput", -29: "walltime"},
    "torque": {-10: "memory", -11: "walltime", -12: "cput"},
}
_BAD_USER = -10  # OpenPBS and PBS Pro only
_FAILED_AFTER_FILES = -2
_MOM_LOG = "Ask the site for the node's mom log, or keep jobs off the node."


def explain(case: Case) -> Finding | None:
    rules = (_killed, _turned_away, _not_started, _never_runs, _not_staged, _stranded, _script_not_reached)
    return next(filter(None, (rule(case) for rule in rules)), None)


def aftermath(case: Case) -> Finding | None:
    return output.killed(case) or _killed(case) or _stranded(case)


def _killed(case: Case) -> Finding | None:
    limit = _LIMITS[case.run.scheduler].get(case.number("exit_status"))
    figures = (
        ("resources_used.walltime",) if limit == "walltime" else ("resources_used.mem", "resource_list.mem")
    )
    asked = f"the limit was {case.run.walltime} s" if limit == "walltime" else ""
    return output.killed_at(limit, *case.said("exit_status", *figures), asked) if limit else None


def _turned_away(case: Case) -> Finding | None:
    """Torque's node refuses the job before it starts, so there is no exit status."""
    if case.started or case.job.job.size > 1 or "Bad UID for job execution" not in case.fact("comment"):
        return None
    return fault(
        NODE_USER_UNKNOWN, f"has no user {case.run.login.user}", *case.said("comment"), certainty=LIKELY
    )


def _not_started(case: Case) -> Finding | None:
    status, held = case.number("exit_status"), case.job.phase == HELD
    words = case.said("exit_status", "run_count", "sched_hint", "tracejob") + (
        case.said("comment") if held else []
    )
    signs = (status < 0, case.number("run_count") >= FALSE_STARTS)
    # Each new try hides the last one's status, which names the cause. So while PBS tries, wait to see it.
    is_over = held or case.job.phase in (EXITING, ENDED) or case.job.removed
    if case.started or not (any(signs) if is_over else all(signs)):
        return None
    if case.job.job.size > 1:
        fix = "One node can hold up the whole job. Run again without --one-job to learn which."
        return fault(causes.SCHED_START_FAILED, "the one job does not start", *words, fix=fix)
    if status == _BAD_USER:
        return fault(NODE_USER_UNKNOWN, f"has no user {case.run.login.user}", *words)
    if any("chdir to home" in line.lower() for line in case.printed):
        return fault(NODE_USER_UNKNOWN, "has no home folder for you", *case.last_lines(), *words)
    if status == _FAILED_AFTER_FILES and not case.outputs:
        return fault(
            NODE_USER_UNKNOWN,
            "the job fails as it starts, with no output, as when your home folder is missing there",
            *words,
            certainty=LIKELY,
            fix="Ask the site to check the home mount on the node. Its mom log gives the exact reason.",
        )
    return fault(
        causes.SCHED_START_FAILED, "the job fails to start", *case.last_lines(), *words, fix=_MOM_LOG
    )


def _never_runs(case: Case) -> Finding | None:
    unavailable = case.node is not None and case.node.state in (ABSENT, OFFLINE)
    if case.job.phase != QUEUED or not case.fact("comment").startswith("Can Never Run") or unavailable:
        return None
    fix = "Ask for what the node has, with --directive, or name the node's queue with --queue."
    return fault(causes.SCHED_NEVER_MATCHES, "the job can never run there", *case.said("comment"), fix=fix)


def _not_staged(case: Case) -> Finding | None:
    """PBS makes a job whose stage-in failed wait half an hour."""
    if case.fact("job_state") != "W" or "transfer" not in case.run.plan.probes:
        return None
    fix = (
        "Ask the site to mend scp from this host to the node. To run the other probes, "
        "leave out the transfer probe."
    )
    summary = "the job's input cannot be staged in"
    return fault(
        causes.SCHED_START_FAILED, summary, *case.said("job_state", "comment"), certainty=LIKELY, fix=fix
    )


def _stranded(case: Case) -> Finding | None:
    """A failed copy still ends with exit status 0."""
    if case.job.outputs or case.job.phase not in (EXITING, ENDED):
        return None
    if case.fact("stageout_status") == "0" or "Unable to copy files back" in case.fact("sched_hint"):
        certainty = CONFIRMED
    elif case.job.phase == EXITING and case.age >= SLOW_COPY:
        certainty = LIKELY
    elif case.job.phase == ENDED and case.history.finished and (case.job.host or case.fact("exit_status")):
        certainty = POSSIBLE
    else:
        return None
    where = f"PBS_HOME/undelivered/{case.job.id}.OU on the node"
    return fault(
        TRANSFER_STAGEOUT_FAILED,
        "the job ran, and its output never came back",
        *case.said("stageout_status", "sched_hint", "tracejob"),
        f"look for it in {where}",
        certainty=certainty,
        fix="Use a folder that the nodes share and that the site lists under $usecp, or ask the site to mend "
        "scp from the node to this host. The node's mom log gives the reason.",
    )


def _script_not_reached(case: Case) -> Finding | None:
    """PBS starts a login shell, which then runs the script."""
    was_signalled = case.number("exit_status") > 128 or "delete" in case.fact("tracejob")
    if case.job.phase != ENDED or not case.outputs or case.started or case.printed or was_signalled:
        return None
    return fault(
        causes.SCHED_START_FAILED,
        "the job ended with empty output, before its script began",
        *case.said("exit_status"),
        certainty=POSSIBLE,
        fix="Look in your shell's start-up files for an `exit` or `exec`. To see whether they are the cause, "
        "run it again with --directive '-S /bin/sh', which reads only ~/.profile of yours.",
    )
