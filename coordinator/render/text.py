"""The report for a terminal. Colour adds nothing that the words and marks do not already say."""

import os
import shutil
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence

import click

from agent.diagnosis.finding import CONFIRMED, ERROR, INFO, WARNING, Evidence, Finding
from agent.diagnosis.report import FAILED, INCOMPLETE, OK, UNTESTED, Recommendation, Report
from coordinator import nodesets
from coordinator.render import Shown
from coordinator.render.table import address_table, aligned
from probes.text import clip, count, listing, printable

NARROWEST, WIDEST = 80, 120
LONGEST_NODE_SET = 120
MOST_CHILDREN = 12
MOST_PORTS = 6

_COLOURS = {
    FAILED: "red",
    ERROR: "red",
    WARNING: "yellow",
    INCOMPLETE: "yellow",
    UNTESTED: "yellow",
    OK: "green",
}
_MARKS = {ERROR: "✗", WARNING: "!", UNTESTED: "?", INFO: "·"}
_STATES = {FAILED: "failed", UNTESTED: "untested", WARNING: "with a warning", OK: "ok"}


def render(shown: Shown) -> str:
    width = max(NARROWEST, min(WIDEST, shutil.get_terminal_size().columns)) if shown.terminal else NARROWEST
    page = _Page(shown.report, width)
    text = "\n\n".join("\n".join(section) for section in page.sections(shown) if section) + "\n"
    coloured = shown.terminal and not os.getenv("NO_COLOR") and os.getenv("TERM") != "dumb"
    return text if coloured else click.unstyle(text)


class _Page:
    def __init__(self, report: Report, width: int) -> None:
        self._report = report
        self._width = width

    def sections(self, shown: Shown) -> Iterator[list[str]]:
        report = self._report
        yield [click.style(report.verdict.upper(), fg=_COLOURS[report.verdict], bold=True) + self._headline()]
        pressing = [finding for finding in report.findings if finding.severity != INFO or finding.untested]
        for finding in pressing:
            yield [*self._finding(finding), *self._wrap(f"Fix: {finding.advice}", "  ", "       ")]
        if ordinary := [finding for finding in report.findings if finding not in pressing]:
            yield [
                "Also seen, and no fault:",
                *(line for finding in ordinary for line in self._aside(finding)),
            ]
        yield address_table(report.nodes or {}, self._width)
        yield [line for group in report.recommended for line in self._wrap(_advice(group), "", "  ")]
        for table in report.tables:
            cells = [list(map(printable, row)) for row in (table.headings, *table.rows)]
            yield [*self._wrap(table.title, "", ""), *aligned(cells)]
        notes = [line for note in report.notes for line in self._wrap(note, "", "")]
        yield notes + ([f"Run folder: {printable(shown.survey.contents.place)}"] if shown.survey else [])

    def _headline(self) -> str:
        report = self._report
        if report.nodes:
            states = Counter(node.state for node in report.nodes.values())
            tally = ", ".join(f"{states[state]:,} {word}" for state, word in _STATES.items() if states[state])
            return f": {count(len(report.nodes), 'node')}, {tally}"
        if report.findings and report.verdict != OK:
            title = report.findings[0].cause.title
            return clip(f": {title}", self._width - len(report.verdict))
        return ": no fault was found" if report.verdict == OK else ": nothing could be established"

    def _finding(self, finding: Finding) -> Iterator[str]:
        kind = UNTESTED if finding.untested and finding.severity != ERROR else finding.severity
        first, *rest = self._title(finding, f"{_MARKS[kind]} ", "  ", self._who(finding))
        yield click.style(first[0], fg=_COLOURS.get(kind), bold=True) + first[1:]
        yield from rest
        yield from self._details(finding, "    ")

    def _details(self, finding: Finding, indent: str) -> Iterator[str]:
        for item in finding.evidence:
            yield from self._wrap(_cited(item), indent, indent + "  ")
        for child in finding.children[:MOST_CHILDREN]:
            who = self._who(child) if child.nodes != finding.nodes else ""
            yield from self._title(child, indent + "- ", indent + "  ", who)
            yield from self._details(child, indent + "    ")
        if len(finding.children) > MOST_CHILDREN:
            yield f"{indent}- and {len(finding.children) - MOST_CHILDREN} more; see --format json"

    def _aside(self, finding: Finding) -> Iterator[str]:
        yield from self._title(finding, f"{_MARKS[INFO]} ", "  ", self._who(finding))
        if self._report.nodes is None:  # with no table below, the evidence is all that there is
            yield from self._details(finding, "    ")

    def _who(self, finding: Finding) -> str:
        total = len(self._report.nodes or ())
        if len(finding.nodes) == total > 1:
            return "all nodes"
        names = clip(nodesets.fold(finding.nodes), LONGEST_NODE_SET) if finding.nodes else ""
        return f"{names} ({len(finding.nodes):,} of {total:,})" if total and len(finding.nodes) > 2 else names

    def _title(self, finding: Finding, first: str, later: str, who: str) -> list[str]:
        """The summary, with the code at the right margin of its first line."""
        doubt = "" if finding.certainty == CONFIRMED else f" ({finding.certainty})"
        text = f"{who}: " * bool(who) + finding.summary + doubt
        code = finding.cause.code
        room = self._width - len(code) - 2
        top, *rest = self._wrap(text, first, later, room)
        return [f"{top:<{room}}  {click.style(code, dim=True)}", *rest]

    def _wrap(self, text: str, first: str, later: str, width: int = 0) -> list[str]:
        """Lines of the text stay apart, so that a line to paste is never joined to a sentence."""
        return [
            wrapped
            for number, line in enumerate(text.split("\n"))
            for wrapped in textwrap.wrap(
                printable(line),
                width or self._width,
                initial_indent=later if number else first,
                subsequent_indent=later,
                break_on_hyphens=False,
            )
        ] or [first]


def _cited(item: Evidence) -> str:
    place = ":".join(str(part) for part in (item.file, item.line) if part is not None)
    return printable(f"{place}: {item.text}" if place else item.text)


def _advice(group: Recommendation) -> str:
    interface = f" ({group.login_interface})" if group.login_interface else ""
    nodes = clip(nodesets.fold(group.nodes), LONGEST_NODE_SET)
    return f"Works from {nodes}: {group.address}{interface}, on {_ports(group.ports_tested)}."


def _ports(ports: Sequence[int]) -> str:
    if len(ports) > MOST_PORTS:
        return f"{len(ports)} tested ports from {ports[0]} to {ports[-1]}"
    return f"port {ports[0]}" if len(ports) == 1 else f"ports {listing(ports)}"
