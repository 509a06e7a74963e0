"""The mistakes in a job script, which can be found before it is ever submitted."""

import re
from collections.abc import Iterator, Sequence

from agent.findings.causes.environment import ENV_NOT_EXPORTED, ENV_PRELUDE_FAILED
from agent.findings.causes.jobs import SCRIPT_CRLF, SCRIPT_EXIT_MASKED
from agent.findings.finding import CONFIRMED, ERROR, LIKELY, POSSIBLE, WARNING
from coordinator.explain.clues import Clue
from coordinator.explain.pages import Page, safe
from coordinator.explain.readers import directives
from coordinator.explain.readers.shell import Command, Script
from coordinator.variables import READ_BY_PROGRAMS

# Commands that are never the work that a job is for.
_HELPER_NAMES = """
    echo printf date rm rmdir cp mv mkdir touch cat ls cd pwd hostname sleep true : tee wait exit tail
    head chmod ln du df env printenv sync popd pushd deactivate qstat sacct seff scontrol mail tar gzip
    rsync uname whoami id which wc grep sort uniq cut sed awk tr dd truncate test [ [[ module ml conda
    set export unset source . ulimit umask trap local declare typeset readonly shift setenv return read
    seq kill for case foreach fi done esac endif end } )
"""
_HELPERS = frozenset(_HELPER_NAMES.split())
_ALREADY_EXPORTED = re.compile(
    r"PATH|HOME|USER|LOGNAME|SHELL|LANG|TMPDIR|IFS|PS\d|OPT(?:IND|ERR)|SECONDS|RANDOM|TIMEFORMAT|BASH\w*"
)
_STOPS_ON_ERROR = re.compile(
    r"^\s{0,16}(?:set|#!\S+)[^\n#]{0,60} -(?:[a-df-z]{0,8}e|o errexit)|^\s{0,16}trap [^\n]{1,200} ERR",
    re.MULTILINE,
)
_EXPORTS_ALL = re.compile(r"\bset -(?:[b-z]{0,8}a|o allexport)")


def mistakes(
    page: Page, script: Script, syntaxes: Sequence[directives.Syntax], shell: str = ""
) -> Iterator[Clue]:
    found = directives.directives(page, script, syntaxes)
    passed = {name for d in found if d.option == d.syntax.variables for name in re.findall(r"\w+", d.value)}
    yield from _line_ends(page, script)
    yield from directives.mistakes(page, script, found)
    yield from _not_exported(page, script, passed, tuple(syntax.own_variables for syntax in syntaxes))
    if not script.cut:
        yield from _exit_masked(page, script)
    yield from _conda(page, script)
    named = next((d.value for d in found if d.option == d.syntax.shell), "")
    if all(d.syntax.obeys_first_line for d in found):
        yield from _wrong_shell(page, script, shell or named)


def _line_ends(page: Page, script: Script) -> Iterator[Clue]:
    first = script.lines[0]
    # In a mail or a paste, the line ends may be the mailer's.
    if (page.crlf and script.alone) or re.search(r"\^M\$?$", page.lines[first]):
        summary = "the script has Windows line ends: it will be refused, or fail with status 127"
        yield Clue(SCRIPT_CRLF, CONFIRMED, summary, (page.quote(first),))


def _is_work(command: Command) -> bool:
    return bool(command.words) and command.program not in _HELPERS and not command.program.endswith("()")


def _not_exported(page: Page, script: Script, passed: set[str], preset: tuple[str, ...]) -> Iterator[Clue]:
    if _EXPORTS_ALL.search(script.text):
        return
    commands = script.commands
    last_work = max((position for position, command in enumerate(commands) if _is_work(command)), default=0)
    last_sourcing = max(
        (at for at, c in enumerate(commands) if c.words[:1] in (("source",), (".",))), default=-1
    )
    exported = passed | _exported(script)
    used, really_used = _used(script)
    for position, command in enumerate(commands[:last_work]):
        for name in () if command.words else command.assigns:
            known = bool(READ_BY_PROGRAMS.fullmatch(name))
            if (
                name in exported
                or name.startswith(preset)
                or _ALREADY_EXPORTED.fullmatch(name)
                or name in (really_used if known else used)
            ):
                continue
            if known or (name.isupper() and position > last_sourcing):  # a sourced file may read it
                summary = (
                    f"{name} is set but never exported, so the programs that the script starts do not see it"
                )
                fix = f"Write `export {name}=...`, or remove the line if nothing needs it."
                yield Clue(
                    ENV_NOT_EXPORTED,
                    LIKELY,
                    summary,
                    (page.quote(command.line, f"{name}=..."),),
                    name,
                    WARNING,
                    fix,
                )


def _exported(script: Script) -> set[str]:
    exporting = [
        c
        for c in script.commands
        if c.program == "export" or (c.program in ("declare", "typeset") and "-x" in c.words)
    ]
    return {word.partition("=")[0] for command in exporting for word in command.words}


def _used(script: Script) -> tuple[set[str], set[str]]:
    """The variables that the script reads, and those that it does more with than print or extend."""
    used, really_used = set(), set()
    for line in script.text.split("\n"):
        line = line.strip()
        if line.startswith("#"):
            continue
        names = set(re.findall(r"\$\{?[#!]?(\w+)", line))
        if "((" in line or "[" in line or line.startswith("let "):  # arithmetic needs no $
            names |= set(re.findall(r"\b\w++(?!=)", line))
        used |= names
        if not line.startswith(("echo", "printf")) or ">" in line:
            really_used |= names - {line.partition("=")[0]}
    return used, really_used


def _exit_masked(page: Page, script: Script) -> Iterator[Clue]:
    commands = script.commands
    last = max((position for position, command in enumerate(commands) if _is_work(command)), default=None)
    if last is None or commands[last].nested or commands[last].program == "exec":
        return
    work, rest = commands[last], commands[last + 1 :]
    name = safe(work.program) if re.fullmatch(r"[\w.+-]*[A-Za-z][\w.+-]*", work.program) else "the worker"
    end = next((at for at, command in enumerate(commands[last:]) if command.then not in ("|", "|&", "&&")), 0)
    later = rest[end:]
    if work.then == "&" and not any(command.program in ("wait", "sleep") for command in rest):
        summary = f"{name} is left in the background, so the job ends at once, with status 0"
        fix = "End the script with `wait $!`."
    elif work.then in ("|", "|&") and not re.search("pipefail|PIPESTATUS", script.text) and rest:
        summary = f"the pipe hides the exit status of {name}: the job gets that of {safe(rest[0].program)}"
        fix = "Put `set -o pipefail` before it."
    elif (
        later
        and work.then not in ("&", "||")
        and not _STOPS_ON_ERROR.search(script.text)
        and not _passes_on(later)
    ):
        summary = (
            f"the job ends with the status of `{safe(page.lines[later[-1].line], 60)}`, "
            f"even when {name} fails"
        )
        fix = ""
    else:
        return
    lines = dict.fromkeys((work.line, commands[-1].line))
    yield Clue(
        SCRIPT_EXIT_MASKED, CONFIRMED, summary, tuple(map(page.quote, lines)), severity=WARNING, fix=fix
    )


def _passes_on(later: list[Command]) -> bool:
    """Whether the commands after the work can end the script with a status other than 0."""
    for position, command in enumerate(later):
        status = command.words[1:2]
        stale = position > 0 and status in ((), ("$?",))  # by now it is the status of another command
        if command.program == "exit" and status != ("0",) and not stale:
            return True
    return later[-1].program in ("test", "[", "[[")


def _conda(page: Page, script: Script) -> Iterator[Clue]:
    for command in script.commands:
        if command.program in ("source", ".", "eval", "module", "ml"):
            return
        if command.words[:2] == ("conda", "activate") and not re.match(
            r"\s*#![^\n]* (?:-\w*[li]|--login)", script.text
        ):
            summary = (
                "`conda activate` is a shell function, and nothing before it defines it in the job's shell"
            )
            fix = "Source `etc/profile.d/conda.sh` of your installation first."
            yield Clue(ENV_PRELUDE_FAILED, POSSIBLE, summary, (page.quote(command.line),), "", WARNING, fix)
            return


def _wrong_shell(page: Page, script: Script, chosen: str) -> Iterator[Clue]:
    first = page.lines[script.lines[0]]
    shell = first if first.lstrip().startswith("#!") else chosen
    foreign = "export" if "csh" in shell else "setenv"
    for command in script.commands if shell else ():
        if command.program == foreign:
            summary = f"`{foreign}` belongs to another shell than the one that runs this script"
            fix = f"Make this its first line:\n#!/bin/{'bash' if foreign == 'export' else 'tcsh'}"
            # Only the whole of a script shows that the line is reached, and that nothing defines the command.
            is_sure = (
                script.alone
                and not command.nested
                and not re.search(rf"alias {foreign}|{foreign} ?\(", script.text)
            )
            severity = ERROR if is_sure else WARNING
            yield Clue(ENV_PRELUDE_FAILED, LIKELY, summary, (page.quote(command.line),), "", severity, fix)
            return
