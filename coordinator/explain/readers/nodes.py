"""Nodes that are out of service, in a scheduler's listings."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from agent.findings.causes.jobs import SCHED_NODE_OFFLINE
from agent.findings.finding import CONFIRMED
from coordinator.explain.clues import Clue
from coordinator.explain.context import host_name
from coordinator.explain.pages import Page, safe
from coordinator.schedulers.codes import Codes

NODES = r"[A-Za-z][\w.,\[\]-]{0,200}"  # a name or a node set
_STANZA = 40  # lines


class Stanza(NamedTuple):
    """A listing with several lines for each node. Each pattern captures one thing."""

    state: re.Pattern[str]
    name: re.Pattern[str]  # a whole line, at or above the state
    note: re.Pattern[str]  # a whole line below it
    unless: str = ""  # in the line of the state


def in_stanzas(page: Page, codes: Codes, stanza: Stanza) -> Iterator[Clue]:
    for index, match in page.find(stanza.state):
        row = codes.node_state(match[1])
        if row and not (stanza.unless and stanza.unless in page.lines[index][:300]):
            name = _first(stanza.name, page.lines[max(index - _STANZA, 0) : index + 1][::-1])
            why = _first(stanza.note, page.lines[index + 1 : index + _STANZA], until=stanza.name)
            yield _clue(page, index, name, row.summary, why)


def in_table(page: Page, codes: Codes, pattern: str, heading: str = "") -> Iterator[Clue]:
    """`pattern` has the groups `nodes`, and `state` or `why`. With no state, the `heading` must be near."""
    for index, match in page.find(re.compile(rf"^ {{0,8}}{pattern}", re.MULTILINE)):
        found = match.groupdict()
        if row := codes.node_state(found.get("state", "")):
            yield _clue(page, index, found["nodes"], row.summary, found.get("why"))
        elif heading and heading in page.around(index, _STANZA):
            yield _clue(
                page, index, found["nodes"], "the scheduler has taken {} out of service", found["why"]
            )


def _first(pattern: re.Pattern[str], lines: list[str], until: re.Pattern[str] | None = None) -> str:
    for line in (line[:300] for line in lines):
        if match := pattern.fullmatch(line):
            return match[1]
        if until and until.fullmatch(line) and "resources_" not in line:
            break
    return ""


def _clue(page: Page, index: int, nodes: str, wording: str, why: str | None) -> Clue:
    summary = wording.format("the node" if host_name(nodes) or not nodes else nodes)
    if why and why.startswith('"'):  # a JSON string
        why = why[1:-1].replace('\\"', '"')
    summary += f': "{safe(why)}"' if why and why.strip() else ""
    return Clue(SCHED_NODE_OFFLINE, CONFIRMED, summary, (page.quote(index),), nodes, node=host_name(nodes))
