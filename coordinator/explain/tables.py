"""Turns the rows of a scheduler's tables, which `run` reads too, into clues."""

import re

from agent.findings.causes.jobs import SCHED_BUSY, WAITS
from agent.findings.causes.own import LOG_HARMLESS
from agent.findings.finding import ERROR, INFO, Finding
from coordinator.explain.clues import Clue
from coordinator.schedulers.codes import Row, codes_of

NOT_RUNNING = Finding(SCHED_BUSY, INFO, "the job is not running", untested=True)


def with_row(clue: Clue, row: Row, code: object = "") -> Clue:
    """The clue with the row's meaning, at its own place, job and time."""
    return clue._replace(
        cause=row.cause,
        certainty=row.certainty,
        summary=row.summary.format(code),
        severity=INFO if row.cause in WAITS else ERROR,
        details=(NOT_RUNNING,) if row.cause in WAITS and row.cause != SCHED_BUSY else clue.details,
        fix=row.fix,
        rivals=row.rivals,
        behind=row.behind,
        about=tuple(row.about),
    )


def looked_up(clue: Clue, table: str, text: str, detail: str) -> Clue:
    """For a catalogue entry with a `table`. Where that has no row for the text, the entry's meaning stays."""
    scheduler, _, name = table.partition(".")
    codes = codes_of(scheduler)
    row = codes.refusal(text) if name == "refusal" else codes.find(name, text)
    if row is None or not (row.names or row.pattern):
        return clue
    known = with_row(clue, row)
    return known._replace(summary=f"{known.summary}: {detail}") if detail else known


def with_names(phrase: str, table: str) -> str:
    """Fills in `<long name>`, a name that means the same in any text, and `<short name>`, any other."""
    scheduler, _, name = table.partition(".")
    rows = (row for row in codes_of(scheduler).rows(name) if row.cause != LOG_HARMLESS)
    names = [each for row in rows for each in row.names]

    def choice(placeholder: re.Match[str]) -> str:
        return "{" + "|".join(each for each in names if _is_long(each) == (placeholder[1] == "long")) + "}"

    return re.sub(r"<(long|short) name>", choice, phrase)


def _is_long(name: str) -> bool:
    return name.count(" ") >= 3 or (name.isalpha() and len(name) >= 15)
