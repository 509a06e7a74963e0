"""What pilots add to a report: the addresses that they were given, and how old their results are."""

import time
from collections import defaultdict
from collections.abc import Iterator

from agent.diagnosis.pilot.addresses import tried_by
from agent.diagnosis.pilot.inheritance import notes_on
from agent.findings.report import Table
from coordinator import nodesets
from coordinator.diagnosis.survey import Survey
from probes.text import clip

MOST_ROWS = 40
NODE_COLUMN = 28
TITLE = "The addresses that pilots were given"


def notes(survey: Survey) -> Iterator[str]:
    arrivals = [node.arrival for node in survey.nodes.values() if node.arrival]
    times = sorted(arrival.last_seen for arrival in arrivals if not arrival.result.job)
    if times:
        span = " to ".join(dict.fromkeys(map(_minute, (times[0], times[-1]))))
        yield f"Each node shows the latest result of its pilots, from {span} UTC."
    nodes_by_note = defaultdict(list)
    for name, observed in survey.answered().items():
        for note in notes_on(observed):
            nodes_by_note[note].append(name)
    for note, names in nodes_by_note.items():
        yield f"{clip(nodesets.fold(names), 60)}: {note}"


def tables(survey: Survey) -> Iterator[Table]:
    nodes_by_outcome = defaultdict(list)
    for name, observed in survey.answered().items():
        for tried in observed.derived(tried_by):
            nodes_by_outcome[tried.typed.text, tried.outcome.code].append(name)
    commonest = sorted(nodes_by_outcome, key=lambda key: -len(nodes_by_outcome[key]))[:MOST_ROWS]
    rows = [(*key, clip(nodesets.fold(nodes_by_outcome[key]), NODE_COLUMN)) for key in sorted(commonest)]
    if len(nodes_by_outcome) > MOST_ROWS:
        rows.append((f"and {len(nodes_by_outcome) - MOST_ROWS:,} more", "", ""))
    if rows:
        yield Table(TITLE, ("address", "outcome", "nodes"), rows)


def _minute(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.gmtime(moment))
