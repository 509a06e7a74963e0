"""Reads results that arrived as files: in job output, and in the shared inbox."""

import json
import os
import re
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from agent.framing import LARGEST_RESULT, unframe
from coordinator.runs.decoding import decode
from coordinator.runs.events import OUTPUT, SHARED, Delivery, OutputRead
from coordinator.runs.folder import RunFolder
from probes.codec import CodecError
from probes.result import Result
from probes.text import clip

LARGEST_OUTPUT = 64 << 20  # one job's agents on thousands of nodes may share a file
MOST_NOTES = 40
MOST_OTHER_LINES = 20
LONGEST_LINE = 400
LONGEST_NAME = 255

# Kinds of note that hold lines which others printed.
BEFORE = "before"
PRELUDE = "prelude"
PRELUDE_LINE = "prelude-line"  # one for each PRELUDE note: the number of the line that printed it

# Those of a job that spans nodes. There is one for each node, so they do not count towards MOST_NOTES.
LAUNCHING, REACHED = "launching", "reached"
_LAUNCH_NOTE = re.compile(rf"@dialback-note ({LAUNCHING}|{REACHED}) (.+)\n")


def checked_result(text: bytes, run: str) -> Result:
    """Checked by the decoder that reads the journal, so that whatever is stored can be read back."""
    result = decode(Result, text)
    if result.run != run:
        raise CodecError("the result is of another run")
    if not result.id or max(map(len, (result.id, result.job, result.node, result.hostname))) > LONGEST_NAME:
        raise CodecError(f"the id is empty, or a name is longer than {LONGEST_NAME} characters")
    return result


def output_sizes(folder: RunFolder) -> dict[str, int]:
    """By file name: JOB.out and JOB.err, or JOB.NODE.out where one job spans nodes."""
    try:
        with os.scandir(folder.output) as entries:
            return {e.name: e.stat().st_size for e in entries if e.name.endswith((".out", ".err"))}
    except OSError:
        return {}


def read_outputs(
    folder: RunFolder, run: str, sizes: Mapping[str, int], known: Mapping[str, OutputRead]
) -> Iterator[tuple[OutputRead, list[Delivery]]]:
    """Those of these files that are new, or have changed since they were read."""
    for name, size in sizes.items():
        if name in known and known[name].size == size:
            continue
        try:
            text, written = _read_tail(folder.output / name, LARGEST_OUTPUT)
        except OSError:
            continue
        launch = _LAUNCH_NOTE.findall(text)
        text, around = _split_off_start_up(_LAUNCH_NOTE.sub("", text))
        framed = unframe(text)
        notes = [
            (kind, clip(note, LONGEST_LINE)) for kind, note in (*launch, *around, *framed.notes[-MOST_NOTES:])
        ]
        other = [clip(line, LONGEST_LINE) for line in framed.other[-MOST_OTHER_LINES:]]
        deliveries = [_delivery(data, run, OUTPUT, name, written) for data in framed.results]
        yield OutputRead(written, name, size, framed.cut, notes, other), [s for s in deliveries if s]


def read_inbox(folder: RunFolder, run: str) -> Iterator[Delivery]:
    for path in folder.inbox.glob("*.json"):
        try:
            text, written = _read_tail(path, LARGEST_RESULT)
            delivery = _delivery(json.loads(text), run, SHARED, path.name, written)
        except (OSError, ValueError, RecursionError):
            continue
        if delivery:
            yield delivery


def _split_off_start_up(text: str) -> tuple[str, list[tuple[str, str]]]:
    """What was printed before the job script began, and by the prelude, as notes of their own."""
    before, started, rest = text.partition("@dialback-note started")
    if not started:
        return text, []
    head, began, rest = rest.partition("@dialback-note prelude-begin")
    prelude, ended, tail = rest.partition("@dialback-note prelude-end")
    pieces = ["", *re.split(r"@dialback-line (\d{1,9})", prelude)]
    numbered = [
        (number, line)
        for number, part in zip(pieces[::2], pieces[1::2], strict=True)
        for line in _others(part)
    ]
    notes = [(BEFORE, line) for line in _others(before)]
    for number, line in numbered[-MOST_OTHER_LINES:]:
        notes += [(PRELUDE, line), (PRELUDE_LINE, number)]
    # A prelude that took its shell with it has no end, and the agent's second start follows it.
    kept = "".join(pieces[1::2]) if not ended else "\n"
    return "".join((started, head, began, kept, ended, tail)), notes


def _others(printed: str) -> list[str]:
    return [line for line in printed.splitlines() if line.strip() and "@dialback-" not in line][
        -MOST_OTHER_LINES:
    ]


def _read_tail(path: Path, limit: int) -> tuple[str, float]:
    with path.open("rb") as file:
        status = os.fstat(file.fileno())
        file.seek(max(0, status.st_size - limit))
        return file.read(limit).decode("utf-8", "backslashreplace"), min(status.st_mtime, time.time())


def _delivery(data: Any, run: str, via: str, source: str, written: float) -> Delivery | None:
    try:
        return Delivery(written, checked_result(json.dumps(data).encode(), run).id, via, source, data)
    except CodecError:
        return None
