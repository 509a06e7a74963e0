"""Runs every rule over a survey, and makes the report."""

from collections.abc import Iterator, Sequence

from agent.diagnosis.outcomes import outcomes_of
from agent.diagnosis.rules import apply, diagnose_node
from agent.findings.causes.jobs import SCHED_NODE_OFFLINE, SCHED_QUEUE_CLOSED, SCHED_UNREACHABLE, WAITS
from agent.findings.explains import nest
from agent.findings.finding import ERROR, WARNING, Evidence, Finding, evidence, walk
from agent.findings.ranking import rank
from agent.findings.report import (
    FAILED,
    INCOMPLETE,
    OK,
    UNTESTED,
    NodeReport,
    Report,
    verdict_of,
)
from coordinator.diagnosis.checked import checked
from coordinator.diagnosis.folding import Folds
from coordinator.diagnosis.network.root_causes import with_root_causes
from coordinator.diagnosis.remedy.groups import assessment_of
from coordinator.diagnosis.remedy.severity import Weights
from coordinator.diagnosis.remedy.solution import Solution, recommendations, solve, workloads_note
from coordinator.diagnosis.rules import NOTES, REFINERS, RULES, TABLES
from coordinator.diagnosis.survey import Survey
from probes.text import clip, count

_GRAVITY = {OK: 0, WARNING: 1, UNTESTED: 2, FAILED: 3}
_UNAVAILABLE = (*WAITS, SCHED_NODE_OFFLINE, SCHED_QUEUE_CLOSED)


def report_of(survey: Survey) -> Report:
    return report_and_solution(survey)[0]


def report_and_solution(survey: Survey) -> tuple[Report, Solution]:
    for name, group in survey.derived(assessment_of).group_of.items():
        survey.answered()[name].chosen_address = group.choice.address or ""
    folds, weights = Folds(), Weights(survey)
    for finding, names in with_root_causes(survey, _every_finding(survey), weights.weigh):
        folds.add(finding, names)
    findings = folds.findings()
    for refine in REFINERS:
        findings = refine(survey, findings)
    findings = nest(findings)
    nodes = _node_reports(survey, findings)
    checks = list(checked(survey, findings))
    if survey.run.group_by:
        findings = [_by_group(survey, finding) for finding in findings]
    findings = rank(findings)
    verdict, coverage = _verdict(survey, findings, nodes)
    notes = [*coverage, *_notes(survey), *(note for write in NOTES for note in write(survey))]
    tables = [table for tabulate in TABLES for table in tabulate(survey)]
    solution = solve(survey, findings, nodes)
    notes[:0] = workloads_note(survey, nodes)
    recommended = recommendations(survey, solution)
    return Report(verdict, findings, nodes, recommended, notes, tables, solution.remedy, checks), solution


def _every_finding(survey: Survey) -> Iterator[tuple[Finding, Sequence[str]]]:
    for name, observed in survey.answered().items():
        yield from ((finding, (name,)) for finding in diagnose_node(observed))
    yield from ((finding, finding.nodes) for finding in apply(RULES, survey))


def scheduler_down(words: str, names: Sequence[str]) -> Report:
    """The report of a run that could not even be planned."""
    summary = "the scheduler's server does not answer, so nothing was submitted"
    finding = Finding(
        SCHED_UNREACHABLE, ERROR, summary, evidence=evidence(words), nodes=tuple(names), untested=True
    )
    return Report(FAILED, [finding], {name: NodeReport(UNTESTED) for name in names})


def _node_reports(survey: Survey, findings: Sequence[Finding]) -> dict[str, NodeReport]:
    states = {name: OK if surveyed.observed else UNTESTED for name, surveyed in survey.nodes.items()}
    for finding in walk(findings):
        state = UNTESTED if finding.untested else {ERROR: FAILED, WARNING: WARNING}.get(finding.severity, OK)
        for name in finding.nodes if state != OK else ():
            states[name] = max(states[name], state, key=_GRAVITY.__getitem__)
    answering_groups = {surveyed.label for surveyed in survey.nodes.values() if surveyed.observed}
    reports: dict[str, NodeReport] = {}
    for name, surveyed in survey.nodes.items():  # a group is as bad as its worst node that was reached
        if states[name] == UNTESTED and not surveyed.observed and surveyed.label in answering_groups:
            continue
        earlier = reports.get(surveyed.label)
        if earlier is None or _GRAVITY[states[name]] > _GRAVITY[earlier.state]:
            via = tuple(sorted(surveyed.arrival.via)) if surveyed.arrival else ()
            outcomes = outcomes_of(surveyed.observed) if surveyed.observed else ()
            reports[surveyed.label] = NodeReport(states[name], via, outcomes)
    return reports


def _by_group(survey: Survey, finding: Finding, top: bool = True) -> Finding:
    members = [survey.nodes[name] for name in finding.nodes]
    labels = tuple(dict.fromkeys(member.label for member in members))
    reached = sum(surveyed.label in labels for surveyed in survey.nodes.values() if surveyed.observed)
    machines = [member.observed.result.node for member in members if member.observed]
    where = Evidence(
        f"on {len(machines)} of the {count(reached, 'node')} reached: {clip(', '.join(machines), 200)}"
    )
    return finding._replace(
        nodes=labels,
        evidence=(*finding.evidence, where) if top and machines else finding.evidence,
        children=tuple(_by_group(survey, child, top=False) for child in finding.children),
    )


def _verdict(
    survey: Survey, findings: Sequence[Finding], nodes: dict[str, NodeReport]
) -> tuple[str, list[str]]:
    if not nodes:
        return INCOMPLETE, ["No node has reported yet."]
    needed = survey.run.min_coverage
    unavailable = {name for finding in findings if finding.cause in _UNAVAILABLE for name in finding.nodes}
    if needed is None or not unavailable:
        return verdict_of(findings), []
    coverage = 100 * (1 - len(unavailable) / len(nodes))
    enough = coverage > 0 and round(coverage, 6) >= needed
    counted = [finding for finding in findings if not (enough and finding.cause in _UNAVAILABLE)]
    meets = "meets" if enough else "is under"
    return verdict_of(counted), [f"Coverage is {coverage:.4g}%, which {meets} the minimum of {needed:g}%."]


def _notes(survey: Survey) -> Iterator[str]:
    history = survey.history
    if history.unplaced:
        yield (
            f"The site refused a job that names its node ({clip(history.unplaced.words, 160)}), so the "
            f"scheduler placed {count(len(history.jobs), 'job')}. Only the nodes shown were covered."
        )
    elif history.began:
        yield from survey.run.notes
    if history.limited:
        yield f"A job limit held the run to {count(history.limited.window, 'job')} at a time."
    if history.began and not history.finished:
        yield "The run has not finished; `coordinator status` says more."
    if history.finished and history.finished.left_behind:
        left = clip(" ".join(history.finished.left_behind), 200)
        yield f"These jobs may remain; `coordinator cancel` tries again to remove them: {left}"
