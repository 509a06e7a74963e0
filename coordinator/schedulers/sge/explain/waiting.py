"""Why a job waits, for `explain`: from the `scheduling info` of `qstat -j`, and the verdict of `-w v`."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from agent.findings.causes.jobs import SCHED_BUSY, SCHED_NEVER_MATCHES, SCHED_QUEUE_CLOSED, SCHED_START_FAILED
from agent.findings.finding import CONFIRMED, INFO, LIKELY, POSSIBLE
from coordinator.explain.clues import Clue
from coordinator.explain.context import Context
from coordinator.explain.gather import field_of
from coordinator.explain.pages import Page, safe
from coordinator.explain.readers.job_records import sections
from coordinator.explain.tables import with_row
from coordinator.schedulers.codes import codes_of
from coordinator.schedulers.sge import replies

_INFO = re.compile(r"^ {0,8}scheduling info:(.*(?:\n {12,40}\S.*){0,2000}+)", re.MULTILINE)
_IN_ERROR = re.compile(r"\b(\d{1,12}) +\d\.\d{5} +\S{1,80} +\S{1,40} +E[hR]{0,2}qw\b")  # a line of qstat
_JOB = re.compile(r"^ {0,8}job_number: |\A", re.MULTILINE)
_VERDICT = re.compile(rf"verification: (?:{replies.NEVER}|found )")
_DROPPED = re.compile(r'queue instance "([^"@]{1,80})@([^"]{1,80})" dropped because it is (\w+)')
_NOT_ASKED_FOR = re.compile(r"hard queue list|only \w\w:hostname=|dropped because it is|^All queues|^\(Coll")
# `-w v` knows nothing of these. And `-w p`, which drops queues, judges only the present load.
_MEASURED = re.compile("free|used|load|avail|^cpu$")
_CHECK = "`coordinator check SCRIPT` names the line to change."
_UNSURE, _FITS, _NEVER_FITS = "sge unsure", "sge fits", "sge never fits"  # marks


def read(page: Page, context: Context) -> Iterator[Clue]:
    for start, _, record in sections(page, _JOB):
        if found := _INFO.search(record):
            index = start + record.count("\n", 0, found.start())
            lines = dict(enumerate(found[1].split("\n"), index))
            if clue := _of_record(page, record, lines):
                yield clue._replace(job=context.job(index))
    for index, match in page.find(_IN_ERROR):
        summary = "the job failed to start, and Grid Engine has left it in state Eqw"
        fix = f"`coordinator explain --job {match[1]}` reads the reason."
        yield Clue(SCHED_START_FAILED, CONFIRMED, summary, (page.quote(index),), fix=fix, job=match[1])
    for index, match in page.find(_VERDICT):
        said = "\n".join(
            line for line in page.lines[max(index - 200, 0) : index] if re.search(r"Job \d", line)
        )
        evidence = (page.quote(index),)
        if replies.NEVER not in match[0]:
            is_queued = page.name.startswith("qalter") or page.mentions("qalter", "scheduling info")
            summary = (
                "the job could run on an empty cluster, so it waits for other jobs or for nodes that are down"
            )
            yield from [Clue(SCHED_BUSY, LIKELY, summary, evidence, severity=INFO, mark=_FITS)] * is_queued
        elif "dropped because" not in said and not any(map(_MEASURED.search, replies.unknown(said))):
            summary = f"no queue that you may use can run the job: {safe(replies.objections(said), 300)}"
            certainty = LIKELY if replies.unknown(said) else CONFIRMED
            yield Clue(
                SCHED_NEVER_MATCHES, certainty, summary.rstrip(": "), evidence, fix=_CHECK, mark=_NEVER_FITS
            )


def settled(clues: list[Clue]) -> list[Clue]:
    """A verdict settles what `scheduling info` leaves open. That the job fits is said for want of more."""
    if any(clue.mark in (_FITS, _NEVER_FITS) for clue in clues):
        clues = [clue for clue in clues if clue.mark != _UNSURE]
    others = [clue for clue in clues if clue.mark != _FITS]
    return others if any(clue.cause.code.startswith("sched.") for clue in others) else clues


def _of_record(page: Page, record: str, lines: dict[int, str]) -> Clue | None:
    if "Job is in error state" in record or re.search(r"(?m)^usage ", record):
        return None  # its error reason says more, or it runs
    for index, line in lines.items():
        if row := codes_of("sge").find("reason", line):
            return with_row(Clue(row.cause, LIKELY, "", (page.quote(index),)), row)
    dropped = {
        index: found[3]
        for index, line in lines.items()
        if (found := _DROPPED.search(line)) and _is_wanted(record, found[1], found[2])
    }
    own = [index for index, line in lines.items() if line.strip() and not _NOT_ASKED_FOR.search(line.strip())]
    evidence = tuple(map(page.quote, [*own, *dropped][:3]))
    if own:
        fix = "`coordinator check SCRIPT` says whether the job could run on an empty cluster."
        summary = "the job asks for more than any queue has free, and perhaps for more than any has"
        return Clue(
            SCHED_NEVER_MATCHES, POSSIBLE, summary, evidence, fix=fix, rivals=(SCHED_BUSY,), mark=_UNSURE
        )
    if {"full", "overloaded"} & {*dropped.values()}:
        return Clue(SCHED_BUSY, LIKELY, "the queues that could run the job are full", evidence, severity=INFO)
    # Every job's record lists all queues that are out of service, so this counts only if it names them.
    if dropped and re.search(r"hard_queue_list:|\bhostname=|All queues dropped", record):
        return Clue(
            SCHED_QUEUE_CLOSED, LIKELY, "the queues that could run the job are out of service", evidence
        )
    return None


def _is_wanted(record: str, queue: str, host: str) -> bool:
    queues = field_of(r"^ *hard_queue_list: +(\S+)", record) or "*"
    hosts = field_of(r"^ *hard resource_list:.*\bhostname=([\w.|*-]+)", record) or "*"
    names = (queue, f"{queue}@{host}")
    is_named = any(fnmatchcase(name, each.partition("@@")[0]) for each in queues.split(",") for name in names)
    return is_named and any(fnmatchcase(host, each) for each in hosts.split("|"))
