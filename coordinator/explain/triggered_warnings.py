"""A mistake in a script is only a warning, until the input also shows the failure that it would cause."""

import re

from agent.findings.causes.environment import (
    ENV_MANGLED,
    ENV_MISSING,
    ENV_NOT_EXPORTED,
    ENV_VERSION_MISMATCH,
)
from agent.findings.causes.jobs import JOB_CANNOT_EXEC, JOB_KILLED, SCHED_REJECTED, SCRIPT_LATE_DIRECTIVE
from agent.findings.finding import ERROR, LIKELY
from coordinator.explain.clues import Clue

_DIRECTIVE = (SCRIPT_LATE_DIRECTIVE,)
_VARIABLE = (ENV_NOT_EXPORTED, ENV_MANGLED)
# The mistake, what its lines hold, the failure that it causes, and what that failure is about.
_PAIRS = (
    (_DIRECTIVE, r"--mem|mem=|request_memory", (JOB_KILLED,), "memory"),
    (_DIRECTIVE, r"--time|SBATCH -t|walltime=", (JOB_KILLED,), "time"),
    (_DIRECTIVE, r"--account| -A ", (SCHED_REJECTED,), "account"),
    (_DIRECTIVE, r"--partition|SBATCH -p|PBS -q", (SCHED_REJECTED,), "queue"),
    (_VARIABLE, r"LD_LIBRARY_PATH", (JOB_CANNOT_EXEC,), "library"),
    (_VARIABLE, r"PYTHONPATH", (ENV_VERSION_MISMATCH,), "module"),
    (_VARIABLE, r"\bPATH\b", (JOB_CANNOT_EXEC, ENV_MISSING), "command"),
)
# How schedulers word these, for a clue that does not say what it is about.
_IN_EVIDENCE = {
    "memory": r"mem|\boom",
    "time": r"time ?(?:out|limit)|walltime",
    "account": r"account|project",
    "queue": r"partition|queue",
}


def triggered_warnings(mistake: Clue, clues: list[Clue]) -> Clue:
    """The mistake as the likely cause of a failure among the clues, or else as it was."""
    if mistake.cause not in (*_DIRECTIVE, *_VARIABLE) or mistake.severity == ERROR:
        return mistake
    if any(clue.severity == ERROR and _would_cause(mistake, clue) for clue in clues):
        return mistake._replace(severity=ERROR, certainty=LIKELY)
    return mistake


def _would_cause(mistake: Clue, failure: Clue) -> bool:
    if failure.cause is ENV_MISSING and failure.options == ("--env", mistake.subject):
        return True
    return any(
        mistake.cause in mistakes
        and failure.cause in failures
        and topic in _topics(failure)
        and re.search(in_lines, _lines(mistake))
        for mistakes, in_lines, failures, topic in _PAIRS
    )


def _topics(clue: Clue) -> tuple[str, ...]:
    text = (clue.subject or _lines(clue)).lower()
    return clue.about or tuple(topic for topic, words in _IN_EVIDENCE.items() if re.search(words, text))


def _lines(clue: Clue) -> str:
    return " ".join(item.text for item in clue.evidence)
