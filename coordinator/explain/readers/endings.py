"""How a job ended: the exit statuses and signals that mean the same under every scheduler."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from agent.findings.causes.jobs import (
    JOB_CANNOT_EXEC,
    JOB_EXITED_EARLY,
    JOB_KILLED,
)
from agent.findings.causes.transfer import TRANSFER_LIMIT
from agent.findings.finding import CONFIRMED, POSSIBLE, Evidence
from coordinator.explain.clues import Clue
from coordinator.explain.context import Context
from coordinator.explain.pages import Page
from coordinator.explain.records import Record, Voice, is_prose, voice
from coordinator.explain.tables import with_row
from coordinator.schedulers.codes import PERMANENT, Row

# Of programs that run others. A pattern has the group `status`, and may have `signal`.
WRAPPERS = re.compile(
    r"(?:(?:failed|terminated|[Ee]xited)\swith\s(?:an?\s)?(?:unix\s|error\s|non-zero\s)?"
    r"exit\s(?:code|status)(?:\sof)?|Command exit status:)[\s(]{1,8}(?=[1-9])(?P<status>\d{1,3})\b"
    r"(?!\) -- (?:Execution is retried|Error is ignored))"
)
WORKFLOW_DONE = re.compile(
    r"\b(\d{1,9}) of \1 steps \(100%\) done"  # Snakemake
    r"|WorkflowStats\[succeeded\w{0,9}=[1-9]\d{0,9}; failedCount=0;"  # Nextflow
    r"|Completed at: \d\d-[A-Z][a-z]{2,3}-\d{4} "  # Nextflow too, and only after a success
    r"|\] Pipeline completed successfully ?-"  # nf-core
)
_SAYS_SO = re.compile(
    r"(?i:(?:job|workflow|pipeline|run) (?:has )?(?:completed|finished) successfully)"
    r"|(?m:^Successfully completed\.)"
)
_SHUT_DOWN = re.compile(
    r"DFK cleanup complete|pool exiting normally|Reason: scheduler-close|Scheduler closing"
)
_LAST_WORDS = 8000  # characters
_SIGNALS = {
    4: Row(PERMANENT, JOB_CANNOT_EXEC, "the program used an instruction that the node's CPU lacks"),
    9: Row(
        PERMANENT,
        JOB_KILLED,
        "the program was ended with SIGKILL, which usually means a memory limit",
        certainty=POSSIBLE,
        about=("memory",),
    ),
    24: Row(
        PERMANENT,
        JOB_KILLED,
        "the job was killed at its CPU time limit",
        certainty=CONFIRMED,
        about=("time",),
    ),
    25: Row(PERMANENT, TRANSFER_LIMIT, "the program wrote a file larger than its size limit"),
}
_ASKED_TO_STOP = (1, 2, 3, 15)
_STATUSES = {
    126: Row(PERMANENT, JOB_CANNOT_EXEC, "the shell found a command and could not execute it"),
    127: Row(
        PERMANENT, JOB_CANNOT_EXEC, "a command, interpreter or library was not found", about=("command",)
    ),
    **{base + signal: row for signal, row in _SIGNALS.items() for base in (128, 256)},
}


class Ending(NamedTuple):
    line: int  # index into the page's lines
    match: re.Match[str]
    job: str
    evidence: Evidence
    time: int | None

    @property
    def status(self) -> int | None:
        return int(self.match["status"]) if self.match["status"] else None

    def clue(self, own: Row | None = None, after: str = "") -> Clue | None:
        """`own` is the scheduler's row for the status. None for a success, or a requested stop."""
        row = own or (
            _of_signal(int(self.match["signal"]), after)
            if self.status is None
            else _of_status(self.status, after)
        )
        blank = Clue(JOB_EXITED_EARLY, CONFIRMED, "", (self.evidence,), job=self.job, time=self.time)
        return with_row(blank, row, self.status) if row else None


def find(page: Page, context: Context, pattern: re.Pattern[str]) -> Iterator[Ending]:
    for index, match in page.find(pattern):
        line = page.lines[index][:2000]
        start = max(line.find(match[0]), 0)
        if voice(Record(index, (line,)), start, start + len(match[0])) is not Voice.NONE:
            yield Ending(index, match, context.job(index), page.quote(index), context.time(index))


def success(page: Page) -> int:
    """The line near the end in which the program says that it succeeded, or -1."""
    start = max(len(page.text) - _LAST_WORDS, 0)
    found = list(WORKFLOW_DONE.finditer(page.text, start))
    if not found and not page.mentions("traceback (most", "fatal", "error:", "error]"):
        found = list(_SAYS_SO.finditer(page.text, start))  # a script echoes this whatever has happened
    lines = [page.index_at(match.start()) for match in found]
    if not lines or is_prose(page.lines[lines[-1]][:500]) or page.mentions("session aborted"):
        return -1
    return lines[-1]


def shut_down(page: Page) -> bool:
    return bool(_SHUT_DOWN.search(page.text[-_LAST_WORDS:]))


def _of_signal(signal: int, after: str) -> Row | None:
    crash = Row(
        PERMANENT, JOB_EXITED_EARLY, f"the program died of signal {signal}{after}", certainty=CONFIRMED
    )
    return None if signal in _ASKED_TO_STOP else _SIGNALS.get(signal, crash)


def _of_status(status: int, after: str) -> Row | None:
    if known := _STATUSES.get(status):
        return known._replace(summary=f"{known.summary} (status {status})")
    if status <= 0 or status - 128 in _ASKED_TO_STOP:
        return None
    return Row(
        PERMANENT, JOB_EXITED_EARLY, f"the program exited with status {status}{after}", certainty=CONFIRMED
    )
