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
_LOW = re.compile(r"\bLow (?:socket|RealMem|CPUs|TmpDisk)|count (?:reported lower|too low)")
_LESS_THAN_CONFIGURED = (
    "slurm.conf claims more than these nodes have. The site must copy what `slurmd -C` prints there into "
    "slurm.conf, restart the daemons, and run `scontrol update NodeName=NAME State=RESUME`."
)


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


def with_reasons(page: Page, reason: str, *names: str) -> Iterator[Clue]:
    """From a table whose heading has the column `reason` and one of `names`, in any order and width."""
    columns: dict[str, slice] = {}
    for index, line in enumerate(page.lines):
        titles = list(re.finditer(r"\S+", line[:300])) if reason in line else []
        if any(title[0] == reason for title in titles):
            ends = [*(title.start() for title in titles[1:]), 600]
            columns = {title[0]: slice(title.start(), end) for title, end in zip(titles, ends, strict=True)}
        elif name := next((name for name in names if name in columns), ""):
            nodes, why = line[columns[name]].strip(), line[columns[reason]].strip()
            if not re.fullmatch(NODES, nodes) or (
                not line[columns[name].start - 1 :][:1].isspace() and columns[name].start
            ):
                columns = {}
            elif why and why.lower() != "none":
                yield _clue(page, index, nodes, "the scheduler has taken {} out of service", why)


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
    fix = _LESS_THAN_CONFIGURED if why and _LOW.search(why) else ""
    evidence = (page.quote(index),)
    return Clue(SCHED_NODE_OFFLINE, CONFIRMED, summary, evidence, nodes, fix=fix, node=host_name(nodes))
