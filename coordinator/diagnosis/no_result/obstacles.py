"""A limit of the site that stops the test job is no fault of the node."""

import re

from agent.findings.causes import jobs as causes
from agent.findings.causes.own import RUN_NO_RESULT
from agent.findings.finding import ERROR, WARNING, Finding, evidence
from coordinator.diagnosis.no_result.case import Case, untested, with_symptom
from coordinator.runs.events import ENDED, QUEUED
from probes.text import clip

_TURNED_AWAY = (causes.SCHED_REJECTED, causes.SCHED_NEVER_MATCHES, causes.SCHED_QUEUE_CLOSED)


def with_obstacle(case: Case, finding: Finding) -> Finding:
    """What was read before the run counts only once the scheduler has shown that it holds."""
    general = [each for each in case.run.obstacles if not each.hosts]
    is_queued = case.job.phase == QUEUED and finding.cause in (causes.SCHED_BUSY, causes.SCHED_NODE_OFFLINE)
    if is_queued and re.search("reserv", " ".join(case.said_of("waiting")), re.IGNORECASE):
        for each in (each for each in case.run.obstacles if case.node and case.node.host in each.hosts):
            summary = "the test job cannot end before maintenance begins"
            fix = each.fix or "Run it again when the maintenance is over."
            closed = untested(causes.SCHED_QUEUE_CLOSED, WARNING, summary, each.setting, fix=fix)
            return with_symptom(closed, causes.SCHED_BUSY, "the job is still queued")
    # A routing queue takes a job, and drops it when no destination will.
    never_ran = case.job.phase == ENDED and not (
        case.job.host or case.outputs or case.rules.was_removed(case)
    )
    if general and finding.cause == RUN_NO_RESULT and never_ran:
        finding = untested(causes.SCHED_REJECTED, ERROR, "the scheduler took the job, and then dropped it")
    if finding.cause not in _TURNED_AWAY or (finding.cause == causes.SCHED_NEVER_MATCHES and not general):
        return finding
    queues = f"queues that you may use: {clip(', '.join(case.run.queues), 300)}" if case.run.queues else ""
    shown = evidence(
        *(each.setting for each in general), queues if general or "--queue" in finding.fix else ""
    )
    first = next((each for each in general if each.summary), None)
    fix = finding.fix.replace("--one-job with --count", "--count") if case.job.job.size > 1 else finding.fix
    is_untested = finding.untested or bool(general)
    return finding._replace(
        summary=first.summary if first else finding.summary,
        evidence=(*finding.evidence, *shown),
        fix=first.fix if first else fix,
        untested=is_untested,
        children=tuple(child._replace(untested=is_untested) for child in finding.children),
    )
