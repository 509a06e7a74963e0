"""A run that was stopped, or whose folder failed it. What follows from that is no fault of a node."""

from collections.abc import Callable, Sequence

from agent.findings.causes import jobs, node
from agent.findings.causes.environment import ENV_PRELUDE_FAILED
from agent.findings.causes.own import RUN_DAMAGED, RUN_INTERRUPTED, RUN_NO_RESULT
from agent.findings.causes.transfer import (
    TRANSFER_OUTPUT_MISSING,
    TRANSFER_STAGEOUT_FAILED,
    TRANSFER_TRUNCATED,
)
from agent.findings.finding import INFO, WARNING, Finding, evidence
from coordinator.diagnosis.survey import Survey, SurveyedNode
from coordinator.runs.events import CANCELLED, INTERRUPTED

Explains = Callable[[Finding, SurveyedNode], bool]

# These rest on what the scheduler or the job said, and not on something that is missing.
_INDEPENDENT = (
    *(jobs.SCHED_AUTH, jobs.SCHED_UNREACHABLE, jobs.SCHED_MISPLACED),
    *(jobs.SCHED_NODE_ABSENT, jobs.SCHED_NODE_OFFLINE, jobs.SCHED_NEVER_MATCHES),
    *(node.NODE_NO_PYTHON, node.NODE_USER_UNKNOWN, ENV_PRELUDE_FAILED),
)
_SYMPTOMS = (RUN_NO_RESULT, jobs.SCHED_BUSY, node.FS_FULL)  # programs watch for these, and they are true


def refine(survey: Survey, findings: list[Finding]) -> list[Finding]:
    return _interruption(survey, _damage(survey, _failed_writes(survey, findings)))


def _failed_writes(survey: Survey, findings: list[Finding]) -> list[Finding]:
    if not (failures := survey.contents.write_failures):
        return findings
    # Whoever took the run after that could write again.
    mended = [owner.since for owner in survey.contents.owners if owner.since > failures[-1].time + 1]
    run_folder = survey.run.plan.inbox.rpartition("/")[0]

    def explains(finding: Finding, surveyed: SurveyedNode) -> bool:
        if surveyed.job and mended and surveyed.job.tried > mended[0]:
            return False
        if not surveyed.observed:
            return finding.cause not in _INDEPENDENT
        is_our_disk = finding.cause == node.FS_FULL and finding.subject == run_folder
        return is_our_disk or _is_about_returned_files(finding)

    parent = Finding(
        RUN_DAMAGED,
        WARNING,
        f"the run folder could not be written: {failures[-1].reason}",
        evidence=evidence(*dict.fromkeys(f"cannot write {each.file}: {each.reason}" for each in failures)),
        fix="Free some space there, or name another place with --dir, and run again.",
    )
    return _under(parent, explains, survey, findings) or [*findings, _harmless(parent)]


def _damage(survey: Survey, findings: list[Finding]) -> list[Finding]:
    if not (damage := survey.contents.damage):
        return findings
    lost_records = any(file.endswith(".jsonl") for file in damage)

    def explains(finding: Finding, surveyed: SurveyedNode) -> bool:
        if surveyed.observed:
            return "events.jsonl" in damage and _is_about_returned_files(finding)
        return lost_records and finding.cause not in _INDEPENDENT

    parent = Finding(
        RUN_DAMAGED,
        WARNING,
        f"the run folder is damaged: {', '.join(damage)}",
        evidence=evidence(*(f"{file} {what}" for file, what in damage.items())),
    )
    return _under(parent, explains, survey, findings) or [*findings, _harmless(parent)]


def _interruption(survey: Survey, findings: list[Finding]) -> list[Finding]:
    history, place = survey.history, survey.contents.place
    reason = history.finished.reason if history.finished else ""
    if survey.contents.abandoned:
        summary = "the run was interrupted, and its jobs may still be queued"
        fix = f"Go on with `coordinator resume {place}`, or remove them with `coordinator cancel {place}`."
    elif reason in (INTERRUPTED, CANCELLED):
        summary, fix = f"the run was {reason} before a result came", "Run it again."
    else:
        summary, fix = "the job ended while the run was interrupted, and left no result", "Run it again."
    was_cut_short = survey.contents.abandoned or reason in (INTERRUPTED, CANCELLED)

    def explains(finding: Finding, surveyed: SurveyedNode) -> bool:
        job = surveyed.job
        if surveyed.observed or job is None or history.began is None:
            return False
        # With no collector, a job on a node that lacks the run folder has no way to report.
        missed_collector = survey.contents.abandoned or (bool(job.id) and job.tried < history.began.time)
        if finding.cause == node.FS_NOT_SHARED:
            return missed_collector and not job.outputs
        return was_cut_short and finding.severity == INFO and finding.cause in _SYMPTOMS

    return _under(Finding(RUN_INTERRUPTED, WARNING, summary, fix=fix), explains, survey, findings) or findings


def _under(parent: Finding, explains: Explains, survey: Survey, findings: Sequence[Finding]) -> list[Finding]:
    """The findings, with `parent` in the place of what it explains. Empty if it explains nothing."""
    kept, symptoms, affected = [], [], list[str]()
    for finding in findings:
        is_own = finding.cause in (RUN_DAMAGED, RUN_INTERRUPTED)
        taken = dict.fromkeys(n for n in finding.nodes if not is_own and explains(finding, survey.nodes[n]))
        affected += taken
        if len(taken) < len(finding.nodes) or not taken:
            kept.append(finding._replace(nodes=tuple(name for name in finding.nodes if name not in taken)))
        if taken and finding.cause in _SYMPTOMS:
            symptom = finding._replace(severity=INFO, nodes=tuple(taken), fix=parent.advice, children=())
            symptoms.append(symptom)
    nodes = tuple(dict.fromkeys(affected))
    return [parent._replace(nodes=nodes, children=tuple(symptoms), untested=True), *kept] if nodes else []


def _is_about_returned_files(finding: Finding) -> bool:
    return finding.cause in (TRANSFER_OUTPUT_MISSING, TRANSFER_STAGEOUT_FAILED, TRANSFER_TRUNCATED)


def _harmless(damage: Finding) -> Finding:
    return damage._replace(severity=INFO, fix="Nothing, unless a node or an address is untested.")
