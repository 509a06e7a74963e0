"""A clue is one piece of evidence for a cause, before clues are joined into findings."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from agent.findings.finding import ERROR, Cause, Evidence, Finding

_OPTIONAL = re.compile(r"\[([^\[\]]*)\]")
_NAME = re.compile(r"\{(\w+)\}")


class Clue(NamedTuple):
    cause: Cause
    certainty: str
    summary: str
    evidence: tuple[Evidence, ...]
    subject: str = ""
    severity: str = ERROR
    fix: str = ""
    rivals: tuple[Cause, ...] = ()  # other causes that would leave the same trace
    behind: tuple[Cause, ...] = ()  # causes that may have led to this one
    details: tuple[Finding, ...] = ()
    node: str = ""
    printed_on: str = ""  # the host in the line's prefix; the message may be about another
    job: str = ""
    time: int | None = None  # seconds into the year, since many logs name no year
    options: tuple[str, ...] = ()  # for the `coordinator run` that would settle it
    about: tuple[str, ...] = ()  # what ran out or is missing, as in a catalogue entry
    guess: bool = False  # it counts only while nothing better is known
    mark: str = ""  # by which the reader that made it knows it again


def fill(template: str, fields: Mapping[str, str]) -> str:
    """A part in square brackets is left out unless all of its fields have a value."""

    def optional(part: re.Match[str]) -> str:
        return part[1] if all(fields.get(name) for name in _NAME.findall(part[1])) else ""

    return _NAME.sub(lambda name: fields[name[1]], _OPTIONAL.sub(optional, template))
