"""Why a Grid Engine job left no result."""

import re

from agent.findings.causes import jobs as causes
from agent.findings.causes.node import FS_NOT_SHARED, NODE_USER_UNKNOWN
from agent.findings.finding import LIKELY, POSSIBLE, WARNING, Finding
from coordinator.diagnosis.no_result.case import Case, fault, from_row, killed_at, untested, with_symptom
from coordinator.runs.events import ENDED, HELD, QUEUED, RUNNING
from coordinator.runs.hostnames import same_host

SLOW_TRANSFER = 10.0  # seconds
_LOG = "Ask the site for the messages of the node's sge_execd."


def explain(case: Case) -> Finding | None:
    if case.job.phase == HELD:
        return _held(case)
    if case.job.phase == QUEUED:
        return _waits(case)
    if case.job.phase == RUNNING and "t" in case.fact("state") and not case.started:
        return _in_transfer(case)
    return _outside_the_job(case) or (_ended(case) if case.job.phase == ENDED else None)


def aftermath(case: Case) -> Finding | None:
    return killed_at("walltime", *case.said_of("ending")) if _ran_out_of_time(case) else None


def was_removed(case: Case) -> bool:
    return False  # its accounting shows a qdel as it shows any other SIGKILL


def _ran_out_of_time(case: Case) -> bool:
    seconds = re.match(r"\d+", case.fact("ru_wallclock"))
    return bool(case.fact("failed") and seconds and int(seconds[0]) >= case.run.walltime)


def _held(case: Case) -> Finding | None:
    said = case.said("state", "error")
    if "E" not in case.fact("state"):
        row = case.codes.get("reason", "job is in hold state")
        return row and from_row(row, *said)
    row = case.codes.find("error", case.fact("error"))
    summary = "the job fails to start, and is left in state Eqw"
    if row is None:
        return fault(causes.SCHED_START_FAILED, summary, *said, fix=_LOG)
    finding = from_row(row, *said)
    if "chdir" in case.fact("error"):
        finding = _no_start_folder(case, said)
    return with_symptom(finding, causes.SCHED_START_FAILED, summary)


def _no_start_folder(case: Case, said: list[str]) -> Finding:
    """The probe starts at home, unless a default of the site or a directive says otherwise."""
    if f"/{case.run.login.user}: " in case.fact("error"):
        fix = "Ask the site to check the home mount on the node."
        return fault(NODE_USER_UNKNOWN, "has no home folder for you", *said, fix=fix)
    fix = "Submit from a folder that the nodes share, or ask the site to mount this one on the node."
    return fault(FS_NOT_SHARED, "cannot enter the folder in which the job starts", *said, fix=fix)


def _waits(case: Case) -> Finding | None:
    if case.node and f"job {case.job.id}'s failure" in case.node.words:
        fix = (
            f"{_LOG} A failing prolog does this. The node takes no jobs until they clear it with `qmod -cq`."
        )
        summary = "the job fails to start, and Grid Engine has put the node's queue in error state"
        return fault(causes.SCHED_START_FAILED, summary, f"the node: {case.node.words}", fix=fix)
    if case.fact("never"):
        fix = "Change what the reason names, with --directive, --queue or --walltime."
        fix += " `qconf -sq QUEUE` shows a queue's limits."
        never = fault(causes.SCHED_NEVER_MATCHES, "the job can never run here", *case.said("never"), fix=fix)
        # A rule of the site is no fault of the node, unlike a resource that it lacks.
        return never._replace(untested="offers only" not in case.fact("never"))
    row = None if case.node_is_out else case.codes.find("reason", case.fact("reason"))
    return row and from_row(row, *case.said("reason"))


def _in_transfer(case: Case) -> Finding | None:
    """For minutes after a node's daemon has died, the qmaster still sends it jobs."""
    if case.age < SLOW_TRANSFER or case.node_is_out:
        return None
    summary = "the node does not take the job over, as when its sge_execd is down or a prolog hangs"
    return fault(causes.SCHED_START_FAILED, summary, *case.said("state"), certainty=POSSIBLE, fix=_LOG)


def _outside_the_job(case: Case) -> Finding | None:
    """Grid Engine grants slots, and they may all lie on the other nodes."""
    notes = (note for output in case.job.outputs.values() for note in output.notes)
    granted = next((note[-1] for note in notes if note[0] == "granted"), None)
    if granted is None or case.node is None or case.started:
        return None
    if any(same_host(host, case.node.host) for host in granted.split()):
        refusals = [line for output in case.job.outputs.values() for line in output.other]
        said = [line for line in refusals if re.search(rf'["@]{re.escape(case.node.host)}[.":]', line)]
        summary = f"`qrsh -inherit` on {granted.partition(' ')[0]} cannot start a task on this node"
        fix = (
            "Leave this node out of multi-node jobs, and ask the site whether the other nodes can reach its "
            "sge_execd. Without --one-job, each node is tested apart."
        )
        return (
            fault(causes.SCHED_START_FAILED, summary, *said[:2], certainty=LIKELY, fix=fix) if said else None
        )
    fix = "Run again without --one-job, or ask for more slots with --directive '-pe NAME SLOTS'."
    summary = "the job was given no slot on this node"
    return untested(causes.SCHED_MISPLACED, WARNING, summary, f"it got {granted}", fix=fix)


def _ended(case: Case) -> Finding | None:
    said = case.said_of("ending")
    row = case.codes.get("ending", case.fact("failed").partition(" ")[0])
    if finding := aftermath(case) or (row and from_row(row, *said)):
        return finding
    if case.job.outputs or not (case.job.host or said) or case.fact("failed"):
        return None
    return fault(
        FS_NOT_SHARED,
        "the job ran, but neither wrote to the run folder nor reached the collector",
        *said,
        certainty=POSSIBLE,
        fix="Put the run folder on a shared filesystem with --dir; the next run can then say why no "
        "address works. If it is shared, look for a command that exits in your ~/.profile.",
    )
