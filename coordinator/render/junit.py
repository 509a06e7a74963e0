"""The report as JUnit XML: a test for the verdict, and one for each node or, with no nodes, each fault."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from agent.findings.finding import INFO, WARNING, Finding, walk
from agent.findings.report import FAILED, INCOMPLETE, UNTESTED, state_of
from coordinator.render import View, wording
from coordinator.render.checked import rows_of
from coordinator.render.remedy import advice_of
from probes.text import printable

# CI servers pass a skipped test, so it is the verdict that makes an incomplete run an error.
_ELEMENTS = {FAILED: "failure", INCOMPLETE: "error", UNTESTED: "skipped"}
_COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def render(view: View) -> str:
    report = view.report
    faults = [finding for finding in report.findings if wording.kind_of(finding) != INFO]
    suite = Element("testsuite", name="dialback")
    tally = wording.tally(report)
    headline = f"{report.verdict}: {wording.headline(report)}" + f" ({tally})" * bool(tally)
    overview = [f"{wording.who(each.nodes, report) or '-'}: {wording.summary(each)}" for each in faults]
    _case(suite, "dialback", "verdict", report.verdict, headline, report.verdict, [*overview, *report.notes])
    if report.nodes is None:
        for number, finding in enumerate(faults, 1):
            _case_of(
                suite, "dialback.findings", f"{number} {finding.cause.code}", state_of([finding]), [finding]
            )
    else:
        by_node = defaultdict(list)
        for finding in faults:
            for name in {name for each in walk([finding]) for name in each.nodes}:
                by_node[name].append(finding)
        for name, node in report.nodes.items():
            _case_of(suite, "dialback.nodes", name, node.state, by_node[name])
    totals = {key: str(len(suite.findall(f"testcase/{tag}"))) for key, tag in _COUNTS.items()}
    totals["tests"] = str(len(suite))
    suite.attrib.update(totals)
    # Probes are no tests of their own: a fault would count twice, and a harmless block would fail the suite.
    checks = [f"{state}: {words}" for state, words in rows_of(report, sys.maxsize, sys.maxsize)]
    if lines := [*_remedy(view), *checks]:
        SubElement(suite, "system-out").text = "\n".join(map(printable, lines))
    root = Element("testsuites", totals, name="dialback")
    root.append(suite)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "us-ascii").decode()}\n'


def _remedy(view: View) -> Iterator[str]:
    advice = advice_of(view, sys.maxsize)
    yield from (f"{name}: {value} {remark}".rstrip() for name, value, remark in advice.values)
    yield from (line for step in advice.steps for line in (step.sentence, *step.lines))


def _case_of(suite: Element, group: str, name: str, state: str, findings: Sequence[Finding]) -> None:
    lines = [line for each in findings for line in (*_described(each), *f"Fix: {each.advice}".split("\n"))]
    message, code = (wording.summary(findings[0]), findings[0].cause.code) if findings else (state, state)
    _case(suite, group, name, state, message, code, lines)


def _case(
    suite: Element, group: str, name: str, state: str, message: str, code: str, lines: list[str]
) -> None:
    case = SubElement(suite, "testcase", classname=group, name=printable(name))
    text = "\n".join(map(printable, lines))  # XML 1.0 cannot hold control characters, even as references
    if state in _ELEMENTS:
        SubElement(case, _ELEMENTS[state], message=printable(message), type=code).text = text
    elif state == WARNING:
        SubElement(case, "system-out").text = text


def _described(finding: Finding, margin: str = "") -> Iterator[str]:
    yield f"{margin}{wording.kind_of(finding)}: {wording.summary(finding)} [{finding.cause.code}]"
    yield from (f"{margin}  {wording.cited(item)}" for item in finding.evidence)
    for child in finding.children:
        yield from _described(child, margin + "  ")
