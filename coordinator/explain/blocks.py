"""What kind of text each line is part of."""

import re
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from coordinator.explain.records import PROMPT

_COMMAND = re.compile(rf"\s{{0,16}}(?:{PROMPT}|(?:PS )?[A-Z]:\\[^>\n]{{0,80}}> ?|\u276f |\+ )")
_FRAME = re.compile(r"\s{1,40}(?:File \"|at [\w.$]{1,200}\()")
_SCRIPT = re.compile(r"\s{0,16}#(?:!/|(?:PBS|SBATCH|BSUB|\$) -)")


class Kind(Enum):
    TEXT = "a log, or prose: `records.voice` tells which"
    COMMAND = "typed at a prompt"
    OUTPUT = "of the command before it"
    CODE = "a script, or the frames of a traceback"


class Line(NamedTuple):
    kind: Kind
    command: str = ""  # that printed it


def typed(lines: list[str]) -> Iterator[Line]:
    """A blank line ends a command's output and a script; an outdented line ends a traceback's frames."""
    current, frame_depth = Line(Kind.TEXT), 0
    for line in (line[:300] for line in lines):
        depth = len(line) - len(line.lstrip())
        if prompt := _COMMAND.match(line):
            current = Line(Kind.OUTPUT, line[prompt.end() :].strip())
            yield Line(Kind.COMMAND)
        elif _FRAME.match(line) or 0 < frame_depth < depth:
            frame_depth = depth if _FRAME.match(line) else frame_depth
            yield Line(Kind.CODE)
        else:
            frame_depth = 0
            current = Line(Kind.CODE) if _SCRIPT.match(line) else current if line.strip() else Line(Kind.TEXT)
            yield current
