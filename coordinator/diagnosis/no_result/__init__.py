"""A verdict for every node whose probe never reported, from job state, node state and job output."""

from collections.abc import Iterator

from agent.findings.causes.jobs import (
    SCHED_NEVER_MATCHES,
    SCHED_NODE_OFFLINE,
    SCHED_QUEUE_CLOSED,
    SCHED_START_FAILED,
    SCHED_UNREACHABLE,
)
from agent.findings.finding import ERROR, INFO, Finding, walk
from coordinator.diagnosis.no_result import launch, nodes, output, waiting
from coordinator.diagnosis.no_result.case import Case
from coordinator.diagnosis.no_result.obstacles import with_obstacle
from coordinator.diagnosis.survey import Survey, SurveyedNode
from coordinator.runs.events import ENDED
from coordinator.runs.history import History, JobHistory
from coordinator.runs.records import OFFLINE, Run
from coordinator.schedulers.codes import NODE, codes_of


def rule(survey: Survey) -> Iterator[Finding]:
    reached = {surveyed.label for surveyed in survey.nodes.values() if surveyed.observed}
    is_our_choice = survey.run.sampled or (survey.run.script is not None and not survey.run.named)
    launches = {name: launch.hung_launch(job) for name, job in survey.history.jobs.items()}
    for name, surveyed in survey.nodes.items():
        finding = _finding_for(survey, surveyed)
        if surveyed.job and (hung := launches.get(surveyed.job.job.name)):
            case = Case(survey.run, survey.history, surveyed.job, surveyed.node)
            finding = launch.explain(case, hung, bool(surveyed.observed), finding)
        if finding and is_our_choice and reached and _is_ruled_out(survey, finding, surveyed):
            finding = _as_bad_sample(finding)
        # One pilot of a group that answers is enough; the others may stay busy.
        if finding and not (finding.untested and not surveyed.observed and surveyed.label in reached):
            yield finding._replace(nodes=(name,))


def is_hopeless(run: Run, history: History, job: JobHistory) -> bool:
    """Whether waiting longer for this job is pointless."""
    node = history.nodes[job.job.nodes[0]] if len(job.job.nodes) == 1 else None
    finding = _explain(Case(run, history, job, node))
    is_fault = finding.severity == ERROR and all(f.cause != SCHED_UNREACHABLE for f in walk([finding]))
    is_out = finding.cause == SCHED_NODE_OFFLINE and node is not None and node.state == OFFLINE
    return is_fault or is_out or finding.cause == SCHED_QUEUE_CLOSED or nodes.has_left(node)


def _is_ruled_out(survey: Survey, finding: Finding, surveyed: SurveyedNode) -> bool:
    refusal = surveyed.job.refusal if surveyed.job else ""
    if refusal and codes_of(survey.run.scheduler).refusal(refusal).retry == NODE:
        return True
    return finding.cause == SCHED_NEVER_MATCHES


def _as_bad_sample(finding: Finding) -> Finding:
    summary = f"is not a node that this job can use: {finding.summary}"
    fix = "Nothing, unless your job should run there."
    return finding._replace(severity=INFO, summary=summary, fix=fix, untested=False, children=())


def _finding_for(survey: Survey, surveyed: SurveyedNode) -> Finding | None:
    if surveyed.job is None and surveyed.observed:  # a pilot
        return None
    if surveyed.job is None:
        return nodes.never_sent(survey.history, surveyed.node, survey.run.scheduler)
    case = Case(survey.run, survey.history, surveyed.job, surveyed.node)
    if surveyed.observed:
        return case.rules.aftermath(case)
    return nodes.misplaced(case, surveyed.ran_on) if surveyed.ran_on else _explain(case)


def _explain(case: Case) -> Finding:
    """The most direct evidence counts first."""
    never_ran = case.job.phase != ENDED and not case.started
    finding = (
        waiting.refused(case)
        or output.explain(case)
        or case.rules.explain(case)
        or (nodes.unavailable(case.node, case.run.scheduler) if never_ran else None)
        or waiting.explain(case)
    )
    finding = with_obstacle(case, finding)
    if case.job.job.size > 1 and finding.cause in (SCHED_NEVER_MATCHES, SCHED_START_FAILED):
        return finding._replace(untested=True)  # any one of its nodes may be to blame
    return output.stuck_in_prelude(case, finding) or finding
