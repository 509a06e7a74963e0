"""The comparison of two runs, as text and as JSON."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from agent.findings.report import JSON_FORMAT, UNTESTED
from coordinator.diff.comparing import ABSENT, BROKE, CHANGED, HEALED, KINDS, Change, Comparison
from coordinator.render import wording
from coordinator.render.text import finished, tagged, width_for
from coordinator.render.wrapping import some_nodes, wrap, wrap_advice
from probes.masking import masked
from probes.text import count

MOST_CHANGES = 20  # of each kind, in text

_HEADINGS = {BROKE: "Broke:", HEALED: "Healed:", CHANGED: "Changed:", UNTESTED: "No longer tested:"}


def as_json(comparison: Comparison, terminal: bool) -> str:
    document = {
        "format": JSON_FORMAT,
        "regression": comparison.regression,
        "before": {"verdict": comparison.before.verdict},
        "after": {"verdict": comparison.after.verdict},
        "changes": [_fields(change) for change in comparison.changes],
        "notes": comparison.notes,
    }
    return json.dumps(document, indent=2 if terminal else None) + "\n"


def _fields(change: Change) -> dict[str, Any]:
    fields = change._asdict()
    finding = fields.pop("finding")
    return fields | {"code": finding.cause.code if finding else None, "summary": masked(_summary(change))}


def as_text(comparison: Comparison, terminal: bool) -> str:
    width = width_for(terminal)
    sections = [
        [
            _headline(comparison),
            f"before: {comparison.before.verdict}: {wording.tally(comparison.before)}",
            f"after:  {comparison.after.verdict}: {wording.tally(comparison.after)}",
        ],
        *(list(_section(comparison, kind, width)) for kind in KINDS),
        [line for note in comparison.notes for line in wrap(note, width, "", "  ")],
    ]
    return finished("\n\n".join("\n".join(section) for section in sections if section) + "\n", terminal)


def _headline(comparison: Comparison) -> str:
    gravest = {name: change.kind for change in reversed(comparison.changes) for name in change.nodes}
    totals = Counter(gravest.values())
    tallies = [f"{count(totals[kind], 'node')} {kind}" for kind in KINDS if totals[kind]]
    tally = ", ".join(tallies) or ("no node changed" if comparison.changes else "nothing changed")
    return f"{'REGRESSION' if comparison.regression else 'NO REGRESSION'}: {tally}"


def _section(comparison: Comparison, kind: str, width: int) -> Iterator[str]:
    changes = [change for change in comparison.changes if change.kind == kind]
    if changes:
        yield _HEADINGS[kind]
    advised = set()  # a cause and its symptoms often share a fix
    for change in changes[:MOST_CHANGES]:
        who = some_nodes(change.nodes, wording.LONGEST_NODE_SET) if change.nodes else "the run"
        lines = wrap(f"{who}: {_summary(change)}", width, "  ", "    ")
        yield from tagged(lines, change.finding.cause.code, width) if change.finding else lines
        if change.finding and kind == BROKE and (change.nodes, change.finding.advice) not in advised:
            advised.add((change.nodes, change.finding.advice))
            yield from wrap_advice(change.finding.advice, width, "    Fix: ", "         ")
    if len(changes) > MOST_CHANGES:
        yield f"  and {len(changes) - MOST_CHANGES:,} more; --format json has them all"


def _summary(change: Change) -> str:
    summary = wording.summary(change.finding) if change.finding else ""
    if change.finding and change.before == ABSENT:
        return f"new {change.after}: {summary}"
    if change.finding and change.after == ABSENT:
        return f"{'gone' if change.kind == HEALED else 'not seen this time'}: {summary}"
    if change.finding:
        return f"{change.before}, now {change.after}: {summary}"
    was, now = ("not in the run" if side == ABSENT else side for side in (change.before, change.after))
    port = f" port {change.port}" if change.port else ""
    return f"{change.subject}{port} was {was}, now {now}".lstrip()
