"""Reads and writes #BSUB directives. Each section of a -R is a directive of its own, such as "-R span"."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping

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

TASKS, SPAN, RESERVED_MEMORY = "-n", "-R span", "-R rusage mem"
TIME = r"(?:(\d{1,6}):)?(\d{1,9})(?:/\S+)?"  # after a slash comes a host whose speed scales it

_KINDS = {"-q": QUEUE, "-P": ACCOUNT, "-W": WALLTIME, "-oo": "-o", "-eo": "-e"}
# With these a job could not be followed, or its result not traced to it.
_OURS = {"-J", "-o", "-e", "-m", "-H", "-K", "-pack", "-hostfile", "-json", "-yaml"}
_BORROWED = {QUEUE, ACCOUNT, "-G", "-U", "-sla", "-app", "-a", "-L", "-env", "-x", "-gpu", "-M", "-v", "-E"}
# These do not bear on whether a job runs, or their folders are tested in another way.
_IMMATERIAL = {"-J", "-Jd", "-o", "-e", "-cwd", "-outdir", "-B", "-N", "-Ne", "-u", "-r", "-rn", "-g", "-K"}
_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|\S)+""")
_SECTION = re.compile(r"(\w+) *\[([^\]]*)\]")


def parse(line: str) -> list[Directive]:
    directives = list(_read(line))
    for directive in directives:
        if directive.kind in _OURS or directive.kind.startswith("-I"):
            raise BadInput(
                f"--directive {line!r} would break the probe job: dialback handles {directive.option}"
            )
    return directives


def borrow(text: str) -> Borrowed:
    if not any(_lines(text)):
        raise BadInput("it has no #BSUB line")
    found = {directive.kind: directive for _, directive in numbered(text)}
    taken, left_out = [], []
    for kind, directive in found.items():
        if kind in _BORROWED or (kind.startswith("-R ") and kind != SPAN):
            taken.append(directive)
        elif kind not in {*_IMMATERIAL, TASKS, SPAN}:
            left_out.append(directive.option)
    total, each = tasks(found)
    taken += placement(each, 1) if each > 1 else []
    left_out += [f"all tasks of -n but {max(each, 1)}"] * (total > max(each, 1))
    first = re.search(r"\[(\d+)", found["-J"].value if "-J" in found else "")
    variables = {"LSB_JOBINDEX": first[1]} if first else {}
    return Borrowed(taken, left_out=left_out, folders=[*folders(text)], variables=variables)


def numbered(text: str) -> list[tuple[int, Directive]]:
    return [(number, directive) for number, line in _lines(text) for directive in _read(line)]


def tasks(directives: Mapping[str, Directive]) -> tuple[int, int]:
    """The fewest tasks that the job takes, and how many must be on one node; 0 for what it leaves open."""
    asked = re.match(r"\d{1,9}", directives[TASKS].value if TASKS in directives else "")
    span = directives[SPAN].value.replace(" ", "") if SPAN in directives else ""
    total, tile = int(asked[0]) if asked else 0, re.fullmatch(r"ptile=(\d{1,9})", span)
    return total, min(int(tile[1]), total) if tile else total * (span == "hosts=1")


def placement(each: int, nodes: int) -> list[Directive]:
    span = f"ptile={each}" if nodes > 1 else "hosts=1"
    return [Directive(TASKS, "-n", str(each * nodes)), Directive(SPAN, SPAN, span)]


def folders(text: str) -> Iterator[JobFolder]:
    """LSF makes those of -cwd and -outdir, where relative paths then start, and one that ends in a slash."""
    lines = {directive.kind: (number, directive.value) for number, directive in numbered(text)}
    made = [lines[kind][1] for kind in ("-cwd", "-outdir") if kind in lines]
    for number, path in (lines[kind] for kind in ("-o", "-e") if kind in lines):
        is_made = made and (not path.startswith("/") or path.startswith(tuple(made)))
        if path and not is_made and not path.startswith("/dev/") and not path.endswith("/"):
            yield JobFolder(os.path.abspath(os.path.dirname(path.partition("%")[0])), True, number)
    yield from entered_folder(text)


def standard(kind: str, value: str) -> Directive:
    return Directive(kind, "-q" if kind == QUEUE else "-P", value)


def seconds(walltime: str) -> int:
    if not (found := re.fullmatch(TIME, walltime)):
        raise BadInput(f"-W {walltime!r} is not MINUTES or HH:MM")
    return 3600 * int(found[1] or 0) + 60 * int(found[2])


def minutes(seconds: int) -> str:
    return "{}:{:02}".format(*divmod(seconds // 60, 60))


def options(directives: Iterable[Directive]) -> list[str]:
    """As a script has them. All sections go in one -R, which is all that some releases take."""
    written: list[str] = []
    sections: dict[str, list[str]] = {}
    for directive in merged(directives):
        if name := directive.option.partition(" ")[2]:
            sections.setdefault(name, []).append(directive.value)
        else:
            written.append(f"{directive.option} {_quoted(directive.value)}".strip())
    if len(terms := sections.pop("select", [])) > 1:
        terms = [" && ".join(f"({term})" for term in terms)]
    sections = {"select": terms} | sections
    request = " ".join(f"{name}[{':'.join(values)}]" for name, values in sections.items() if values)
    return written + [f"-R {_quoted(request)}"] * bool(request)


def directives_of(tokens: list[str], line: str) -> Iterator[Directive]:
    """The tokens still have their quotes."""
    while tokens and not tokens[0].startswith("#"):
        found = re.fullmatch(r"(-[A-Za-z][A-Za-z_]*)([\d\"'].*)?", tokens.pop(0))
        if not found:
            raise BadInput(f"{line!r} is not an LSF directive such as '-R \"rusage[mem=1000]\"'")
        option, value = found[1], found[2] or ""
        if not value and tokens and not tokens[0].startswith(("-", "#")):
            value = tokens.pop(0)
        if value[:1] in ("'", '"'):
            if not value[1:].endswith(value[0]):
                raise BadInput(f"cannot read the directive {line!r}: a quote is not closed")
            value = value[1:-1]
        if option == "-R" and "{" not in value and not re.search(r"\] *\|\|", value):
            yield from _sections(value)
        else:  # a compound -R stays whole
            yield Directive(_KINDS.get(option, option), option, value)


def _sections(request: str) -> Iterator[Directive]:
    for name, value in [("select", _SECTION.sub("", request).strip()), *_SECTION.findall(request)]:
        option = f"-R {name}"
        if name == "rusage" and re.search(r"\bmem *=", value):
            yield Directive(RESERVED_MEMORY, option, value)
        elif value:  # several of these add up, so each is a kind of its own
            yield Directive(f"{option} {value}" if name in ("select", "rusage") else option, option, value)


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Unlike Slurm and PBS, LSF reads directives after the first command too."""
    for found in re.finditer(r"(?m)^[ \t]*#BSUB[ \t]+-(?:.*\\\n)*.*", text):
        yield text.count("\n", 0, found.start()) + 1, found[0].replace("\\\n", "")


def _read(line: str) -> Iterator[Directive]:
    return directives_of(_WORD.findall(line.strip().removeprefix("#BSUB")), line)


def _quoted(value: str) -> str:
    """bsub knows no escapes."""
    if re.fullmatch(r"[\w.,:/=@%+-]*", value) and not value.startswith("-"):
        return value
    if '"' in value and "'" in value:
        raise BadInput(f"a #BSUB line cannot hold {value!r}, which has both kinds of quote")
    return f"'{value}'" if '"' in value else f'"{value}"'
