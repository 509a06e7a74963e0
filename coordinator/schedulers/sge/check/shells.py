"""Which shell reads a script, and whether it can. By default Grid Engine ignores `#!`, and uses csh."""

import os
import re
import shutil
from collections.abc import Mapping
from typing import NamedTuple

# Lines that only one family of shells takes.
_BOURNE = r"^ *(?:export |\. |[A-Za-z_]\w*=|(?:fi|done|esac)\b|set -[a-z])|^[^#'\n]*(?:\$\(|\b2>&1)"
_BASH = r"^ *(?:source |declare |shopt |function \w|\w+=\(|(?:if )?\[\[ |set -\w*o pipefail)"
_CSH = r"^ *(?:setenv |foreach |endif\b|set \w+ ?=)"
_HERE_DOCUMENT = re.compile(r"(?ms)<<-? *['\"]?(\w+).*?^\s*\1$")


class Misfit(NamedTuple):
    summary: str
    line: int  # the first that the reader cannot take
    reader: str
    wanted: str
    by_first_line: bool = False  # the queue obeys `#!`


def misfit(script: str, named: str, queue: Mapping[str, str]) -> Misfit | None:
    """`named` is the shell of -S, and `queue` is what `qconf -sq` shows."""
    first = re.match(r"#! *(?:/usr/bin/env +)?(\S+)", script)
    meant = (shutil.which(first[1]) or first[1]) if first else ""
    mode = queue.get("shell_start_mode", "")
    by_first_line = mode == "unix_behavior" and bool(meant)
    reader = meant if by_first_line else named or queue.get("shell", "")
    if not mode or "," in mode + reader:  # it differs between hosts
        return None
    if reader == named and not os.path.exists(named):
        return Misfit(f"there is no shell {named}", 1, reader, shutil.which(meant) or "/bin/bash")
    code = _HERE_DOCUMENT.sub(lambda document: "\n" * document[0].count("\n"), script)
    for foreign, wanted in _foreign(reader, meant):
        if found := re.search(foreign, code, re.MULTILINE):
            ignored = "Grid Engine ignores `#!`, so " * bool(meant and meant != reader)
            summary = f"{ignored}{reader} will read this script, which is not written for it"
            return Misfit(summary, code.count("\n", 0, found.start()) + 1, reader, wanted, by_first_line)
    return None


def _foreign(reader: str, meant: str) -> list[tuple[str, str]]:
    """Patterns for what this reader cannot take, each with the program that can."""
    if not reader.endswith("sh"):
        return []
    if meant and not meant.endswith("sh"):  # Python, Perl or R
        return [(r"\A", meant)]
    if reader.endswith("csh"):
        return [(_BOURNE, "/bin/bash")]
    is_dash = os.path.realpath(reader).endswith("/dash")
    return [(_CSH, "/bin/csh"), *([(_BASH, "/bin/bash")] if is_dash else [])]
