"""What `check` found in the user's own job, as part of a report."""

from collections.abc import Iterator
from typing import Any

from agent.findings.causes import BY_CODE
from agent.findings.causes.jobs import SCHED_REJECTED
from agent.findings.checks import FAILED, PASSED, SKIPPED, Check
from agent.findings.explains import nest
from agent.findings.finding import Finding
from agent.findings.ranking import rank
from agent.findings.report import INCOMPLETE, Report, verdict_of
from coordinator.diagnosis.survey import Survey
from coordinator.runs.records import ScriptCheck, ScriptFault, ScriptFinding


def stored(finding: Finding) -> ScriptFinding:
    return ScriptFinding(_fault(finding), [*map(_fault, finding.children)])


def _fault(found: Finding) -> ScriptFault:
    said = {name: getattr(found, name) for name in ScriptFault._fields[1:]}
    return ScriptFault(found.cause.code, **said)


def findings_of(check: ScriptCheck) -> list[Finding]:
    return [
        _finding(each.fault)._replace(children=(*map(_finding, each.details),)) for each in check.findings
    ]


def _finding(fault: ScriptFault) -> Finding:
    said: dict[str, Any] = fault._asdict() | {"evidence": tuple(fault.evidence)}
    return Finding(BY_CODE.get(said.pop("code"), SCHED_REJECTED), **said)  # a later release has more codes


def report_of_script(check: ScriptCheck) -> Report:
    findings = rank(nest(findings_of(check)))
    nodes = "Nothing was submitted, so no node was tested; `coordinator run --like` does that."
    return Report(verdict_of(findings), findings, notes=[*check.notes, nodes])


def rule(survey: Survey) -> list[Finding]:
    return findings_of(survey.run.script) if survey.run.script else []


def notes(survey: Survey) -> list[str]:
    return list(survey.run.script.notes) if survey.run.script else []


def checked(survey: Survey) -> Iterator[Check]:
    check = survey.run.script
    if check is None:
        return
    nodes = tuple(dict.fromkeys(survey.nodes[name].label for name in survey.answered()))
    verdict = verdict_of(findings_of(check))
    if verdict == INCOMPLETE:
        yield Check("script", SKIPPED, nodes, "the scheduler could not be asked about all of it")
    else:
        yield Check("script", FAILED if verdict == FAILED else PASSED, nodes)
    if check.left_out:
        yield Check("like", SKIPPED, nodes, f"the test job leaves out {', '.join(check.left_out)}")
