"""Why a job of OpenPBS, PBS Pro or Torque left no result."""

import re

from agent.findings.causes import jobs as causes
from agent.findings.causes.node import NODE_USER_UNKNOWN
from agent.findings.causes.transfer import TRANSFER_STAGEOUT_FAILED
from agent.findings.finding import CONFIRMED, LIKELY, POSSIBLE, Finding
from coordinator.diagnosis.no_result import waiting
from coordinator.diagnosis.no_result.case import Case, fault, from_row, killed_at, with_symptom
from coordinator.runs.events import ENDED, EXITING, HELD, QUEUED
from coordinator.runs.records import FREE
from coordinator.schedulers.codes import PERMANENT, USER, Row

SLOW_COPY = 30.0
FAILED_STARTS = 3

_KILLED = re.compile(r"PBS: job killed: (\w+)")
_FAILED_AFTER_FILES = -2
_IDLE = (
    "The node is idle, so either it is being kept for a larger job, or it has less than this job asks for."
)
_MOM_LOG = "Ask the site for the node's mom log, or keep jobs off the node."


def explain(case: Case) -> Finding | None:
    rules = (_killed, _not_routed, _unknown_user, _not_started, _waits, _input_not_copied, _output_not_copied)
    return next(filter(None, (rule(case) for rule in (*rules, _script_not_reached, _ended))), None)


def aftermath(case: Case) -> Finding | None:
    return _killed(case) or _output_not_copied(case)


def was_removed(case: Case) -> bool:
    row = _ending(case)
    return (row is not None and row.kind == USER) or "terminated by" in case.fact("comment") + case.fact(
        "tracejob"
    )


def _ending(case: Case) -> Row | None:
    return case.codes.get("exit", case.fact("exit_status"))


def _killed(case: Case) -> Finding | None:
    for line in case.printed:
        if found := _KILLED.search(line):
            return killed_at(found[1], line.strip("=> "))
    row = _ending(case)
    if row is None or not row.limit:
        return None
    if row.limit == "walltime":
        asked = f"the limit was {case.run.walltime} s"
        return from_row(row, *case.said("exit_status", "resources_used.walltime"), asked)
    return from_row(row, *case.said("exit_status", "resources_used.mem", "resource_list.mem"))


def _ended(case: Case) -> Finding | None:
    row = _ending(case) if case.job.phase == ENDED and case.note("exit") is None else None
    return (
        from_row(row, *case.said_of("ending"), *case.last_lines(), code=case.fact("exit_status"))
        if row
        else None
    )


def _not_routed(case: Case) -> Finding | None:
    words = case.said("comment", "tracejob")
    if "rejected by all possible destinations" not in " ".join(words):
        return None
    row = case.codes.refusal("Job rejected by all possible destinations")
    return from_row(row, *words)._replace(untested=True)


def _unknown_user(case: Case) -> Finding | None:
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
    signs = (status < 0, case.number("run_count") >= FAILED_STARTS)
    # Each new try hides the last one's status, which names the cause. So while PBS tries, wait to see it.
    is_over = held or case.job.phase in (EXITING, ENDED) or case.job.removed
    if case.started or not (any(signs) if is_over else all(signs)):
        return None
    if case.job.job.size > 1:
        fix = "One node can hold up the whole job. Run again without --one-job to learn which."
        return fault(
            causes.SCHED_START_FAILED, "the job that spans these nodes does not start", *words, fix=fix
        )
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
    summary = "the job fails to start"
    if row := _ending(case):
        finding = from_row(row._replace(certainty=CONFIRMED), *case.last_lines(), *words, code=status)
        is_symptom = row.kind == PERMANENT and row.cause != NODE_USER_UNKNOWN
        return with_symptom(finding, causes.SCHED_START_FAILED, summary) if is_symptom else finding
    return fault(causes.SCHED_START_FAILED, summary, *case.last_lines(), *words, fix=_MOM_LOG)


def _waits(case: Case) -> Finding | None:
    if case.job.phase != QUEUED or case.node_is_out:
        return None
    row = case.codes.find("reason", case.fact("comment"))
    if row and (row.kind == PERMANENT or not case.history.outage):
        return from_row(row, *case.said("comment"))
    is_idle = case.node is not None and case.node.state == FREE and not case.node.loaded
    if is_idle and "Insufficient" in case.fact("comment") and not case.history.outage:
        return waiting.explain(case)._replace(fix=_IDLE)
    return None


def _input_not_copied(case: Case) -> Finding | None:
    """PBS makes a job whose stage-in failed wait half an hour."""
    if case.fact("job_state") != "W" or "transfer" not in case.run.plan.probes:
        return None
    fix = (
        "Ask the site to fix scp from this host to the node. To run the other probes, "
        "leave out the transfer probe."
    )
    summary = "the job's input cannot be staged in"
    return fault(
        causes.SCHED_START_FAILED, summary, *case.said("job_state", "comment"), certainty=LIKELY, fix=fix
    )


def _output_not_copied(case: Case) -> Finding | None:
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
        fix="Use a folder that the nodes share and that the site lists under $usecp, or ask the site to fix "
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
