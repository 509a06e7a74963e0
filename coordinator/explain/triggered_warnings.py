"""A trap in a script is only a warning, until the failure that it would cause is seen beside it."""

import re

from agent.findings.causes.environment import ENV_MANGLED, ENV_MISSING, ENV_NOT_EXPORTED
from agent.findings.causes.jobs import SCRIPT_LATE_DIRECTIVE
from agent.findings.finding import ERROR, LIKELY
from coordinator.explain.clues import Clue

_ENVIRONMENT = (ENV_NOT_EXPORTED, ENV_MANGLED)
# The traps, what their lines hold, and what the failure's code and summary hold.
_PAIRS = (
    ((SCRIPT_LATE_DIRECTIVE,), r"--mem|mem=|request_memory", r"job\.killed .*mem"),
    ((SCRIPT_LATE_DIRECTIVE,), r"--time|SBATCH -t|walltime=", r"job\.killed .*time"),
    ((SCRIPT_LATE_DIRECTIVE,), r"--account| -A ", r"sched\.rejected .*(?:account|project)"),
    ((SCRIPT_LATE_DIRECTIVE,), r"--partition|SBATCH -p|PBS -q", r"sched\.rejected .*(?:partition|queue)"),
    (_ENVIRONMENT, r"LD_LIBRARY_PATH", r"job\.cannot-exec the library"),
    (_ENVIRONMENT, r"PYTHONPATH", r"env\.version-mismatch .*no module"),
    (_ENVIRONMENT, r"\bPATH\b", r"(?:job\.cannot-exec|env\.missing) .*command"),
)


def triggered_warnings(trap: Clue, clues: list[Clue]) -> Clue:
    """The trap as the likely cause of a failure among the clues, or else as it was."""
    if trap.cause not in (SCRIPT_LATE_DIRECTIVE, *_ENVIRONMENT) or trap.severity == ERROR:
        return trap
    if any(clue.severity == ERROR and _would_cause(trap, clue) for clue in clues):
        return trap._replace(severity=ERROR, certainty=LIKELY)
    return trap


def _would_cause(trap: Clue, failure: Clue) -> bool:
    if failure.cause is ENV_MISSING and failure.options == ("--env", trap.subject):
        return True
    lines = " ".join(item.text for item in trap.evidence)
    said = f"{failure.cause.code} {failure.summary}".lower()
    return any(
        trap.cause in causes and re.search(in_lines, lines) and re.match(in_failure, said)
        for causes, in_lines, in_failure in _PAIRS
    )
