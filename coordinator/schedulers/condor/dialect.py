"""Reads the commands of HTCondor submit files."""

import re

from coordinator.errors import BadInput
from coordinator.schedulers.shape import ACCOUNT, QUEUE, Directive

_COMMAND = re.compile(r"\s*(\+?[A-Za-z_][\w.]*)\s*=\s*(.*)")
_MACRO = re.compile(r"(?<!\$)\$\((\w+)(?::([^()]*))?\)")
TRUE = ("true", "t", "yes", "1", "*")
FALSE = ("false", "f", "no", "0")
MOST_EXPANSIONS = 10
LONGEST_VALUE = 20_000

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
_BORROWED = re.compile(
    r"requirements|request_\w+|require_gpus|gpus_\w+|environment|getenv|account|accounting_group_user"
    r"|container_image|docker_image|use_x509userproxy|x509userproxy|my\.\w+"
)
_TIME_ATTRIBUTES = re.compile(r"my\.\w*(runtime|walltime|duration|flavou?r)\w*")


def parse(line: str) -> list[Directive]:
    command = _COMMAND.fullmatch(line.strip())
    if not command:
        raise BadInput(f"--directive {line!r} is not a submit command such as 'request_memory = 2GB'")
    directive = _directive(*command.groups())
    if directive.kind in _OURS or directive.value.endswith("\\"):
        raise BadInput(
            f"--directive {line!r} would break the probe job, which needs its own {directive.option}"
        )
    return [directive]


def borrow(text: str) -> list[Directive]:
    commands: dict[str, Directive] = {}
    uncommented = "\n".join(line.strip() for line in text.splitlines() if not line.lstrip().startswith("#"))
    for line in uncommented.replace("\\\n", " ").splitlines():
        if command := _COMMAND.fullmatch(line):
            directive = _directive(*command.groups())
            commands[directive.kind] = directive._replace(
                value=_expand(directive.value, commands, directive.kind)
            )
        elif re.match(r"queue\b", line, re.IGNORECASE):
            break
    if "executable" not in commands and not any(map(_BORROWED.fullmatch, commands)):
        raise BadInput("it has no HTCondor submit commands")
    return [
        directive._replace(value=_expand(directive.value, commands))
        for kind, directive in commands.items()
        if (_BORROWED.fullmatch(kind) and not _TIME_ATTRIBUTES.fullmatch(kind))
        or (kind == "universe" and directive.value.lower() in ("container", "docker"))
    ]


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


def _directive(name: str, value: str) -> Directive:
    kind = re.sub(r"^\+", "my.", name.lower())
    kind = re.sub(r"^request(?=cpus|memory|disk|gpus)", "request_", kind)
    return Directive({"accounting_group": ACCOUNT, "env": "environment"}.get(kind, kind), name, value.strip())


def _expand(value: str, commands: dict[str, Directive], only: str = "") -> str:
    """Fill in the file's own macros, since their definitions are left behind."""

    def fill(macro: re.Match[str]) -> str:
        name = macro[1].lower()
        if only and name != only:
            return macro[0]
        return commands[name].value if name in commands else "" if only else macro[0]

    for _ in range(1 if only else MOST_EXPANSIONS):
        value = _MACRO.sub(fill, value)
        if len(value) > LONGEST_VALUE:
            raise BadInput(f"a value grows past {LONGEST_VALUE:,} characters as its macros are filled in")
    return value
