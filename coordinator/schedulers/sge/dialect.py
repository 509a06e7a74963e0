"""Reads `#$` directives. Unlike Slurm and PBS, Grid Engine takes them from anywhere in a script."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence

from coordinator.errors import BadInput
from coordinator.schedulers.job_spec import (
    ACCOUNT,
    QUEUE,
    WALLTIME,
    Borrowed,
    Directive,
    JobFolder,
    entered_folder,
    merged,
)

HOST = "-l hostname"
_FLAGS = {"-V", "-cwd", "-h", "-notify", "-terse", "-verify", "-clear", "-hard", "-soft"}
_ONE_WORD = {"-l", "-q", "-A", "-P", "-N", "-S", "-o", "-e", "-j", "-v", "-wd", "-t", "-m", "-M", "-w"}
_KINDS = {"-q": QUEUE, "-A": ACCOUNT, "-l h_rt": WALLTIME, "-l h": HOST, "-l mf": "-l mem_free"}
# A result could not be traced to its job with these.
_OURS = {"-N", "-o", "-e", "-j", "-t", "-b", "-C", "-sync", "-verify", "-clear", "-shell"}
_BORROWED = {QUEUE, ACCOUNT, "-P", "-v", "-V", "-ar", "-jc"}
# These do not bear on whether a job runs, or their folders are tested in another way.
_IMMATERIAL = {
    WALLTIME,
    "-N",
    "-o",
    "-e",
    "-j",
    "-cwd",
    "-wd",
    "-m",
    "-M",
    "-r",
    "-R",
    "-notify",
    "-terse",
    "-w",
}


def parse(line: str) -> list[Directive]:
    directives = read(line)
    for directive in directives:
        if directive.kind in _OURS or (directive.kind == "-S" and not is_bourne(directive.value)):
            raise BadInput(
                f"--directive {line!r} would break the probe job: dialback handles {directive.kind}"
            )
    return directives


def borrow(text: str) -> Borrowed:
    if not re.search(r"(?m)^#\$[ \t]*-", text):
        raise BadInput("it has no #$ line")
    every = [directive for _, directive in numbered(text)]
    taken, left_out, variables = [], [], {}
    for directive in merged(every):
        kind = directive.kind
        if kind in (QUEUE, "-v"):  # several add up
            taken.append(directive._replace(value=",".join(d.value for d in every if d.kind == kind)))
        elif _is_borrowed(directive):
            taken.append(directive)
        elif kind not in _IMMATERIAL:
            left_out.append(directive.option)
        if kind == "-t" and (first := re.match(r"\d+", directive.value)):
            variables["SGE_TASK_ID"] = first[0]
    return Borrowed(taken, left_out=left_out, folders=list(folders(text)), variables=variables)


def _is_borrowed(directive: Directive) -> bool:
    if directive.kind.startswith("-l "):
        return directive.kind not in (HOST, "-l s_rt", "-l h_cpu", "-l s_cpu")
    return directive.kind in _BORROWED or (directive.kind == "-S" and is_bourne(directive.value))


def lines_of(text: str) -> list[tuple[int, str]]:
    return [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.startswith("#$")]


def numbered(text: str) -> list[tuple[int, Directive]]:
    return [(number, each) for number, line in lines_of(text) for each in read(line)]


def folders(text: str, start: str = "") -> Iterator[JobFolder]:
    """`start` is where the job starts if the script does not say. The site's defaults decide that."""
    lines = {directive.kind: (number, directive.value) for number, directive in numbered(text)}
    if "-wd" in lines or "-cwd" in lines:
        number, path = lines.get("-wd") or lines["-cwd"]
        start = "" if "$" in _expanded(path) else os.path.abspath(_expanded(path))
        yield from [JobFolder(start, "-o" not in lines, number)] if start else []
    is_joined = lines.get("-j", (0, ""))[1].startswith("y")
    for number, path in (lines[kind] for kind in (["-o"] if is_joined else ["-o", "-e"]) if kind in lines):
        folder = os.path.dirname(os.path.join(start, _expanded(path)))
        if os.path.isabs(folder) and not re.search(r"^/dev\b|[:$,]", folder):
            yield JobFolder(os.path.normpath(folder), True, number)
    yield from entered_folder(text)


def _expanded(path: str) -> str:
    return os.path.expanduser(re.sub(r"^\$HOME\b", "~", path))


def is_bourne(shell: str) -> bool:
    return bool(re.fullmatch(r"/[\w/.-]*/(?:ba|da|k)?sh", shell))


def standard(kind: str, value: str) -> Directive:
    return Directive(kind, "-q" if kind == QUEUE else "-A", value)


def seconds(walltime: str) -> int:
    if not re.fullmatch(r"\d{1,12}|\d{0,9}:\d{0,9}:\d{0,9}", walltime):
        raise BadInput(f"h_rt={walltime} is neither HH:MM:SS nor a number of seconds")
    return sum(int(part or 0) * 60**place for place, part in enumerate(reversed(walltime.split(":"))))


def words(directive: Directive) -> list[str]:
    option = directive.option.removeprefix("-soft ")
    flag, _, name = option.partition(" ")
    if name:
        plain = [flag, f"{name}={directive.value}" if directive.value else name]
    else:
        plain = [flag, directive.value] if flag in _ONE_WORD else [flag, *directive.value.split()]
    return plain if option == directive.option else ["-soft", *plain, "-hard"]


def line(directives: Sequence[Directive]) -> str:
    return " ".join(["#$", *(shlex.join(words(directive)) for directive in directives)])


def read(line: str) -> list[Directive]:
    try:
        tokens = shlex.split(line.strip().removeprefix("#$"), comments=True)
    except ValueError as error:
        raise BadInput(f"cannot read the directive {line!r}: {error}") from error
    return list(directives_of(tokens, line))


def directives_of(tokens: list[str], line: str) -> Iterator[Directive]:
    soft = ""
    while tokens:
        flag = tokens.pop(0)
        if not re.fullmatch(r"-[A-Za-z@]\w*", flag) or (flag in _ONE_WORD and not tokens):
            raise BadInput(f"{line!r} is not a Grid Engine directive such as '-l h_vmem=2G'")
        values = [tokens.pop(0)] if flag in _ONE_WORD else []
        # Each relative has options of its own, with any number of words.
        while flag not in _FLAGS | _ONE_WORD and tokens and not re.match(r"-[A-Za-z@]", tokens[0]):
            values.append(tokens.pop(0))
        if flag in ("-soft", "-hard"):
            soft = "-soft " * (flag == "-soft")
        elif flag == "-l":
            for name, _, amount in (item.partition("=") for item in values[0].split(",") if item):
                option = f"{soft}-l {name}"
                yield Directive(_KINDS.get(option, option), option, amount)
        else:
            option = soft * (flag == "-q") + flag
            yield Directive(_KINDS.get(option, option), option, " ".join(values))
