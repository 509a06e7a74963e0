"""Why a Slurm job left no result."""

from agent.findings.causes import jobs as causes
from agent.findings.causes.node import FS_NOT_SHARED
from agent.findings.causes.own import LOG_HARMLESS
from agent.findings.finding import INFO, LIKELY, POSSIBLE, Finding
from coordinator.diagnosis.no_result.case import Case, fault, from_row, untested, with_symptom
from coordinator.runs.events import ENDED, HELD, QUEUED
from coordinator.runs.records import OFFLINE
from coordinator.schedulers.codes import PERMANENT, Row

_SLURMD_LOG = (
    "Ask the site for the node's slurmd log. An unknown user and a failing prolog both look like this."
)
_LOGIN_SCRIPTS = (
    "If the job has --export, remove it: Slurm then runs your login scripts first, and cancels the job if "
    "they fail or hang. Otherwise ask the site for the node's slurmd log."
)
_NO_OUTPUT = " So does a job that fails where it cannot write to the run folder: try a shared --dir first."


def explain(case: Case) -> Finding | None:
    state, reason, phase = case.fact("state"), case.fact("reason"), case.job.phase
    words = case.said_of("ending") + (case.said("reason") if reason != "None" else [])
    if finding := aftermath(case) or _waits(case):
        return finding
    # A failing prolog drains the node, and cancels a job that may not be requeued.
    drained = case.node is not None and case.node.state == OFFLINE and bool(case.job.host)
    failed = phase == ENDED and (state in ("FAILED", "NODE_FAIL", "BOOT_FAIL") or drained)
    if not case.started and (failed or (phase == HELD and "fail" in reason.lower())):
        node = f"the node: {case.node.words}" if case.node and case.node.state == OFFLINE else ""
        fix = _LOGIN_SCRIPTS if "env setup error" in node else _SLURMD_LOG
        return fault(
            causes.SCHED_START_FAILED,
            "the job fails to start",
            *words,
            node,
            *case.last_lines(),
            fix=fix + _NO_OUTPUT * (state == "FAILED" and not case.outputs),
        )
    if state == "CANCELLED" and case.job.host and not case.started:
        summary = "the job was cancelled as it was launched"
        return fault(causes.SCHED_START_FAILED, summary, *words, certainty=POSSIBLE, fix=_LOGIN_SCRIPTS)
    if state == "COMPLETED" and not case.job.outputs:
        return fault(
            FS_NOT_SHARED,
            "the job ran, but could neither write to the run folder nor reach the collector",
            *words,
            certainty=LIKELY,
            fix="Put the run folder on a shared filesystem with --dir; the next run can then say why "
            "no address works.",
        )
    row = _ending(case)
    return from_row(row, *words) if row else None


def aftermath(case: Case) -> Finding | None:
    row = _ending(case)
    return from_row(row, *case.said("state", "elapsed", "limit")) if row and row.limit else None


def was_removed(case: Case) -> bool:
    row = _ending(case)
    return row is not None and row.kind != PERMANENT


def _ending(case: Case) -> Row | None:
    return case.codes.get("ending", case.fact("state").partition(" ")[0])  # sacct adds "by UID"


def _waits(case: Case) -> Finding | None:
    if case.fact("state") == "CONFIGURING":
        fix = "Wait longer: raise --timeout."
        booting = untested(
            causes.SCHED_WAITING, INFO, "the node is powering up", *case.said("state"), fix=fix
        )
        return with_symptom(booting, causes.SCHED_BUSY, "the job is not running")
    row = case.codes.find("reason", case.fact("reason")) if case.job.phase in (QUEUED, HELD) else None
    if row is None or row.cause == LOG_HARMLESS:
        return None
    if row.kind == PERMANENT:
        node = f"the node: {case.node.words}" if case.node and case.node.state == OFFLINE else ""
        finding = from_row(row, *case.said("reason"), node)
        if row.cause != causes.SCHED_START_FAILED and "BadConstraints" not in row.names:
            finding = finding._replace(untested=True)  # a limit of the site says nothing of the node
        if row.cause != causes.SCHED_REJECTED:
            return finding
        return with_symptom(finding, causes.SCHED_NEVER_MATCHES, "the job can never run as it is")
    # Where the node's own state is known, it says more than Slurm's guess that it is down or reserved.
    is_about_node = row.cause == causes.SCHED_NODE_OFFLINE
    is_plain = case.node and (is_about_node or case.fact("reason") in ("Resources", "Priority"))
    return (
        None if is_plain or case.node_is_out or case.history.outage else from_row(row, *case.said("reason"))
    )
