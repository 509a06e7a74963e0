"""Nodes that are out of service, in the listings of pbsnodes, sinfo and scontrol."""

import re
from collections.abc import Iterator

from agent.findings.causes.jobs import SCHED_NODE_OFFLINE
from agent.findings.finding import CONFIRMED
from coordinator.explain.clues import Clue
from coordinator.explain.context import host_name
from coordinator.explain.pages import Page, safe

_PBS_OUT = r"(?:[\w-]{1,20},){0,3}(?:offline|down|state-unknown)(?:,[\w-]{1,20}){0,3}"
_SLURM_OUT = r"(?:down|drain|drained|draining|drng|fail|inval|unk(?=\*))[*~#]?"
_NODES = r"[A-Za-z][\w.,\[\]-]{0,200}"
_PBS_STATE = re.compile(rf"^[ \t]{{0,12}}\"?state(?: = |\":\s?\")({_PBS_OUT})", re.MULTILINE)
_PBS_NAME = re.compile(r"\s{0,8}\"?([A-Za-z][\w.-]{0,80})(?:\":\s?\{)?\s*")
_PBS_NOTE = re.compile(r"\s{0,12}\"?(?:comment|note)(?: = |\":\s?)(.{1,200}?),?")
_SCONTROL_STATE = re.compile(r"(?<!\w)State=((?:\w{1,20}\*?\+){0,3}(?:DOWN|DRAIN|FAIL\b)[\w+*]{0,60})")
_A_COMMAND = re.compile(r"scontrol update")  # it sets a state, and shows none
_SCONTROL_NAME = re.compile(r"\s{0,8}NodeName=([\w.-]{1,80}).*")
_SCONTROL_NOTE = re.compile(r"\s{0,8}Reason=(.{1,200})")
_ROWS = tuple(
    re.compile(rf"^ {{0,8}}{row}", re.MULTILINE)
    for row in (
        rf"(?P<nodes>{_NODES}) {{3,40}}(?P<state>{_PBS_OUT})(?: +(?P<why>[^\n]{{0,200}}))?$",  # pbsnodes -l
        rf"\S{{1,40}} +up +\S{{1,20}} +\d+ +(?P<state>{_SLURM_OUT}) +(?P<nodes>{_NODES}) *$",  # sinfo
        rf"(?P<nodes>{_NODES}) +\d+ +\S{{1,40}} +(?P<state>{_SLURM_OUT})(?: |$)",  # sinfo -N
        rf"(?P<why>\S[^\n]{{0,40}}?) {{1,30}}\w{{1,20}} +"
        rf"\d{{4}}-\d\d-\d\dT[\d:]{{8}} (?P<nodes>{_NODES}) *$",  # sinfo -R
    )
)
_STANZA = 40  # lines


def read(page: Page) -> Iterator[Clue]:
    if not page.mentions("offline", "down", "drain", "drng", "state-unknown", "timestamp", "inval ", "unk*"):
        return
    for state, name, note in (
        (_PBS_STATE, _PBS_NAME, _PBS_NOTE),
        (_SCONTROL_STATE, _SCONTROL_NAME, _SCONTROL_NOTE),
    ):
        for index, match in page.find(state) if page.mentions("state") else ():
            if _A_COMMAND.search(page.lines[index][:300]):
                continue
            above = page.lines[max(index - _STANZA, 0) : index + 1][::-1]
            below = page.lines[index + 1 : index + _STANZA]
            yield _clue(page, index, _first(name, above), match[1], _first(note, below, until=name))
    for row in _ROWS:
        for index, match in page.find(row):
            found = match.groupdict()
            if "state" in found or "TIMESTAMP" in page.around(index, _STANZA):
                yield _clue(
                    page, index, found["nodes"], found.get("state", "out of service"), found.get("why")
                )


def _first(pattern: re.Pattern[str], lines: list[str], until: re.Pattern[str] | None = None) -> str:
    for line in (line[:300] for line in lines):
        if match := pattern.fullmatch(line):
            return match[1]
        if until and until.fullmatch(line) and "resources_" not in line:
            break
    return ""


def _clue(page: Page, index: int, nodes: str, state: str, why: str | None) -> Clue:
    summary = f"{'the node' if host_name(nodes) or not nodes else nodes} is {state.lower()}"
    if why and why.startswith('"'):  # a JSON string
        why = why[1:-1].replace('\\"', '"')
    summary += f": {safe(why)}" if why and why.strip() else ""
    return Clue(SCHED_NODE_OFFLINE, CONFIRMED, summary, (page.quote(index),), nodes, node=host_name(nodes))
