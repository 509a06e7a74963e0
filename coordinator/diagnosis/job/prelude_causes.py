"""What an error of a prelude or a wrap means, and the change that corrects it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from coordinator.diagnosis.job.prelude_lines import Line

_FIRST_LINE = "the first line of your job script, and of the prelude"
_BASHISM = re.compile(
    r"(source|\[\[|declare|shopt|pushd|function): not found|bad substitution|-o pipefail|\"\(\" unexpected",
    re.IGNORECASE,
)
UNDEFINED = re.compile(r"\b(module|ml|conda|spack): (command )?not found")
_UNBOUND = re.compile(r"(\w+)(?:\[.*\])?: (?:unbound variable|parameter not set)$")
_NO_HOOK = re.compile(r"Run 'conda init'|not been properly configured to use 'conda|Shell not initialized")
_CONDA = "the Conda environment {}"
# In order: the first that matches a line names what is missing.
_MISSING = [
    (thing, re.compile(pattern))
    for thing, pattern in (
        (_CONDA, r"(?:Could not find conda environment|Not a conda environment): (\S+)"),
        (_CONDA, r"prefix does not exist at: '?([^\s']+)"),
        ("the module {}", r"\bunknown: \"([^\"]+)|locate a modulefile for '([^']+)"),
        ("the Python module {}", r"No module named '?([\w.]+)"),
        ("the library {}", r"loading shared libraries: ([^\s:]+)"),
        ("the command {}", r"command not found: (\S+)|([^\s:/]+): (?:command )?not found$"),
        ("{}", r"can't cd to (.+)|no such file or directory: (\S+)|([^\s:]+): not found$"),
        ("{}", r"([^\s:'\u2018]+)['\u2019]?: [Nn]o such file"),
    )
]


class Reading(NamedTuple):
    missing: str = ""  # such as "the module gcc"
    summary: str = ""
    fix: str = ""
    prelude: str = ""


def read(line: Line) -> Reading:
    errors = line.errors
    if any(map(_BASHISM.search, errors)):
        return Reading(fix=f"The script needs bash. Make this {_FIRST_LINE}:\n#!/bin/bash")
    if unbound := next(filter(None, map(_UNBOUND.search, errors)), None):
        return _unbound(line, unbound[1])
    if any(map(_NO_HOOK.search, errors)):
        return _without_hook(line)
    missing = missing_in(line.printed)
    if any(map(UNDEFINED.search, errors)):
        fix = (
            "A job script is not a login shell, so that command is not defined there. Source the file that "
            f"defines it first, or make this {_FIRST_LINE}:\n#!/bin/bash -l"
        )
        return Reading(missing, fix=fix)
    return Reading(missing)


def missing_in(printed: Sequence[str]) -> str:
    for text in reversed(printed):
        for thing, pattern in _MISSING:
            if found := pattern.search(text):
                return thing.format(next(filter(None, found.groups())))
    return ""


def _unbound(line: Line, name: str) -> Reading:
    if re.search(rf"\$\{{?{name}\b", line.text):
        summary = f"`set -u` stops the --prelude script, as {name} is not set in the job"
        words = f"If it may be empty, put this before line {line.number}; otherwise give it its value there"
        default = f'{name}="${{{name}:-}}"'
        if not name.isidentifier():  # such as $1
            return Reading(summary=summary, fix=f"Write ${{{name}:-}} in line {line.number}.")
        return Reading(summary=summary, fix=f"{words}:\n{default}", prelude=default)
    # Setting that one variable would only lead to the next that the same file reads.
    summary = "`set -u` stops the --prelude script inside a file or function that it uses"
    if re.search(r"\bset\s+-(\w*u|o nounset)", line.text) or not line.text:
        return Reading(summary=summary, fix="Turn `set -u` on only after the lines that set up software.")
    if not line.is_exact:
        fix = f"Put `set +u` before the command that starts at line {line.number}, and `set -u` after it."
        return Reading(summary=summary, fix=fix)
    lines = f"set +u\n{line.text}\nset -u"
    fix = f"That code is not written for `set -u`. Replace line {line.number} with:\n{lines}"
    return Reading(summary=summary, fix=fix, prelude=lines)


def _without_hook(line: Line) -> Reading:
    tool = re.search(r"\b(micro)?mamba\b", line.text)
    hook = f'eval "$({tool[0]} shell hook --shell posix)"' if tool else 'eval "$(conda shell.posix hook)"'
    summary = "the --prelude script activates an environment without Conda's shell functions"
    return Reading(summary=summary, fix=f"Put this before the line that activates it:\n{hook}", prelude=hook)
