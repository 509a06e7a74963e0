"""Cuts a prelude into its top-level commands, which the job runs in turn, to name one that fails."""

import functools
import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence

from probes.masking import masked
from probes.text import clip

MOST_PARSES = 300  # after these, the rest of the prelude counts as one command
LONGEST_QUOTE = 200

_PLAIN = re.compile(
    r"\s*(?!(?:if|for|while|until|case|select|function|time|coproc|repeat|foreach)\b)[\w \t./=:,+@%~$-]+"
)
# A value of any name may be a secret, unless it starts as a path or is made of other variables.
_VALUE = re.compile(r"""(?<![\w-])(\w+=)(?!["']?[/~$])("[^"]*"?|'[^']*'?|[^\s;"'])+""")


def shown(command: str) -> str:
    """As a report may quote it, with secrets masked. Nothing in it is expanded."""
    flat = command.replace("\n", " ").strip()
    return clip(masked(_VALUE.sub(r"\1[hidden]", flat)), LONGEST_QUOTE)


def command_lines(text: str, shell: Sequence[str]) -> str:
    """A line for each command, escaped for printf's '%b': its line number, a space, and the command.

    A number that only follows the last is left out, as Torque limits a script's size. Only a command's
    first line leaves the job, so where it may not be shown whole, a comment with what may comes first.
    """
    lines, last = [], 0
    for number, command in _commands(text, tuple(shell)):
        comment = "" if shown(command) == command else f"#{shown(command)}\n"
        line = f"{'' if number == last + 1 else number} {comment}{command}"
        lines.append(line.replace("'", "'\\''").replace("\\", "\\\\").replace("\n", "\\n"))
        last = number
    return "\n".join(lines)


@functools.cache
def _commands(text: str, shell: tuple[str, ...]) -> list[tuple[int, str]]:
    names = (os.path.basename(word) for word in shell)
    program = shutil.which(next((name for name in names if re.fullmatch(r"\w*sh\d*", name)), "sh"))
    return list(_split(text.split("\n"), program))


def _split(lines: Sequence[str], program: str | None) -> Iterator[tuple[int, str]]:
    start, parses = 0, 0
    for index, line in enumerate(lines):
        is_first = index == start
        if is_first and line.lstrip(" \t")[:1] in ("", "#"):
            start += 1
            continue
        if not (is_first and _PLAIN.fullmatch(line)):
            parses += 1
            if not program or parses > MOST_PARSES:
                break
            if not _is_complete("\n".join(lines[start : index + 1]), program):
                continue
        yield start + 1, "\n".join(lines[start : index + 1]).lstrip(" \t")
        start = index + 1
    if start < len(lines):
        yield start + 1, "\n".join(lines[start:])


def _is_complete(command: str, program: str) -> bool:
    """`-n` only parses. An open quote, here-document or continued line swallows the closing brace."""
    script = os.fsencode(f"{{ {command}\n}}\n")
    try:
        return subprocess.run([program, "-n"], input=script, env={}, capture_output=True).returncode == 0
    except OSError:
        return False
