"""Reads #SBATCH directives."""

import getpass
import os
import re
import shlex
from collections.abc import Iterator, Sequence

from coordinator.errors import BadInput
from coordinator.schedulers.job_spec import (
    ACCOUNT,
    NODES,
    QUEUE,
    WALLTIME,
    Borrowed,
    Directive,
    JobFolder,
    entered_folder,
    merged,
    numbered_directives,
    require_directives,
)

CLUSTERS = "clusters"
TIME = r"(?:(\d{1,9})-)?(\d{1,9}(?::\d{1,9}){0,2})"

_LONG = {
    "A": "account",
    "a": "array",
    "b": "begin",
    "C": "constraint",
    "c": "cpus-per-task",
    "D": "chdir",
    "d": "dependency",
    "e": "error",
    "G": "gpus",
    "H": "hold",
    "i": "input",
    "J": "job-name",
    "L": "licenses",
    "M": "clusters",
    "N": "nodes",
    "n": "ntasks",
    "O": "overcommit",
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
    "cluster": CLUSTERS,
    "tasks-per-node": "ntasks-per-node",
    "mem-per-cpu": "mem",
    "mem-per-gpu": "mem",
}
# With these a job could not be followed, or its result not traced to it.
_OURS = {"job-name", "array", "wait", "wrap", "nodelist"}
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
_BORROWED |= {"cpus-per-gpu"}
# These do not bear on whether a job runs, or their folders are tested in another way.
_IMMATERIAL = {"job-name", "output", "error", "chdir", "mail-type", "mail-user", "comment", "open-mode"}
_IMMATERIAL |= {"requeue", "no-requeue", "parsable", "wait"}
_HETEROGENEOUS = "the job has several components"
_VARIABLES = (
    *("account", "partition", "qos", "reservation", "constraint", "export", "get-user-env", "gres", "gpus"),
    *("gpus-per-node", "gpus-per-task", "cpus-per-gpu", "mem-per-cpu", "mem-per-gpu", "network", "wckey"),
    *("output", "error", CLUSTERS),
)
_OTHER_VARIABLES = {"SBATCH_TIMELIMIT": "time", "SBATCH_MEM_PER_NODE": "mem", "SBATCH_ARRAY_INX": "array"}
_OTHER_VARIABLES |= {"SLURM_CLUSTERS": CLUSTERS}


def parse(line: str) -> list[Directive]:
    directives = list(_read(line))
    for directive in directives:
        if directive.kind in _OURS:
            raise BadInput(
                f"--directive {line!r} would break the probe job: dialback handles {directive.option}"
            )
    return directives


def borrow(text: str) -> Borrowed:
    require_directives(text, "#SBATCH")
    lines, problem = first_component(text)
    if problem and problem != _HETEROGENEOUS:
        raise BadInput(problem)
    like = taken([directive for _, directive in lines])
    return like._replace(
        left_out=[*like.left_out, *["what follows hetjob"] * bool(problem)], folders=[*folders(text)]
    )


def taken(found: Sequence[Directive]) -> Borrowed:
    """What a test job on one node can have of these."""
    directives: list[Directive] = []
    left_out, variables = [], {}
    for directive in merged(found):
        kind, value = directive.kind, directive.value
        if kind in ("gpus", "gpus-per-task"):  # sbatch takes these only with a count of nodes or tasks
            value = re.sub(r"\d+$", "1", value) if kind == "gpus" else value
            directives.insert(0, Directive("gpus-per-node", "--gpus-per-node", value))
        elif kind == CLUSTERS and value.lower() != "all":
            directives.append(directive._replace(value=value.partition(",")[0]))
            left_out += ["all but the first of --clusters"] * ("," in value)
            continue
        elif kind == "array" and (first := re.match(r"\d+", value)):
            variables = {"SLURM_ARRAY_TASK_ID": first[0], "SLURM_ARRAY_TASK_MIN": first[0]}
            variables |= {"SLURM_ARRAY_TASK_MAX": first[0], "SLURM_ARRAY_TASK_COUNT": "1"}
        if kind in _BORROWED:
            directives.append(directive)
        elif kind not in _IMMATERIAL and (kind, value) not in ((NODES, "1"), ("ntasks", "1")):
            left_out.append(directive.option)
    return Borrowed(directives, left_out=left_out, variables=variables)


def first_component(text: str) -> tuple[list[tuple[int, Directive]], str]:
    """The directives with their lines, and why the reading stopped early, if it did."""
    found: list[tuple[int, Directive]] = []
    for number, each in numbered_directives(text, "#SBATCH"):
        if re.fullmatch(r"#SBATCH\s+(?:hetjob|packjob)", each):
            return found, _HETEROGENEOUS
        try:
            found += [(number, directive) for directive in _read(each)]
        except BadInput as error:
            return found, str(error)
    return found, ""


def from_environment() -> dict[str, Directive]:
    """By variable. sbatch prefers these to a script's directives."""
    options = {f"SBATCH_{name.upper().replace('-', '_')}": name for name in _VARIABLES} | _OTHER_VARIABLES
    return {
        variable: Directive(_KINDS.get(name, name), f"--{name}", os.environ[variable])
        for variable, name in options.items()
        if os.getenv(variable, "").strip() and os.environ[variable].isprintable()
    }


def folders(text: str, default_name: str = "%x") -> Iterator[JobFolder]:
    """A relative path starts in the working folder. What follows a % is not known yet."""
    lines = {directive.kind: (number, directive.value) for number, directive in first_component(text)[0]}
    lines |= {directive.kind: (0, directive.value) for directive in from_environment().values()}
    number, named = lines.get("chdir", (0, ""))
    work = os.path.abspath(named)
    yield from [JobFolder(work, False, number)] if named else []
    lines.setdefault("output", (number, "slurm.out"))
    for number, path in (lines[kind] for kind in ("output", "error") if kind in lines):
        name = lines.get("job-name", (0, default_name))[1]
        known = path.replace("%u", getpass.getuser()).replace("%x", name).partition("%")[0]
        if not known.startswith("/dev/") and path.lower() != "none":
            yield JobFolder(os.path.normpath(os.path.join(work, os.path.dirname(known))), True, number)
    yield from entered_folder(text)


def standard(kind: str, value: str) -> Directive:
    return Directive(kind, "--partition" if kind == QUEUE else "--account", value)


def seconds(walltime: str) -> int:
    found = re.fullmatch(TIME, walltime)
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
