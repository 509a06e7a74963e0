"""Why an LSF job left no result."""

from agent.findings.causes import jobs as causes
from agent.findings.causes.node import FS_NOT_SHARED
from agent.findings.finding import LIKELY, Finding
from coordinator.diagnosis.no_result import waiting
from coordinator.diagnosis.no_result.case import Case, fault, from_row
from coordinator.runs.events import ENDED, HELD, QUEUED
from coordinator.runs.hostnames import same_host
from coordinator.schedulers.codes import PERMANENT, Row
from coordinator.schedulers.lsf import replies

_IDLE = "The node is idle, so either it is kept for a larger job, or it has less than this job asks for."


def explain(case: Case) -> Finding | None:
    return _sent_back(case) or _waits(case) or _no_task(case) or _ended(case)


def aftermath(case: Case) -> Finding | None:
    row = _ending(case)
    return from_row(row, *case.said_of("ending")) if row and row.limit else None


def was_removed(case: Case) -> bool:
    row = _ending(case)
    return row.kind != PERMANENT if row else case.fact("state") == "EXIT" and not case.job.host


def _ending(case: Case) -> Row | None:
    return replies.meaning(case.job.facts)


def _sent_back(case: Case) -> Finding | None:
    row = case.codes.get("reason", case.fact("returned_as"))
    if row is None or case.started or (case.job.phase == ENDED and not case.job.removed):
        return None
    return from_row(row, *case.said("returned", "returns"))


def _waits(case: Case) -> Finding | None:
    is_waiting = case.job.phase in (QUEUED, HELD) and not case.history.outage
    row = replies.deciding(case.fact("reason").split(";")) if is_waiting else None
    if row is None or case.node_is_out or (case.node and row.cause == causes.SCHED_NODE_OFFLINE):
        return None  # the node's own state says more
    is_loaded = case.node is None or case.node.loaded
    # A `select` may ask for free memory, which other jobs hold.
    if row.cause == causes.SCHED_NEVER_MATCHES and case.node and is_loaded:
        return None
    if row.cause == causes.SCHED_BUSY:
        is_short = "memory" in row.about and not is_loaded
        return waiting.explain(case)._replace(fix=_IDLE) if is_short else None
    finding = from_row(row, *case.said("reason"))
    return finding._replace(untested=True) if row.cause == causes.SCHED_REJECTED else finding


def _no_task(case: Case) -> Finding | None:
    """The launcher of a job that spans nodes came back from this one, and the script never began there."""
    outputs = case.job.outputs.values()
    tasks = [note[-1].partition(" ")[0] for output in outputs for note in output.notes if note[0] == "task"]
    if case.started or not any(case.node and same_host(task, case.node.host) for task in tasks):
        return None
    printed = [f"the job printed: {line}" for output in outputs for line in output.other][:3]
    if any("chdir" in line for line in printed):
        fix = "Run from a folder that the nodes share, or leave --one-job out."
        return fault(FS_NOT_SHARED, "lacks the job's working folder", *printed, certainty=LIKELY, fix=fix)
    return fault(
        causes.SCHED_START_FAILED,
        "LSF could not start a task here from the job's first node",
        *printed,
        certainty=LIKELY,
        fix="Ask the site whether `res` runs on the node, and whether the other nodes may reach its port.",
    )


def _ended(case: Case) -> Finding | None:
    words = case.said_of("ending")
    if row := _ending(case):
        return from_row(row, *words, *case.last_lines(), code=case.fact("exit"))
    if case.job.phase != ENDED or case.job.outputs or not case.job.host:
        return None
    if case.fact("state") == "DONE":
        summary = "the job ran, but could neither write to the run folder nor reach the collector"
        fix = "Put the run folder on a shared filesystem with --dir, to learn why no address works."
        return fault(FS_NOT_SHARED, summary, *words, certainty=LIKELY, fix=fix)
    if not case.fact("exit"):
        return None
    fix = (
        "Check that ~/.lsbatch can be written from the node, as LSF puts the script there. A job that fails "
        "where it cannot write to the run folder looks the same: try a shared --dir."
    )
    return fault(causes.SCHED_START_FAILED, "the job fails to start", *words, certainty=LIKELY, fix=fix)
