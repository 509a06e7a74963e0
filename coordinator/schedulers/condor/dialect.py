"""Reads the commands of HTCondor submit files."""

import re

from coordinator.errors import BadInput
from coordinator.schedulers.condor import like
from coordinator.schedulers.condor.keywords import REQUIREMENTS, kind_of
from coordinator.schedulers.job_spec import ACCOUNT, QUEUE, Borrowed, Directive

_COMMAND = re.compile(r"\s*(\+?[A-Za-z_][\w.]*)\s*=\s*(.*)")

# A result could not be traced to its job without these.
_OURS = {
    "executable",
    "arguments",
    "output",
    "error",
    "log",
    "initialdir",
    "submit_event_notes",
    "job",
    "place",
}


def parse(line: str) -> list[Directive]:
    command = _COMMAND.fullmatch(line.strip())
    if not command:
        raise BadInput(f"--directive {line!r} is not a submit command such as 'request_memory = 2GB'")
    kind = kind_of(command[1])
    directive = Directive(kind, REQUIREMENTS if kind == REQUIREMENTS else command[1], command[2].strip())
    if directive.kind in _OURS or directive.value.endswith("\\"):
        raise BadInput(
            f"--directive {line!r} would break the probe job, which needs its own {directive.option}"
        )
    return [directive]


def borrow(text: str) -> Borrowed:
    return like.borrow(text)


def standard(kind: str, value: str) -> Directive:
    if kind == QUEUE:
        raise BadInput(f"--queue {value}: HTCondor has no queues; use --directive 'requirements = ...'")
    return Directive(ACCOUNT, "accounting_group", literal(value))


def seconds(walltime: str) -> int:
    raise BadInput("HTCondor has no walltime command; use --walltime")


def literal(text: str) -> str:
    """Text that is not taken for a macro, neither at submission ($) nor at the match ($$)."""
    return re.sub(r"\$\$?", lambda signs: "$(DOLLAR)" if signs[0] == "$" else "$$(DOLLARDOLLAR)", text)


def assignment(variable: tuple[str, str]) -> str:
    """An item of a quoted `environment` line; empty for a value with a line end, which it cannot hold."""
    name, value = variable
    if re.search(r"[\r\n]", value):
        return ""
    return "{}='{}'".format(name, literal(value).replace("'", "''").replace('"', '""'))
