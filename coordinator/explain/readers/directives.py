"""The traps in a script's #PBS and #SBATCH lines."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from agent.findings.causes.environment import ENV_MANGLED
from agent.findings.causes.jobs import SCRIPT_LATE_DIRECTIVE
from agent.findings.finding import CONFIRMED, LIKELY, WARNING
from coordinator.explain.clues import Clue
from coordinator.explain.pages import Page, safe
from coordinator.explain.readers.shell import DIRECTIVE, Script

_OPTION = re.compile(r"""(?<!\S)(--[\w-]+|-[A-Za-z])(?:[= ] *+)?((?!-)(?:"[^"]*"|'[^']*'|\S)*)""")
_SLURM_SHORT = {
    "-A": "--account", "-C": "--constraint", "-J": "--job-name", "-N": "--nodes", "-c": "--cpus-per-task",
    "-e": "--error", "-n": "--ntasks", "-o": "--output", "-p": "--partition", "-q": "--qos", "-t": "--time",
}  # fmt: skip
_CUMULATIVE = {"-W", "-M", "--mail-type", "--gres"}


class Directive(NamedTuple):
    line: int
    dialect: str
    option: str  # with the resource, for PBS's -l
    value: str


def directives(page: Page, script: Script) -> list[Directive]:
    """Those outside here-documents and strings, where they belong to another script."""
    found = []
    for index in script.lines:
        if index not in script.quoted and (match := DIRECTIVE.match(page.lines[index][:2000])):
            for option, value in _OPTION.findall(match[2].partition(" #")[0]):
                if match[1] == "SBATCH":
                    found.append(Directive(index, "SBATCH", _SLURM_SHORT.get(option, option), value))
                elif option == "-l":
                    resources = (resource.partition("=") for resource in value.split(","))
                    found += [Directive(index, "PBS", f"-l {name}", amount) for name, _, amount in resources]
                else:
                    found.append(Directive(index, "PBS", option, value))
    return found


def traps(page: Page, script: Script, found: list[Directive]) -> Iterator[Clue]:
    first_command = script.commands[0].line if script.commands else script.lines.stop
    late = sorted({directive.line for directive in found if directive.line > first_command})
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
    for directive in (directive for directive in found if directive.line < first_command):
        earlier = seen.get((directive.dialect, directive.option))
        if earlier and earlier.value != directive.value and directive.option not in _CUMULATIVE:
            option = safe(directive.option)
            evidence = (page.quote(earlier.line), page.quote(directive.line))
            summary = f"a second `{option}` replaces the first"
            yield Clue(SCRIPT_LATE_DIRECTIVE, LIKELY, summary, evidence, option, WARNING)
        seen[directive.dialect, directive.option] = directive
        if directive.option in ("-v", "--export"):
            yield from _variables(page, directive)
        elif directive.option in ("--output", "--error", "--chdir") and re.match(
            r"\"?(?:\$\{?\w|~/)", directive.value
        ):
            summary = (
                f"no shell reads a directive, so `{safe(directive.value)}` is taken as those very characters"
            )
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
