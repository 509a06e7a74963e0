"""What a run's jobs ask for. It is kept in private/, as a user's directives may hold secrets."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from coordinator.errors import BadInput

SPEC_FILE = "shape.json"

# Kinds of directive that mean the same to every scheduler. The other kinds are each dialect's own.
QUEUE = "queue"
ACCOUNT = "account"
WALLTIME = "walltime"
NODES = "nodes"

EXPORT = "export"  # the route for variables that every scheduler has: a line in the job script
INHERITANCE = "inheritance"
INBOUND_FILE = "transfer.in"


class Directive(NamedTuple):
    kind: str  # a later directive replaces an earlier one of its kind
    option: str
    value: str

    @property
    def variables(self) -> list[str]:
        """The words of its value that could be the name of a variable."""
        return re.findall(r"[A-Za-z_]\w*", self.value)


class JobFolder(NamedTuple):
    """One without which the user's job fails."""

    path: str
    is_written: bool  # it takes the job's output; otherwise the job only works in it
    line: int = 0  # of the script


class Borrowed(NamedTuple):
    """What --like takes from a submit file."""

    directives: Sequence[Directive] = ()
    problems: Mapping[str, str] = {}  # by kind: why it could not be taken; fatal unless an option replaces it
    notes: Sequence[str] = ()  # for the report, on how the probe differs from the file's job
    probes: Sequence[str] = ()  # those that the file's job calls for
    left_out: Sequence[str] = ()  # the file's options that could matter, and that the test job lacks
    folders: Sequence[JobFolder] = ()  # that the file's job needs on its node
    variables: Mapping[str, str] = {}  # that the scheduler would set for the file's job, and not for ours


class JobSpec(NamedTuple):
    directives: Sequence[Directive] = ()  # the user's
    walltime: int = 300
    python: str = ""
    launcher: str = ""
    group_by: str = ""
    one_job: bool = False
    command_timeout: float = 60.0
    carried: Mapping[str, Mapping[str, str]] = {}  # the variables that dialback sends, by route
    passed: Sequence[str] = ()  # the user's variables that a job may inherit
    typed: Mapping[str, str] = {}  # set for the submit command, for the user's own route to pick up
    fallback: Mapping[str, Mapping[str, str]] = {}  # exported by the script if this canary has not arrived
    watched: Sequence[str] = ()  # the job's shell says which of these it has
    prelude: str = ""
    prelude_shell: Sequence[str] = ("/bin/sh",)
    wrap: str = ""
    returned: Sequence[int] = ()  # sizes of the files that the transfer probe sends back
    probes: Sequence[str] = ()  # those that --like calls for
    notes: Sequence[str] = ()
    extra_memory: int = 0  # MiB that probes need beyond the agent's own
    folders: Sequence[JobFolder] = ()  # these two as in Borrowed
    variables: Mapping[str, str] = {}

    def find(self, kind: str) -> Directive | None:
        return next((directive for directive in self.directives if directive.kind == kind), None)

    def value(self, kind: str) -> str:
        found = self.find(kind)
        return found.value if found else ""

    def lists(self, kind: str, name: str) -> bool:
        return any(name in directive.variables for directive in self.directives if directive.kind == kind)


class Dialect(Protocol):
    """A module that reads one scheduler's directives. Bad ones raise BadInput."""

    def parse(self, line: str) -> list[Directive]:
        """What a user typed after --directive."""

    def borrow(self, text: str) -> Borrowed:
        """Reads the file of --like."""

    def standard(self, kind: str, value: str) -> Directive:
        """The directive for --queue or --account."""

    def seconds(self, walltime: str) -> int:
        """The value of a walltime directive."""


def merged(directives: Iterable[Directive]) -> list[Directive]:
    return list({directive.kind: directive for directive in directives}.values())


def clock(seconds: int) -> str:
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def numbered_directives(script: str, prefix: str) -> Iterator[tuple[int, str]]:
    """Schedulers stop reading directives at a script's first command, and so does this."""
    for number, line in _logical_lines(script):
        if line and not line.startswith(("#", ":")):
            break
        if line.startswith(prefix) and line.removeprefix(prefix)[:1] in (" ", "\t", "-"):
            yield number, line


def require_directives(script: str, prefix: str) -> None:
    if not any(numbered_directives(script, prefix)):
        raise BadInput(f"it has no {prefix} line before its first command")


def entered_folder(script: str) -> Iterator[JobFolder]:
    """Where the script goes with `cd`, if it is written out in full and nothing earlier could make it."""
    for number, line in _logical_lines(script):
        if found := re.fullmatch(r"""cd +(["']?)(/[\w./+@-]+)\1 *(?:(?:\|\| *exit|#).*)?""", line):
            yield JobFolder(os.path.normpath(found[2]), False, number)
        if not re.match(r"$|#|(?:module|ml|export|setenv|set|echo|umask|ulimit) [^;&|`(]*$", line):
            return


def _logical_lines(script: str) -> Iterator[tuple[int, str]]:
    number = 1
    for line in re.split(r"(?<!\\)\n", script):
        yield number, line.replace("\\\n", "").strip()
        number += line.count("\n") + 1
