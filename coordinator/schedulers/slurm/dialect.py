"""Reads #SBATCH directives."""

import re
import shlex
from collections.abc import Iterator

from coordinator.errors import BadInput
from coordinator.schedulers.job_spec import ACCOUNT, QUEUE, WALLTIME, Borrowed, Directive, leading_directives

_LONG = {
    "A": "account",
    "a": "array",
    "C": "constraint",
    "c": "cpus-per-task",
    "D": "chdir",
    "e": "error",
    "G": "gpus",
    "J": "job-name",
    "M": "clusters",
    "N": "nodes",
    "n": "ntasks",
    "o": "output",
    "p": "partition",
    "q": "qos",
    "t": "time",
    "W": "wait",
    "w": "nodelist",
    "x": "exclude",
}
_KINDS = {
    "partition": QUEUE,
    "account": ACCOUNT,
    "time": WALLTIME,
    "mem-per-cpu": "mem",
    "mem-per-gpu": "mem",
}
# With these a job could not be followed, or its result not traced to it.
_OURS = {"job-name", "array", "wait", "wrap", "clusters", "nodelist"}
_BORROWED = {
    QUEUE,
    ACCOUNT,
    "qos",
    "reservation",
    "constraint",
    "exclusive",
    "export",
    "get-user-env",
    "wckey",
}
_BORROWED |= {"mem", "gres", "gpus-per-node", "cpus-per-task", "ntasks-per-node", "mincpus", "tmp", "network"}


def parse(line: str) -> list[Directive]:
    directives = list(_read(line))
    for directive in directives:
        if directive.kind in _OURS:
            raise BadInput(
                f"--directive {line!r} would break the probe job: dialback handles {directive.option}"
            )
    return directives


def borrow(text: str) -> Borrowed:
    found = [directive for line in leading_directives(text, "#SBATCH") for directive in _read(line)]
    # --gpus counts over all of a job's nodes.
    gpus = [
        Directive("gpus-per-node", "--gpus-per-node", re.sub(r"\d+$", "1", d.value))
        for d in found
        if d.kind == "gpus"
    ]
    return Borrowed(gpus + [directive for directive in found if directive.kind in _BORROWED])


def standard(kind: str, value: str) -> Directive:
    return Directive(kind, "--partition" if kind == QUEUE else "--account", value)


def seconds(walltime: str) -> int:
    found = re.fullmatch(r"(?:(\d+)-)?(\d+(?::\d+){0,2})", walltime)
    if not found:
        raise BadInput(f"time {walltime!r} is not MINUTES, HH:MM:SS or DAYS-HH:MM:SS")
    parts = [int(part) for part in found[2].split(":")]
    units = (3600, 60, 1) if found[1] or len(parts) == 3 else (60, 1)
    return 86400 * int(found[1] or 0) + sum(part * unit for part, unit in zip(parts, units, strict=False))


def line(directive: Directive) -> str:
    if not directive.value:
        return directive.option
    return (
        directive.option + ("=" if directive.option.startswith("--") else " ") + shlex.quote(directive.value)
    )


def _read(text: str) -> Iterator[Directive]:
    try:
        tokens = shlex.split(text.strip().removeprefix("#SBATCH"), comments=True)
    except ValueError as error:
        raise BadInput(f"cannot read the directive {text!r}: {error}") from error
    return directives_of(tokens, text)


def directives_of(tokens: list[str], text: str) -> Iterator[Directive]:
    while tokens:
        token = tokens.pop(0)
        if re.match(r"--\w", token):
            option, _, value = token.partition("=")
        elif re.match(r"-[A-Za-z]", token):
            option, value = f"--{_LONG[token[1]]}" if token[1] in _LONG else token[:2], token[2:]
        else:
            raise BadInput(f"{text!r} is not a Slurm directive such as '--qos=debug'")
        if not value and tokens and not tokens[0].startswith("-"):
            value = tokens.pop(0)
        name = option.removeprefix("--")
        yield Directive(_KINDS.get(name, name), option, value)
