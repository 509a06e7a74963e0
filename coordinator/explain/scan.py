"""Turns the known messages in a page into clues."""

import re
from collections.abc import Iterator

from agent.findings.causes import BY_CODE
from agent.findings.causes.environment import ENV_VERSION_MISMATCH
from agent.findings.causes.jobs import JOB_CANNOT_EXEC
from agent.findings.causes.node import CGROUP_UNUSABLE, FS_NOT_WRITABLE
from agent.findings.explains import FAILED_CONNECTIONS, is_among
from agent.findings.finding import CERTAINTIES, CONFIRMED, INFO, LIKELY, POSSIBLE, WARNING
from coordinator.explain.clues import Clue, fill
from coordinator.explain.context import Context, host_name, slot_host
from coordinator.explain.endpoints import with_endpoint
from coordinator.explain.facts import with_facts
from coordinator.explain.matching import hits_in, winners
from coordinator.explain.messages import Entry
from coordinator.explain.pages import Page, safe
from coordinator.explain.records import STAMPED, Record, Voice, records, voice
from coordinator.explain.tables import looked_up

_HIGHEST_CERTAINTY = {Voice.PROGRAM: CONFIRMED, Voice.REPORTED: LIKELY, Voice.MENTIONED: POSSIBLE}
_OFTEN_OPTIONAL = (JOB_CANNOT_EXEC, ENV_VERSION_MISMATCH, FS_NOT_WRITABLE, CGROUP_UNUSABLE)
_WARNS = re.compile(
    r"(?:(?<!Mismatch)Warning|WARNING)(?::|\]| in) |WARN\[\d|level=warning|checking (?:for|whether) "
    r"|\bUCX {1,4}WARN\b|\[W\d{0,4} "
)
_FATAL_THOUGH_WARNED = f"{FAILED_CONNECTIONS} net.peer-blocked job.* sched.*"  # the program then hangs


def scan(page: Page, context: Context) -> Iterator[Clue]:
    for record in records(page):
        clues = clues_in(record, page, context)
        if len(record.parts) > 1 and all(clue.guess for clue in clues):
            # Terminals and `qstat -f` wrap in the middle of a word.
            joined = clues_in(record._replace(joint=""), page, context)
            if not clues or not all(clue.guess for clue in joined):
                clues = joined
        yield from clues


def clues_in(record: Record, page: Page, context: Context) -> list[Clue]:
    clues: list[Clue] = []
    for entry, _, match in winners(hits_in(record, page)):
        speaker = voice(record, *match.span())
        if speaker is Voice.NONE or (entry.guess and speaker is Voice.MENTIONED):
            continue
        clue = _with_certainty(_clue(entry, match, record, page, context), record, match, speaker)
        clues += with_endpoint(
            with_facts(clue, clue.evidence[0].text), record.text[: match.end() + 200], page
        )
    return clues


def _with_certainty(clue: Clue, record: Record, match: re.Match[str], speaker: Voice) -> Clue:
    """The clue, less certain if a person wrote it or the program only warns."""
    if clue.severity != INFO and _only_warns(record, match.start()):
        if clue.cause in _OFTEN_OPTIONAL:
            return clue._replace(certainty=POSSIBLE, severity=INFO, behind=())
        if not is_among(clue.cause, _FATAL_THOUGH_WARNED):
            return clue._replace(certainty=POSSIBLE, severity=WARNING)
    return clue._replace(certainty=max(clue.certainty, _HIGHEST_CERTAINTY[speaker], key=CERTAINTIES.index))


def _only_warns(record: Record, offset: int) -> bool:
    """Whether the program only warns, and goes on without the thing."""
    part = record.part_at(offset)
    if part and record.parts[part - 1].endswith(" :"):  # R gives the warning's text on the next line
        part -= 1
    return bool(_WARNS.search(record.text, record.span_of(part)[0], offset))


def _clue(entry: Entry, match: re.Match[str], record: Record, page: Page, context: Context) -> Clue:
    first, last = record.part_at(match.start()), record.part_at(match.end() - 1)
    if first == 1 and STAMPED.match(record.text):  # show the time that belongs to it
        first = 0
    index = record.line + first
    quoted = record.joint.join(record.parts[first : last + 1])
    if len(quoted) > 400:
        quoted = record.text[max(min(match.start() - 60, match.end() - 380), match.start() - 200, 0) :]
    fields = {
        name: safe(value.partition(" usage: ")[0]).removesuffix('",').rstrip(":. ")
        for name, value in match.groupdict().items()
    }
    clue = Clue(
        BY_CODE[entry.cause],
        entry.certainty,
        fill(entry.summary, fields),
        (page.quote(index, quoted),),
        subject=fields.get("subject", ""),
        severity=entry.severity,
        fix=fill(entry.fix, fields),
        rivals=tuple(BY_CODE[code] for code in entry.alternatives),
        behind=tuple(BY_CODE[code] for code in entry.underlying),
        node=host_name(fields.get("node", "")) or slot_host(record.text),
        printed_on=page.host(index),
        job=context.job(index),
        time=context.time(record.line),
        options=_options(fields),
        about=entry.about,
        guess=entry.guess,
    )
    if not entry.table:
        return clue
    return looked_up(clue, entry.table, fields.get("code") or match[0], fields.get("said") or clue.subject)


def _options(fields: dict[str, str]) -> tuple[str, ...]:
    for field, option in (("module", "--import"), ("variable", "--env")):
        if re.fullmatch(r"[A-Za-z_][\w.]*", fields.get(field, "")):
            return option, fields[field]
    return ()
