"""The mistakes in a script's directives."""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, product
from typing import NamedTuple

from agent.findings.causes.environment import ENV_MANGLED
from agent.findings.causes.jobs import SCRIPT_LATE_DIRECTIVE
from agent.findings.finding import CONFIRMED, LIKELY, WARNING
from coordinator.errors import BadInput
from coordinator.explain.clues import Clue
from coordinator.explain.pages import Page, safe
from coordinator.explain.readers.shell import Script, is_directive
from coordinator.schedulers import job_spec

_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|\S)+""")  # with its quotes, which decide where a list is split


class Syntax(NamedTuple):
    """A scheduler's directives: their parser, which `run` uses too, and the options to check."""

    prefix: str
    parse: Callable[[list[str], str], Iterator[job_spec.Directive]]
    variables: str  # the option that lists variables to pass
    own_variables: str  # how the names of those that the scheduler sets begin
    cumulative: tuple[str, ...] = ()  # a second one does not replace the first
    paths: tuple[str, ...] = ()  # in which nothing is expanded
    shell: str = ""
    anywhere: bool = False  # directives count after the first command too
    obeys_first_line: bool = True  # false where the site decides whether `#!` counts


class Directive(NamedTuple):
    line: int
    syntax: Syntax
    option: str
    value: str


def directives(page: Page, script: Script, syntaxes: Sequence[Syntax]) -> list[Directive]:
    """Those outside here-documents and strings, where they belong to another script."""
    found = []
    for index, syntax in product(script.lines, syntaxes):
        line = page.lines[index][:2000]
        if index not in script.quoted and is_directive(line, syntax.prefix):
            with contextlib.suppress(BadInput):  # what comes before a fault still counts
                for each in syntax.parse(_WORD.findall(line.lstrip().partition(" #")[0])[1:], line):
                    found.append(Directive(index, syntax, each.option, each.value))
    return found


def mistakes(page: Page, script: Script, found: list[Directive]) -> Iterator[Clue]:
    first_command = script.commands[0].line if script.commands else script.lines.stop
    ignored = {each for each in found if each.line > first_command and not each.syntax.anywhere}
    late = sorted({directive.line for directive in ignored})
    if late:
        summary = f"`{safe(page.lines[late[0]])}` comes after the first command, so it is ignored"
        summary += (
            f", and so are {len(late) - 1} more"
            if len(late) > 2
            else ", and so is the next" * (len(late) - 1)
        )
        evidence = tuple(page.quote(index) for index in (first_command, *late[:4]))
        yield Clue(SCRIPT_LATE_DIRECTIVE, CONFIRMED, summary, evidence, "late", WARNING)
    seen: dict[tuple[str, str], Directive] = {}
    for directive in (directive for directive in found if directive not in ignored):
        earlier = seen.get((directive.syntax.prefix, directive.option))
        if (
            earlier
            and earlier.value != directive.value
            and not directive.option.startswith(directive.syntax.cumulative)
        ):
            option = safe(directive.option)
            evidence = (page.quote(earlier.line), page.quote(directive.line))
            summary = f"a second `{option}` replaces the first"
            yield Clue(SCRIPT_LATE_DIRECTIVE, LIKELY, summary, evidence, option, WARNING)
        seen[directive.syntax.prefix, directive.option] = directive
        if directive.option == directive.syntax.variables:
            yield from _variables(page, directive)
        elif directive.option in directive.syntax.paths and re.match(r"\"?(?:\$\{?\w|~/)", directive.value):
            summary = f"no shell reads a directive, so `{safe(directive.value)}` is not expanded"
            fix = "Write the path out in full."
            yield Clue(
                ENV_MANGLED, LIKELY, summary, (page.quote(directive.line),), directive.option, WARNING, fix
            )


def _variables(page: Page, directive: Directive) -> Iterator[Clue]:
    evidence = (page.quote(directive.line),)
    items = re.sub(r"'[^']*'|(?<==)\"[^\"]*\"", "", directive.value).strip('"').split(",")
    for before, item in pairwise(items):
        if "=" in before and item and not re.fullmatch(r"[A-Z_][A-Z\d_]*|[A-Za-z_]\w*=.*", item):
            name = safe(before.partition("=")[0])
            summary = f"`{directive.option}` splits at commas, so the value of {name} is cut at its first"
            yield Clue(ENV_MANGLED, LIKELY, summary, evidence, name, WARNING)
    for name, _, value in (item.partition("=") for item in items):
        if re.search(r"\$[{A-Za-z_]", value):
            summary = f"no shell reads a directive, so {safe(name)} gets `$` and a name, not a value"
            yield Clue(ENV_MANGLED, LIKELY, summary, evidence, safe(name), WARNING)
