"""What a scheduler's states, reasons, refusals and exit codes mean: one reading, for `run` and `explain`.

The tables are in each folder's codes.toml, whose format docs/schedulers.md describes.
"""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from agent.findings.causes import BY_CODE
from agent.findings.causes.jobs import SCHED_REJECTED
from agent.findings.finding import LIKELY, Cause
from coordinator.schedulers import ADAPTERS

PERMANENT = "permanent"  # waiting will not help
TEMPORARY = "temporary"
USER = "user"  # someone asked for it, as with a hold or a cancel

# What to do about a refusal.
DOWN = "down"  # ask again later
LIMIT = "limit"  # ask again when some of our jobs have ended
NODE = "node"  # this node will not do; another might
PLACEMENT = "placement"  # try without naming the node
ROUTE = "route"  # try passing variables in another way


class Row(NamedTuple):
    kind: str  # PERMANENT, TEMPORARY or USER; `class` in the file
    cause: Cause
    summary: str
    names: tuple[str, ...] = ()
    fix: str = ""
    certainty: str = LIKELY
    rivals: tuple[Cause, ...] = ()  # other causes that would give the same code
    behind: tuple[Cause, ...] = ()  # causes that may have led to this one
    limit: str = ""  # at which the job was killed
    about: Sequence[str] = ()  # as in a catalogue entry
    options: str = ""  # those of `coordinator run` that make the change which `fix` describes
    retry: str = ""
    pattern: str = ""  # in place of names, for a refusal that each site words in its own way
    vague: bool = False  # a site's own words beside it say more


class Codes:
    def __init__(self, name: str, data: Mapping[str, Any]) -> None:
        self._name, self._data = name, data
        self._tables: dict[str, list[Row]] = {}
        self._indexes: dict[str, dict[str, Row]] = {}
        self._phases = {state: phase for phase, states in data.get("phases", {}).items() for state in states}
        self.facts: Mapping[str, Mapping[str, str]] = data.get("facts", {})

    def rows(self, table: str) -> list[Row]:
        if table not in self._tables:
            entries = self._data.get(table, ())
            self._tables[table] = [_row(e) for e in entries if e.get("only", self._name) == self._name]
        return self._tables[table]

    def get(self, table: str, name: object) -> Row | None:
        if table not in self._indexes:
            self._indexes[table] = {each.lower(): row for row in self.rows(table) for each in row.names}
        return self._indexes[table].get(str(name).lower())

    def phase(self, state: object, otherwise: str) -> str:
        return str(self._phases.get(state, otherwise))

    def find(self, table: str, text: str) -> Row | None:
        """The row of the longest name in `text`, which may hold details beside it."""
        words = _words(text).split()[:40]
        parts = (words[at : at + size] for size in range(10, 0, -1) for at in range(len(words) - size + 1))
        return next(filter(None, (self.get(table, " ".join(part)) for part in parts)), None)

    def node_state(self, text: str) -> Row | None:
        """None for a node in service. It may have several states at once, and a comment after them."""
        states = re.findall(r"[a-z_]+(?:-[a-z]+)*|\*", re.split("[:;]", text.lower())[0])
        return next((row for row in self.rows("node_state") if not {*row.names}.isdisjoint(states)), None)

    def refusal(self, text: str) -> Row:
        """Always a row: the last one that all schedulers share matches anything."""
        complaint = text.partition("usage:")[0]
        words = f" {_words(complaint)} "
        # A limit that stops a submission is named as it would be for a waiting job.
        limits = [self.get("reason", name) for name in re.findall(r"error: (\w+)\s*(?:;|$)", complaint)]
        own = [row for row in self.rows("refusal") if any(f" {_words(n)} " in words for n in row.names)]
        sites = [row for row in codes_of("").rows("refusal") if re.search(row.pattern, complaint, re.I)]
        named = [
            row._replace(cause=SCHED_REJECTED)
            for row in limits
            if row and (row.kind == PERMANENT or row.retry)
        ]
        return min((*named, *own, *sites), key=lambda row: row.vague)

    def unconfigured(self, complaint: str) -> Row | None:
        """The row of an outage that no wait will end: the commands do not know where their server is."""
        row = self.refusal(complaint)
        return row if (row.retry, row.kind) == (DOWN, PERMANENT) else None


@cache
def codes_of(name: str) -> Codes:
    """For a name that is not in the registry, only the refusals that any site may give."""
    return Codes(name, _file(ADAPTERS[name][0] if name in ADAPTERS else ""))


@cache
def _file(folder: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / folder / "codes.toml").read_text("utf-8"))


def _row(entry: Mapping[str, Any]) -> Row:
    fields = {key: value for key, value in entry.items() if key not in ("class", "only")}
    fields["cause"] = BY_CODE[entry["cause"]]
    fields["names"] = tuple(dict.fromkeys(_spellings(entry.get("names", ()))))
    fields |= {key: tuple(BY_CODE[code] for code in entry.get(key, ())) for key in ("rivals", "behind")}
    return Row(entry["class"], **fields)


def _spellings(names: Sequence[object]) -> Iterator[str]:
    """`a{b|c}` is `ab` and `ac`."""
    for name in names:
        yield from map("".join, product(*(piece.split("|") for piece in re.split("[{}]", str(name)))))


def _words(text: str) -> str:
    return " ".join(re.findall(r"[a-z0-9_]+", text.lower()))
