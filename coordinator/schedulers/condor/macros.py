"""Fills in the macros of a submit file, as condor_submit would."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass

from coordinator.errors import BadInput

LONGEST_VALUE = 20_000
DEEPEST = 30
MOST_STEPS = 100_000  # for a whole file

_OPENING = re.compile(
    r"(?<!\$)\$(|ENV|INT|REAL|STRING|EVAL|CHOICE|SUBSTR|RANDOM_CHOICE|RANDOM_INTEGER|BASENAME|DIRNAME|F[a-z]*)\("
)
_NAME = re.compile(r"\+?[\w.]+")
_ARITHMETIC = re.compile(r"[\d\s.+*/-]*\d\s*")
_FIXED = {"islinux": "true", "iswindows": "false"}
_SET_AT_SUBMISSION = re.compile(
    r"cluster(id)?|jobid|node|dollar|arch|opsys(andver|majorver|ver)?|spool|year|month|day|submit_(time|file)"
)


class Unreadable(BadInput):
    """The value cannot be known from the file alone."""


@dataclass
class Budget:
    steps: int = MOST_STEPS


@dataclass(frozen=True)
class Macros:
    values: Mapping[str, str | Unreadable]  # by `key_of` their names
    budget: Budget
    strict: bool = False  # an undefined macro is not taken as empty: a DAG or a command line may define it
    final: bool = False  # the result is for our own use, so nothing can be left for condor_submit to fill in

    def is_defined(self, name: str) -> bool:
        key = key_of(name)
        if isinstance(value := self.values.get(key), Unreadable):
            raise value
        return bool(value or key in _FIXED or _SET_AT_SUBMISSION.fullmatch(key))

    def fill(self, text: str, depth: int = 0) -> str:
        if depth > DEEPEST:
            raise Unreadable("its macros refer to each other without end")
        filled, position = "", 0
        while opening := _OPENING.search(text, position):
            self.budget.steps -= 1
            if self.budget.steps < 0:
                raise BadInput("it has too many macros to fill in; use --directive instead")
            end = _closing(text, opening.end())
            call = self._call(opening[1], text[opening.end() : end], depth + 1)
            filled, position = _bounded(filled + text[position : opening.start()] + call), end + 1
        return _bounded(filled + text[position:])

    def _call(self, function: str, inside: str, depth: int) -> str:
        if not function:
            name, has_default, default = inside.partition(":")
            return self._value(self.fill(name, depth), default if has_default else None, depth)
        inside = self.fill(inside, depth)
        if function == "ENV" and self.final:
            name, has_default, default = inside.partition(":")
            return os.environ.get(name, default if has_default else "UNDEFINED")
        if function == "ENV":
            return f"$ENV({inside})"  # it may be a secret, which is better not written down
        if function in ("INT", "REAL"):
            name, comma, style = inside.partition(",")
            number = self._value(name, None, depth) if key_of(name) in self.values else name
            if number.isdecimal() and not comma:
                return str(int(number)) if len(number) < 20 else number
            if _ARITHMETIC.fullmatch(number) and not self.final:
                return f"${function}({number}{comma}{style})"
        raise Unreadable(f"dialback cannot work out this ${function}()")

    def _value(self, name: str, default: str | None, depth: int) -> str:
        key = key_of(name)
        value = self.values.get(key, _FIXED.get(key))
        if isinstance(value, Unreadable):
            raise value
        if not _NAME.fullmatch(name):
            return f"$({name})"  # text, such as a shell's command substitution
        if value is None and _SET_AT_SUBMISSION.fullmatch(key):
            if self.final:
                raise Unreadable(f"$({name}) is known only at submission")
            return f"$({name})"
        if value is None and default is None and self.strict:
            raise Unreadable(f"the file does not define $({name})")
        return self.fill(value or default or "", depth)


def key_of(name: str) -> str:
    return re.sub(r"^\+", "my.", name.lower())


def with_earlier(value: str, key: str, earlier: str) -> str:
    """A macro that names itself means its last value. All others are filled in only when used."""

    def fill(macro: re.Match[str]) -> str:
        return earlier or macro[2] or "" if key_of(macro[1]) == key else macro[0]

    return _bounded(re.sub(r"(?<!\$)\$\(([\w.]+)(?::([^()]*))?\)", fill, _bounded(value)))


def _bounded(text: str) -> str:
    if len(text) > LONGEST_VALUE:
        raise Unreadable(f"its value grows past {LONGEST_VALUE:,} characters")
    return text


def _closing(text: str, start: int) -> int:
    level = 1
    for bracket in re.compile(r"[()]").finditer(text, start):
        level += 1 if bracket[0] == "(" else -1
        if not level:
            return bracket.start()
    raise Unreadable("a macro has no closing bracket")
