"""Walks a submit file as condor_submit would, to the jobs that it queues. It runs no command."""

import glob
import os
import re
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from coordinator.errors import BadInput
from coordinator.schedulers.condor.macros import Budget, Macros, Unreadable, key_of, with_earlier
from coordinator.text_files import read_text_file
from probes.text import clip

MOST_INCLUDES = 50
MOST_MACROS = 2000

_ASSIGNMENT = re.compile(r"(\+?[A-Za-z_][\w.]*)\s*(@?)=\s*(.*)")
_BRANCH = re.compile(r"(?i)(if|elif|else|endif)(?![\w.])\s*(.*)")
_INCLUDE = re.compile(r"(?i)@?include\b([^:]*):\s*(.*)")
_QUEUE = re.compile(r"(?i)queue(?:\s+(.*))?")
_FOREACH = re.compile(r"(?i)(?<![^\s,])(in|from|matching)(?![^\s(\[])\s*")
_SLICE = re.compile(r"\[(-?\d{1,9})?:(-?\d{1,9})?(?::([1-9]\d{0,8})?)?\]\s*")
_SEPARATOR = re.compile(r"\s*,\s*|\s+")
_TRUTHS = {"true": True, "yes": True, "t": True, "false": False, "no": False, "f": False, "": False}
_TAKEN, _PENDING, _PASSED = range(3)  # of an `if`: in its chosen branch, before it, or past it

Values = dict[str, str | Unreadable]


class Line(NamedTuple):
    place: str
    text: str

    def __str__(self) -> str:
        return f"{self.place}, {clip(self.text, 60)!r}"


class Setting(NamedTuple):
    name: str  # as the file spells it
    line: Line


class Queued(NamedTuple):
    settings: Mapping[str, Setting]
    macros: Macros


class SubmitFile:
    def __init__(self, text: str) -> None:
        self._text = text
        self._settings: dict[str, Setting] = {}
        self._values: Values = _counters(0, 0, 0)
        self._macros = Macros(self._values, Budget(), final=True)
        self._includes = 0
        self._queued = 0
        self.absent: list[Line] = []  # each `include ifexist` that found nothing

    def jobs(self) -> Iterator[Queued]:
        """Of many copies of a job, only the first and the last. Each is valid until the next is asked for."""
        yield from self._walk(self._text, "")
        if not self._queued:
            yield Queued(self._settings, self._macros)

    def _walk(self, text: str, file: str) -> Iterator[Queued]:
        lines, branches = _lines(text, file), list[int]()
        for line in lines:
            included = None
            try:
                assignment = _ASSIGNMENT.fullmatch(line.text)
                value = assignment[3] if assignment else ""
                if assignment and assignment[2]:
                    value = " ".join(_until(lines, f"@{value}"))
                if not assignment and (branch := _BRANCH.fullmatch(line.text)):
                    self._branch(branches, branch[1].lower(), branch[2])
                elif branches and branches[-1] != _TAKEN:
                    continue
                elif assignment:
                    self._assign(assignment[1], value, line)
                elif queue := _QUEUE.fullmatch(line.text):
                    yield from self._queue(queue[1] or "", line, lines)
                elif include := _INCLUDE.fullmatch(line.text):
                    included = self._include(include[1].lower().split(), include[2], line)
                elif re.match(r"(?i)@?use\b", line.text):
                    raise Unreadable("dialback cannot read HTCondor's templates")
                elif re.match(r"(?i)error\s*:", line.text):
                    raise Unreadable("condor_submit would stop here")
                elif not re.match(r"(?i)warning\s*:", line.text):
                    raise Unreadable("it is not an HTCondor submit command")
            except Unreadable as why:
                advice = "leave it out of a copy of the file, and give what it sets with --directive"
                raise BadInput(f"{line}: {why}; {advice}") from why
            if included:
                yield from self._walk(*included)
        if branches:
            raise BadInput(f"an `if` has no `endif`{file}")

    def _assign(self, name: str, value: str, line: Line) -> None:
        key = key_of(name)
        self._settings[key] = Setting(name, line)
        try:
            earlier = self._values.get(key, "")
            if isinstance(earlier, Unreadable) and f"$({key}" in value.lower():
                raise earlier
            self._values[key] = with_earlier(value, key, str(earlier))
        except Unreadable as why:
            self._values[key] = why  # it matters only if it is used
        if len(self._values) > MOST_MACROS:
            raise BadInput(f"it sets more than {MOST_MACROS:,} macros; use --directive instead")

    def _branch(self, branches: list[int], word: str, condition: str) -> None:
        if word == "if":
            branches.append(_PENDING if not branches or branches[-1] == _TAKEN else _PASSED)
        if not branches:
            raise Unreadable("it has no `if`")
        if word == "else" and condition:
            raise Unreadable("`else` takes no condition")
        if word == "endif":
            branches.pop()
        elif branches[-1] != _PENDING:
            branches[-1] = _PASSED
        elif word == "else" or self._holds(condition):
            branches[-1] = _TAKEN

    def _holds(self, condition: str) -> bool:
        text = self._macros.fill(condition).strip().lower()
        negated, text = text.startswith("!"), text.removeprefix("!").strip()
        if defined := re.fullmatch(r"defined(?:\s+([\w.]+))?", text):
            name = defined[1] or ""
            is_literal = bool(name) and (name in _TRUTHS or name[0].isdigit())
            return negated != (is_literal or self._macros.is_defined(name))
        if re.fullmatch(r"-?[0-9]+(\.[0-9]*)?", text):
            return negated != bool(float(text))
        if text not in _TRUTHS:
            raise Unreadable("dialback cannot tell whether this condition holds")
        return negated != _TRUTHS[text]

    def _include(self, words: list[str], name: str, line: Line) -> tuple[str, str] | None:
        name = self._macros.fill(name).strip()
        if set(words) - {"ifexist"} or name.endswith("|"):
            raise Unreadable("dialback runs no command of the file")
        self._includes += 1
        if self._includes > MOST_INCLUDES:
            raise Unreadable(f"more than {MOST_INCLUDES} files are included")
        if words and not os.path.exists(name):
            self.absent.append(line)
            return None
        return _read(name), f" of {name}"

    def _queue(self, arguments: str, line: Line, lines: Iterator[Line]) -> Iterator[Queued]:
        foreach = _FOREACH.search(arguments)
        head = self._macros.fill(arguments[: foreach.start()] if foreach else arguments).strip()
        words = _SEPARATOR.split(head)
        names = [word for word in words if foreach and re.fullmatch(r"[A-Za-z_][\w.]*", word)] or ["Item"]
        count = "".join(word for word in words if word not in names) or "1"
        copies = int(count) if re.fullmatch(r"[0-9]{1,9}", count) else 2  # two show what varies
        rows: list[list[str | Unreadable]] = [[""]]
        if foreach:
            try:
                items = self._items(foreach[1].lower(), arguments[foreach.end() :], lines)
                rows = [[*_fields(item, len(names))] for item in items]
            except Unreadable as why:
                rows = [[Unreadable(f"$({name}) comes from {line.place}, and {why}") for name in names]]
        settings = self._settings | {key_of(name): Setting(name, line) for name in names}
        for number, row in enumerate(rows):
            for step in sorted({0, copies - 1}) if copies else ():
                values = self._values | _counters(self._queued + step, step, number)
                values.update(zip(map(key_of, names), row, strict=True))
                yield Queued(settings, Macros(values, self._macros.budget, final=True))
            self._queued += copies

    def _items(self, how: str, source: str, lines: Iterator[Line]) -> list[str]:
        wanted: Callable[[str], bool] = os.path.exists
        if how == "matching" and (only := re.match(r"(?i)(file|dir|any)s?(\s+|(?=\())", source)):
            wanted = {"file": os.path.isfile, "dir": os.path.isdir}.get(only[1].lower(), wanted)
            source = source[only.end() :]
        part = slice(None)
        if sliced := _SLICE.match(source):
            part, source = slice(*(int(n) if n else None for n in sliced.groups())), source[sliced.end() :]
        if source.startswith("(") and not source.endswith(")"):
            listed = [source[1:], *_until(lines, ")")]
        elif (source := self._macros.fill(source)).startswith("("):
            listed = [source[1:-1]]
        elif how != "from":
            listed = [source]
        elif source.endswith("|"):
            raise Unreadable("dialback runs no command of the file")
        else:
            listed = _read(source).split("\n")
        if how != "from":
            listed = [word for text in listed for word in _SEPARATOR.split(text)]
        if how == "matching":
            found = (path for pattern in listed for path in sorted(islice(glob.iglob(pattern), 10_000)))
            listed = [path for path in found if wanted(path) and path.isprintable()]
        if not (items := [item.strip() for item in listed if item.strip()][part]):
            raise Unreadable("that gives no item in this folder")
        return items


def _lines(text: str, file: str) -> Iterator[Line]:
    """Without comments, and with continued lines joined."""
    parts, first = list[str](), 0
    for number, line in enumerate(map(str.strip, [*text.splitlines(), ""]), 1):
        if line.startswith("#"):
            continue
        first = first if parts else number
        parts.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            if whole := " ".join(parts).strip():
                yield Line(f"line {first}{file}", whole)
            parts = []


def _until(lines: Iterator[Line], end: str) -> Iterator[str]:
    for line in lines:
        if line.text == end:
            return
        yield line.text
    raise Unreadable(f"its closing {end!r} is missing")


def _read(name: str) -> str:
    """From the working folder, as condor_submit does. A pipe or a device could block for ever."""
    if not os.path.isfile(name):
        raise Unreadable(f"there is no file {name!r}, seen from this folder")
    try:
        return read_text_file(Path(name), "file")
    except BadInput as error:
        raise Unreadable(str(error)) from error


def _fields(item: str, count: int) -> list[str]:
    """The last variable takes the rest of the item."""
    fields = _SEPARATOR.split(item, count - 1) if count > 1 else [item]
    return fields + [""] * (count - len(fields))


def _counters(process: int, step: int, row: int) -> Values:
    numbers = {"process": process, "procid": process, "step": step, "row": row, "itemindex": row}
    return {name: str(number) for name, number in numbers.items()}
