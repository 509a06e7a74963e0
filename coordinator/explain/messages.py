"""The catalogue of known messages: what an entry holds, and where the entries are. See docs/messages.md."""

import re
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from agent.findings.causes import BY_CODE
from agent.findings.finding import POSSIBLE
from coordinator.explain.tables import with_names

_ROOT = Path(__file__).parents[1]
_PLACES = ("explain/catalogue/*.toml", "schedulers/*/messages/*.toml")

_Text = Annotated[str, msgspec.Meta(min_length=1)]


class Entry(msgspec.Struct, frozen=True, eq=False, kw_only=True, forbid_unknown_fields=True):
    """The wordings of one message, and what it means."""

    id: Annotated[str, msgspec.Meta(pattern=r"^[a-z0-9]+(-[a-z0-9]+)*$")]
    program: _Text
    cause: str
    certainty: Literal["confirmed", "likely", "possible"]
    severity: Literal["error", "warning", "info"] = "error"
    summary: _Text
    fix: str = ""
    phrases: Annotated[tuple[_Text, ...], msgspec.Meta(min_length=1)]
    table: str = ""  # of a scheduler, such as slurm.reason: the row for the matched text gives the meaning
    alternatives: tuple[str, ...] = ()  # other causes that would print the same message
    underlying: tuple[str, ...] = ()  # causes that may have led to this one
    about: tuple[Literal["memory", "time", "account", "queue", "library", "module", "command"], ...] = ()
    if_nearby: str = ""
    unless_nearby: str = ""
    guess: bool = False  # it only says that something failed, so it yields to any other cause
    overrides: tuple[str, ...] = ()
    examples: tuple[str, ...] = ()
    counter_examples: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for code in (self.cause, *self.alternatives, *self.underlying):
            if code not in BY_CODE:
                raise ValueError(f"{self.id} names the unknown cause {code!r}")
        if self.certainty != POSSIBLE and (self.alternatives or self.guess):
            raise ValueError(f"{self.id} has alternatives or is a guess, so it can only be {POSSIBLE!r}")

    def fits(self, nearby: str) -> bool:
        """Whether the lines around a match meet the entry's conditions."""
        if self.if_nearby and not _regex(self.if_nearby).search(nearby):
            return False
        return not (self.unless_nearby and _regex(self.unless_nearby).search(nearby))


class _File(msgspec.Struct, forbid_unknown_fields=True):
    message: tuple[Entry, ...]


def files() -> list[Path]:
    return sorted(path for place in _PLACES for path in _ROOT.glob(place))


@cache
def load(path: Path) -> tuple[Entry, ...]:
    try:
        written = msgspec.toml.decode(path.read_bytes(), type=_File).message
    except msgspec.DecodeError as error:
        raise ValueError(f"{path}: {error}") from None
    return tuple(
        msgspec.structs.replace(entry, phrases=tuple(with_names(each, entry.table) for each in entry.phrases))
        if entry.table
        else entry
        for entry in written
    )


def entries() -> list[Entry]:
    return [entry for path in files() for entry in load(path)]


@cache
def _regex(pattern: str) -> re.Pattern[str]:
    """A space matches a line break too, since mail wraps anywhere."""
    return re.compile(pattern.replace(" ", r"\s"), re.IGNORECASE)
