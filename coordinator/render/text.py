"""The report for a terminal. Colour adds nothing that the words and marks do not already say."""

import os
import shlex
import shutil
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PurePath

import click

from agent.findings.finding import ERROR, INFO, WARNING, Evidence, Finding, walk
from agent.findings.report import FAILED, INCOMPLETE, OK, UNTESTED, Table
from coordinator.render import View, wording
from coordinator.render.checked import rows_of
from coordinator.render.remedy import advice_of
from coordinator.render.table import address_table
from coordinator.render.wrapping import GAP, aligned, wrap, wrap_advice
from probes.text import clip, count, listing, printable

NARROWEST, WIDEST = 80, 120
SCREEN = 24
LABEL_COLUMN = 13

# Limits that --full lifts.
MOST_FINDINGS = 20
MOST_CHILDREN = 8
MOST_HARMLESS = 5
MOST_ROWS = 10
MOST_CHECKS = 4
SHORT_NODE_SET = 40
LONGEST_TEXT = 500

_COLOURS = {FAILED: "red", ERROR: "red", OK: "green"} | dict.fromkeys(
    (WARNING, INCOMPLETE, UNTESTED), "yellow"
)


def render(view: View) -> str:
    sections = _Page(view, width_for(view.terminal)).sections()
    return finished("\n\n".join("\n".join(section) for section in sections if section) + "\n", view.terminal)


def width_for(terminal: bool) -> int:
    return max(NARROWEST, min(WIDEST, shutil.get_terminal_size().columns)) if terminal else NARROWEST


def finished(text: str, terminal: bool) -> str:
    coloured = terminal and not os.getenv("NO_COLOR") and os.getenv("TERM") != "dumb"
    return text if coloured else click.unstyle(text)


def tagged(lines: Sequence[str], code: str, width: int) -> list[str]:
    """The lines, with a code at the right margin after their last word."""
    *above, last = lines if len(lines[-1] + GAP + code) <= width else [*lines, ""]
    return [*above, last.ljust(width - len(code)) + click.style(code, dim=True)]


def _fits(sections: Sequence[Sequence[str]]) -> bool:
    return sum(len(section) + 1 for section in sections if section) - 1 <= SCREEN


class _Page:
    def __init__(self, view: View, width: int) -> None:
        self._view = view
        self._report = view.report
        self._width = width
        self._harmless_findings = wording.harmless_findings(view.report, view.full)
        files = {item.file for found in walk(view.report.findings) for item in found.evidence if item.file}
        self._file_names = Counter(PurePath(file).name for file in files)

    def sections(self) -> list[list[str]]:
        report, full = self._report, self._view.full
        top = [list(self._headline()), *self._faults(), list(self._remedy())]
        harmless = list(self._harmless())
        tables = [
            each for each in report.tables if full or not (each.background or len(each.rows) > MOST_ROWS)
        ]
        middle = [
            address_table(report.nodes or {}, self._width, full),
            *map(self._table, tables),
            list(self._checked()),
        ]
        notes = [line for note in report.notes for line in wrap_advice(note, self._width, "", "  ")]
        closing = [*notes, *self._next_steps()]
        long = sum(not each.background for each in report.tables if each not in tables)
        counted = [count(long, "table")] * bool(long)
        whole = [*top, harmless, *middle, [*self._left_out(counted), *closing]]
        if full or _fits(whole) or report.nodes is None or not harmless:
            return whole
        omitted = count(len(self._harmless_findings), "harmless finding")
        short = [*top, *middle, [*self._left_out([omitted, *counted]), *closing]]
        return short if _fits(short) else whole

    def _headline(self) -> Iterator[str]:
        report, tally = self._report, wording.tally(self._report)
        verdict, headline = report.verdict.upper(), wording.headline(report)
        first, *rest = wrap(headline, self._width, f"{verdict}: ", "  ")
        if tally and not rest and len(f"{first} ({tally})") <= self._width:
            first, tally = f"{first} ({tally})", ""
        yield click.style(verdict, fg=_COLOURS[report.verdict], bold=True) + first[len(verdict) :]
        yield from filter(None, (*rest, tally))

    def _left_out(self, parts: Sequence[str]) -> list[str]:
        return wrap(f"--full adds {listing(parts)}.", self._width, "", "  ") if parts else []

    def _limit(self, usual: int) -> int:
        return sys.maxsize if self._view.full else usual

    def _faults(self) -> Iterator[list[str]]:
        faults = [finding for finding in self._report.findings if wording.kind_of(finding) != INFO]
        limit = self._limit(MOST_FINDINGS)
        for finding in faults[:limit]:
            kind = wording.kind_of(finding)
            first, *rest = self._title(finding, f"{wording.MARKS[kind]} ", self._who(finding))
            yield [
                click.style(first[0], fg=_COLOURS[kind], bold=True) + first[1:],
                *rest,
                *self._details(finding, "    "),
                *wrap_advice(finding.advice, self._width, "  Fix: ", "       "),
            ]
        if len(faults) > limit:
            yield [f"and {count(len(faults) - limit, 'more finding')}; --full shows them"]

    def _details(self, finding: Finding, indent: str) -> Iterator[str]:
        for item in finding.evidence:
            yield from wrap(self._cited(item), self._width, indent, indent + "  ")
        limit = self._limit(MOST_CHILDREN)
        for child in finding.children[:limit]:
            yield from self._child(child, indent, self._who(child) if child.nodes != finding.nodes else "")
        if len(finding.children) > limit:
            yield f"{indent}- and {len(finding.children) - limit:,} more; --full shows them"

    def _child(self, child: Finding, indent: str, who: str) -> list[str]:
        if brief := wording.in_brief(child):
            return self._title(child, indent + "- ", who, f": {brief}")
        return [*self._title(child, indent + "- ", who), *self._details(child, indent + "    ")]

    def _harmless(self) -> Iterator[str]:
        nodes = self._report.nodes
        dials = {(dial.host, dial.outcome) for node in (nodes or {}).values() for dial in node.addresses}
        harmless = self._harmless_findings
        tabled = [finding for finding in harmless if (finding.subject, finding.cause.code) in dials]
        others = [finding for finding in harmless if (finding.subject, finding.cause.code) not in dials]
        bullet, limit = f"{wording.MARKS[INFO]} ", self._limit(MOST_HARMLESS)
        if harmless:
            yield "Also seen, but harmless:"
        if self._view.full:
            others = harmless
        elif tabled:  # the table below says who and how
            hosts = list(dict.fromkeys(finding.subject for finding in tabled))
            named = listing(hosts) if len(hosts) <= 2 else f"{len(hosts)} of the addresses below"
            yield from wrap(f"not every node can reach {named}", self._width, bullet, "  ")
        for finding in others[:limit]:
            yield from self._title(finding, bullet, self._who(finding))
            if nodes is None or self._view.full:
                yield from self._details(finding, "    ")
        if len(others) > limit:
            yield f"{bullet}and {len(others) - limit:,} more; --full shows them"

    def _remedy(self) -> Iterator[str]:
        advice = advice_of(self._view, self._limit(wording.LONGEST_NODE_SET))
        if advice.title:
            yield click.style(f"{advice.title}:", bold=True)
        for name, value, remark in advice.values:
            yield from self._labelled(name, f"{value} {remark}")
        for step in advice.steps:
            yield from wrap(step.sentence, self._width, "  ", "    ")
            # A scheduler ignores a directive that does not begin its line.
            yield from (("    " * step.is_message + printable(line)).rstrip() for line in step.lines)

    def _checked(self) -> Iterator[str]:
        rows = list(rows_of(self._report, self._limit(SHORT_NODE_SET), self._limit(MOST_CHECKS)))
        if rows:
            yield "Checked (`coordinator probes` describes each):"
        for state, words in rows:
            yield from self._labelled(state, words)

    def _labelled(self, label: str, text: str) -> list[str]:
        return wrap(text, self._width, f"  {label}".ljust(LABEL_COLUMN), " " * LABEL_COLUMN)

    def _next_steps(self) -> Iterator[str]:
        if self._view.survey:
            place = printable(shlex.quote(self._view.survey.contents.place))
            yield f"Run folder: {place}"
            if self._report.recommended:
                tool = self._view.survey.workload_name or "TOOL, such as parsl or dask"
                yield f"Settings to paste: coordinator report --for {tool}"

    def _table(self, table: Table) -> list[str]:
        title = wrap(table.title, self._width)
        size = len(table.headings)
        headings, *rows = [
            [*map(printable, row), *[""] * size][:size] for row in (table.headings, *table.rows)
        ]
        lines = aligned([headings, *rows])
        if max(map(len, lines), default=0) <= self._width:
            return title + lines
        for name, *values in rows:  # too wide for columns, so each row becomes a paragraph
            pairs = "; ".join(
                f"{key}: {value}" for key, value in zip(headings[1:], values, strict=True) if value
            )
            title += wrap(f"{name}: {pairs}", self._width, "  ", "      ")
        return title

    def _who(self, finding: Finding) -> str:
        return wording.who(finding.nodes, self._report, self._limit(wording.LONGEST_NODE_SET))

    def _title(self, finding: Finding, first: str, who: str, more: str = "") -> list[str]:
        text = f"{who}: " * bool(who) + clip(wording.summary(finding) + more, self._limit(LONGEST_TEXT))
        return tagged(wrap(text, self._width, first, " " * len(first)), finding.cause.code, self._width)

    def _cited(self, item: Evidence) -> str:
        """A file's folder is left out unless it tells two files apart."""
        if item.file and not self._view.full and self._file_names[PurePath(item.file).name] == 1:
            item = item._replace(file=PurePath(item.file).name)
        return wording.cited(item._replace(text=clip(item.text, self._limit(LONGEST_TEXT))))
