"""Reads #PBS directives, and writes the request that places a job."""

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

_FLAGS = {"-V", "-h", "-I", "-X", "-z", "-f", "-G", "-n", "-x"}
_KINDS = {"-q": QUEUE, "-A": ACCOUNT, "-l walltime": WALLTIME, "-l select": NODES, "-l nodes": NODES}
# A result could not be traced to its job with these.
_OURS = {"-N", "-o", "-e", "-J", "-t", "-I", "-z", "-R"}
_BORROWED = {QUEUE, ACCOUNT, "-P", "-S", "-v", "-V", "-W group_list"}
_NOT_BORROWED = {
    "-l cput",
    "-l min_walltime",
    "-l max_walltime",
    "-l place",
    "-l host",
    "-l vnode",
    "-l procs",
}
# These do not bear on whether a job runs, or their folders are tested in another way.
_IMMATERIAL = {"-N", "-o", "-e", "-d", "-j", "-k", "-m", "-M", "-r", "-R", "-z"}
_INDEXES = {"-J": "PBS_ARRAY_INDEX", "-t": "PBS_ARRAYID"}
_TOTALS = {"-l mem", "-l vmem", "-l ngpus", "-l jobfs"}  # over all of a job's nodes
# PBS refuses these beside `select`, and sites that take no `select` ask for them.
JOB_WIDE = {"-l ncpus", "-l mem", "-l vmem", "-l ngpus", "-l procs", "-l arch"}


def parse(line: str) -> list[Directive]:
    directives = list(_read(line))
    for directive in directives:
        keeps_output = directive.kind == "-k" and not set(directive.value) & set("dn")
        if directive.kind in _OURS or keeps_output:
            raise BadInput(
                f"--directive {line!r} would break the probe job: dialback handles {directive.kind}"
            )
    return directives


def borrow(text: str) -> Borrowed:
    require_directives(text, "#PBS")
    found = merged(directive for _, directive in numbered(text))
    spans_nodes = any(d.kind == "-l ncpus" or (d.kind == NODES and node_count(d.value) > 1) for d in found)
    taken, left_out, variables = [], [], {}
    for directive in found:
        if directive.kind == NODES:
            taken.append(_one_node(directive))
            is_whole = split(directive.value) == split(taken[-1].value)
            left_out += [] if is_whole else [f"all of {directive.option} but {taken[-1].value}"]
        elif directive.kind == "-l ncpus":
            taken.append(directive._replace(value="1"))
            left_out += [] if directive.value == "1" else [directive.option]
        elif directive.kind in _BORROWED or (
            directive.kind.startswith("-l ")
            and directive.kind not in _NOT_BORROWED
            and not (spans_nodes and directive.kind in _TOTALS)
        ):
            taken.append(directive)
        elif directive.kind not in _IMMATERIAL:
            left_out.append(directive.option)
        if directive.kind in _INDEXES and (first := re.match(r"\d+", directive.value)):
            variables[_INDEXES[directive.kind]] = first[0]
    # PBS copies a job's output from the node, which therefore need not have its folder.
    needed = [folder for folder in folders(text) if not folder.is_written]
    return Borrowed(taken, left_out=left_out, folders=needed, variables=variables)


def numbered(text: str) -> list[tuple[int, Directive]]:
    return [(number, each) for number, line in numbered_directives(text, "#PBS") for each in _read(line)]


def folders(text: str) -> Iterator[JobFolder]:
    lines = {directive.kind: (number, directive.value) for number, directive in numbered(text)}
    joined = lines.get("-j", (0, ""))[1]
    for kind in ("-o", "-e", "-d"):  # Torque's -d is the working folder
        number, path = lines.get(kind, (0, ""))
        is_unused = (kind, joined) in (("-e", "oe"), ("-o", "eo"))
        # Another host's folder cannot be seen, and Torque expands variables.
        if path and not is_unused and not re.search(r"^/dev/|[:$^]", path):
            folder = path if kind == "-d" else os.path.dirname(path)
            yield JobFolder(os.path.abspath(folder), kind != "-d", number)
    yield from entered_folder(text)


def standard(kind: str, value: str) -> Directive:
    return Directive(kind, "-q" if kind == QUEUE else "-A", value)


def seconds(walltime: str) -> int:
    if not re.fullmatch(r"\d+(:\d+){0,3}", walltime):
        raise BadInput(f"walltime {walltime!r} is not [[HH:]MM:]SS")
    parts = reversed(walltime.split(":"))
    return sum(int(part) * unit for part, unit in zip(parts, (1, 60, 3600, 86400), strict=False))


def words(directive: Directive) -> list[str]:
    flag, _, name = directive.option.partition(" ")
    if name:
        return [flag, f"{name}={directive.value}"]
    return [flag] if flag in _FLAGS else [flag, directive.value]


def assignment(name: str, value: str) -> str:
    """An item of `-v`, quoted where PBS's manual says that it must be."""
    return f"{name}='{value}'" if re.search(r"[,\s\"]", value) else f"{name}={value}"


def node_count(request: str) -> int:
    return sum(int(count) if count.isdigit() else 1 for count, _ in map(split, request.split("+")))


def sized(request: Directive, size: int, hosts: Sequence[str]) -> Directive:
    """`request`, grown to at least `size` nodes, the first of which are `hosts`."""
    first, *others = request.value.split("+")
    count, resources = split(first)
    if request.option == "-l select":
        named = [":".join(["1", *_without_host(resources), f"host={host}"]) for host in hosts]
    else:
        named = [":".join([host, *resources]) for host in hosts]
    rest = max(size, int(count) if count.isdigit() else 1) - len(hosts)
    unnamed = [":".join([count if rest == 1 and not count.isdigit() else str(rest), *resources])]
    return request._replace(value="+".join([*named, *(unnamed if rest else []), *others]))


def split(chunk: str) -> tuple[str, list[str]]:
    """A chunk's count (Torque: or its host), and its resources."""
    head, *resources = chunk.split(":")
    return ("1", [head, *resources]) if "=" in head else (head, resources)


def _without_host(resources: Sequence[str]) -> list[str]:
    return [resource for resource in resources if not resource.startswith(("host=", "vnode="))]


def _one_node(request: Directive) -> Directive:
    resources = split(request.value.split("+")[0])[1]
    return request._replace(value=":".join(["1", *_without_host(resources)]))


def _read(line: str) -> Iterator[Directive]:
    try:
        tokens = shlex.split(re.sub(r"\s#.*", "", line.strip().removeprefix("#PBS")))
    except ValueError as error:
        raise BadInput(f"cannot read the directive {line!r}: {error}") from error
    return directives_of(tokens, line)


def directives_of(tokens: list[str], line: str) -> Iterator[Directive]:
    while tokens:
        token = tokens.pop(0)
        flag, value = token[:2], token[2:]
        if not re.fullmatch(r"-[A-Za-z]", flag) or (flag not in _FLAGS and not value and not tokens):
            raise BadInput(f"{line!r} is not a PBS directive such as '-l select=1:ncpus=4'")
        if flag not in _FLAGS and not value:
            value = tokens.pop(0)
        if flag in ("-l", "-W"):
            # A comma starts another resource only where a name and `=` follow it.
            for name, _, amount in (item.partition("=") for item in re.split(r",\s*(?=\w+=)", value)):
                option = f"{flag} {name.strip().lower() if flag == '-W' else name.strip()}"
                yield Directive(_KINDS.get(option.lower(), option), option, amount)
        else:
            yield Directive(_KINDS.get(flag, flag), flag, value)
