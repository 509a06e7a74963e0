"""Silence on Slurm."""

import re

from agent.findings.causes import jobs as causes
from agent.findings.causes.node import FS_NOT_SHARED
from agent.findings.finding import LIKELY, Finding
from coordinator.diagnosis.no_result.case import Case, fault
from coordinator.diagnosis.no_result.output import killed_at
from coordinator.runs.events import ENDED, HELD, QUEUED
from coordinator.runs.records import OFFLINE

_LIMITS = {"TIMEOUT": "walltime", "OUT_OF_MEMORY": "memory"}
# Reasons that no amount of waiting removes.
_NEVER = re.compile(
    r"BadConstraints|Partition(NodeLimit|TimeLimit|Config)|Invalid(Account|QOS)|(Account|QOS)NotAllowed"
    r"|PerJob|PerNode|QOSMin|AssocGrp\w*Minutes"
)
_SLURMD_LOG = (
    "Ask the site for the node's slurmd log. An unknown user and a failing prolog both look like this."
)
_NO_OUTPUT = " So does a job that fails where it cannot write to the run folder: try a shared --dir first."


def explain(case: Case) -> Finding | None:
    state, reason, phase = case.fact("state"), case.fact("reason"), case.job.phase
    words = case.said("state", "exit") + (case.said("reason") if reason != "None" else [])
    if finding := aftermath(case):
        return finding
    if phase == QUEUED and _NEVER.search(reason):
        fix = (
            "Ask for what the partition allows, with --queue, --account, --walltime or "
            "--directive. If it takes only large jobs, use --one-job."
        )
        return fault(
            causes.SCHED_NEVER_MATCHES, "the job can never run as it is", *case.said("reason"), fix=fix
        )
    # A failing prolog drains the node, and cancels a job that may not be requeued.
    drained = case.node is not None and case.node.state == OFFLINE and bool(case.job.host)
    failed = phase == ENDED and (state in ("FAILED", "NODE_FAIL", "BOOT_FAIL") or drained)
    if not case.started and (failed or (phase == HELD and "fail" in reason.lower())):
        node = f"the node: {case.node.words}" if case.node and ":" in case.node.words else ""
        return fault(
            causes.SCHED_START_FAILED,
            "the job fails to start",
            *words,
            node,
            *case.last_lines(),
            fix=_SLURMD_LOG + _NO_OUTPUT * (state == "FAILED" and not case.outputs),
        )
    if state == "COMPLETED" and not case.job.outputs:
        return fault(
            FS_NOT_SHARED,
            "the job ran, but could neither write to the run folder nor reach the collector",
            *words,
            certainty=LIKELY,
            fix="Put the run folder on a shared filesystem with --dir; the next run can then say why "
            "no address works.",
        )
    return None


def aftermath(case: Case) -> Finding | None:
    limit = _LIMITS.get(case.fact("state"))
    return killed_at(limit, *case.said("state", "elapsed", "limit")) if limit else None
