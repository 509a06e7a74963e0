"""A clue is one sighting of a cause; a signature says which messages are such a sighting."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from agent.findings.finding import ERROR, POSSIBLE, Cause, Evidence, Finding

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
    job: str = ""
    time: int | None = None  # seconds into the year, since many logs name no year
    options: tuple[str, ...] = ()  # for the `coordinator run` that would settle it
    last_resort: bool = False
    topical: bool = False


class Signature(NamedTuple):
    """Message forms with one meaning, written in the language of `phrases`.

    The field {it} is the finding's subject and {node} its node. In the summary and fix, a part in square
    brackets is left out when the phrase that matched has no such field.
    """

    cause: Cause
    certainty: str
    summary: str
    phrases: tuple[str, ...]
    fix: str
    severity: str
    rivals: tuple[Cause, ...]  # other causes that would leave the same message
    behind: tuple[Cause, ...]  # the message is plain, but one of these may have led to it
    near: re.Pattern[str] | None  # must be in the lines around
    unless: re.Pattern[str] | None  # must not be
    last_resort: bool = False  # heard only when nothing else shows a failure
    topical: bool = False  # the phrase is only a topic, and counts in a line that complains


def sign(
    cause: Cause,
    certainty: str,
    summary: str,
    *phrases: str,
    fix: str = "",
    severity: str = ERROR,
    rivals: tuple[Cause, ...] = (),
    behind: tuple[Cause, ...] = (),
    near: str = "",
    unless: str = "",
) -> Signature:
    assert certainty == POSSIBLE or not rivals, "a cause with rivals is no more than possible"
    return Signature(
        cause, certainty, summary, phrases, fix, severity, rivals, behind, _any(near), _any(unless)
    )


def _any(pattern: str) -> re.Pattern[str] | None:
    """A space stands for a line break too, since mail wraps anywhere."""
    return re.compile(pattern.replace(" ", r"\s"), re.IGNORECASE) if pattern else None


def fill(template: str, fields: Mapping[str, str]) -> str:
    def optional(part: re.Match[str]) -> str:
        return part[1] if all(fields.get(name) for name in _NAME.findall(part[1])) else ""

    return _NAME.sub(lambda name: fields[name[1]], _OPTIONAL.sub(optional, template))
