"""What `explain` gathers from LSF, and reads in its listings."""

import os
import re
from collections.abc import Iterator
from functools import partial

from agent.findings.causes.jobs import SCHED_BUSY
from agent.findings.finding import CONFIRMED
from coordinator.explain.case import MOST_FACTS
from coordinator.explain.clues import Clue
from coordinator.explain.context import Context, same_job
from coordinator.explain.gather import Gathering, field_of, is_script
from coordinator.explain.pages import Page
from coordinator.explain.readers import nodes
from coordinator.explain.readers.directives import Syntax
from coordinator.explain.readers.job_records import sections
from coordinator.explain.readers.scheduler import SchedulerReader
from coordinator.explain.tables import with_row
from coordinator.schedulers.codes import USER, Row
from coordinator.schedulers.lsf import dialect, replies
from coordinator.schedulers.lsf.replies import CODES

MOST_OUTPUTS = 3  # of an array's failed jobs

_JOB = r"\d{1,12}(?:\[\d+\])?"
# A job in a long listing, the report in a job's output, or a waiting job in the table of `bjobs -p`.
_RECORD = re.compile(
    rf"^ {{0,8}}(?:Job <({_JOB})>,|Subject: Job ({_JOB}): <|(\d{{1,12}}) +\S{{1,40}} +(?:PEND|PSUSP) .*)",
    re.MULTILINE,
)
_HOST = re.compile(
    r"(?:(?:[Ss]tarted|[Dd]ispatched)(?: 1 Task\(s\))? (?:on|to)(?: Host\(s\))?|executed on host\(s\)) "
    r"<([\w.-]{1,80})>(?! ?<)"
)
_DONE = re.compile(r"\d: (?:Done successfully|Completed <done>)|^Successfully completed\.", re.MULTILINE)
_EXITED = re.compile(r"Exited (?:with exit code|by)|Completed <exit>")
_SENT_BACK = re.compile(r"\d: Pending: ")
_BHOSTS = rf"(?P<nodes>{nodes.NODES}) +(?P<state>un[a-z]{{5,8}}|closed_\w{{2,8}}) +[-\d]+ +[-\d]+ +\d"


class Reader(SchedulerReader):
    title = "LSF"
    no_such_job = ("> is not found", "no matching job")
    # Releases differ on which of two like options counts, and -env has its own rules.
    syntax = Syntax(
        "#BSUB",
        dialect.directives_of,
        variables="",
        own_variables="LSB_",
        cumulative=("-",),
        paths=("-o", "-oo", "-e", "-eo"),
        anywhere=True,
    )

    @staticmethod
    def gather(job: str, gathering: Gathering) -> bool:
        if not re.fullmatch(_JOB, job):
            return False
        array = job.partition("[")[0]  # its other jobs show whether a node is to blame
        states = gathering.ask("bjobs", "-a", "-o", replies.JOB_FORMAT, job, keep=False)
        is_waiting = {*re.findall(r"(?m)^\d+ +([A-Z]+)", states)} in ({"PEND"}, {"PSUSP"})
        listing = gathering.ask("bjobs", "-UF", *(["-p", job] if is_waiting else [array]))
        if not re.search(r"Status <(?:DONE|EXIT)>", listing):  # it is forgotten, or may have been sent back
            listing += gathering.ask("bhist", "-n", "10", "-l", job)
        records = {each: text for each, text in replies.records(listing, True).items() if same_job(job, each)}
        failed = [each for each, text in records.items() if _EXITED.search(text)]
        for each in failed[:MOST_OUTPUTS] or [each for each in records if _DONE.search(records[each])][:1]:
            gathering.add_files(_outputs(each, records[each]))
        for text in list(records.values())[:1]:
            if is_waiting and (hosts := replies.asked_hosts(text)[:10]):
                gathering.ask("bhosts", "-w", *hosts)
            gathering.notes += _unread_directives(text)
        return bool(records)

    def read(self, page: Page, context: Context) -> Iterator[Clue]:
        if page.mentions("unavail", "unreach", "unlicensed", "closed_"):
            yield from nodes.in_table(page, CODES, _BHOSTS)
        records = list(sections(page, _RECORD)) if page.mentions("job <", " pend ", " psusp ") else []
        for index, head, text in records:
            yield from self._record(page, index, head[head.lastindex or 0], text)
        if records and all(head[1] and _DONE.search(text) for _, head, text in records):
            self.case.succeeded_files.add(page.name)  # or it would be compared with the job's own output
        if not records and page.mentions("pending reasons", " host;", " hosts;"):
            yield from _waiting(page, 0, "", page.text)

    def conclude(self, clues: list[Clue]) -> list[Clue]:
        return [*clues, *self.outcomes.black_holes("lsf", self.case.job)]

    def _record(self, page: Page, index: int, job: str, text: str) -> Iterator[Clue]:
        text = text.partition("\nThe output (if any)")[0]
        whole = replies.unwrapped(text)

        def line_of(found: re.Match[str]) -> int:
            return index + text.count("\n", 0, found.start())

        if done := _DONE.search(text):
            if same_job(self.case.job, job) and len(self.case.successes) < MOST_FACTS:
                self.case.successes[job] = page.quote(line_of(done))
            row = None
        elif exited := _EXITED.search(text):
            facts = replies.ending(whole)
            row = replies.meaning(facts)
            if row and "term" not in facts:  # that is a message of the catalogue
                yield _clue(page, [line_of(exited)], job, row, facts["exit"])
        else:
            starts = list(replies.failed_starts(whole))
            if starts and (sent := _SENT_BACK.search(text)) and "Running with execution" not in whole:
                host = "".join(re.findall(r"(?:started on|Dispatched to) <([\w.-]{1,80})>", whole)[:1])
                yield _clue(page, [line_of(sent)], job, starts[0][1])._replace(node=host)
            yield from _waiting(page, index, job, text)
            return
        if (ran_on := _HOST.findall(whole)) and not (row and row.kind == USER):
            self.outcomes.add(job, ran_on[-1], not done, partial(page.quote, index))


def _waiting(page: Page, index: int, job: str, text: str) -> Iterator[Clue]:
    reasons = replies.reasons(text)
    # A reason that is not in the table is believed only under its heading.
    is_known = "PENDING REASONS" in text or any(CODES.find("reason", line) for line in reasons)
    if is_known and (row := replies.deciding(reasons)):
        reasons.sort(key=lambda line: CODES.find("reason", line) != row)
        lines = [index + text.count("\n", 0, max(text.find(line[:50]), 0)) for line in reasons[:4]]
        yield _clue(page, lines, job, row)


def _clue(page: Page, lines: list[int], job: str, row: Row, code: str = "") -> Clue:
    return with_row(Clue(SCHED_BUSY, CONFIRMED, "", tuple(map(page.quote, lines)), job=job), row, code)


def _folder(record: str) -> str:
    folder = field_of(r"Execution CWD <([^>\n]*)>", record) or field_of(r"\bCWD <([^>\n]*)>", record)
    return folder.replace("$HOME", os.path.expanduser("~"), 1)


def _outputs(job: str, record: str) -> Iterator[str]:
    number, _, index = job.rstrip("]").partition("[")
    for stream, ending in (("Error", "err"), ("Output", "out")):
        if path := field_of(rf"{stream} File(?: \(overwrite\))? <([^>\n]*)>", record):
            path = os.path.join(_folder(record), path.replace("%J", number).replace("%I", index or "0"))
            yield os.path.join(path, f"{number}.{ending}") if os.path.isdir(path) else path


def _unread_directives(record: str) -> Iterator[str]:
    """The job's command is a file whose lines ask for an output file, and the job has none."""
    command = field_of(r"Command <([^\s>#;]+)[^>\n]*>", record)
    path = os.path.join(_folder(record), command)
    if command and "Output File" not in record and is_script(path):
        with open(path, "rb") as script:
            if re.search(rb"(?m)^#BSUB\b.* -oo? ", script.read(1 << 16)):
                yield f"LSF did not read the #BSUB lines of {command}. Submit it as `bsub < {command}`."
