"""Find the signatures in a page."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import islice
from typing import NamedTuple

from agent.findings.causes.environment import ENV_VERSION_MISMATCH
from agent.findings.causes.jobs import JOB_CANNOT_EXEC
from agent.findings.causes.node import CGROUP_UNUSABLE, FS_NOT_WRITABLE
from agent.findings.finding import CERTAINTIES, CONFIRMED, INFO, LIKELY, POSSIBLE
from coordinator.explain import phrases
from coordinator.explain.clues import Clue, Signature, fill
from coordinator.explain.context import Context, host_name, slot_host
from coordinator.explain.endpoints import with_endpoint
from coordinator.explain.pages import Page, safe
from coordinator.explain.records import STAMPED, Record, Voice, is_prose, records, voice
from coordinator.explain.signatures import SIGNATURES

_MOST_REPEATS = 4  # of one form in one message
_AT_MOST = {Voice.PROGRAM: CONFIRMED, Voice.REPORTED: LIKELY, Voice.MENTIONED: POSSIBLE}
_OFTEN_OPTIONAL = (JOB_CANNOT_EXEC, ENV_VERSION_MISMATCH, FS_NOT_WRITABLE, CGROUP_UNUSABLE)
_ONLY_A_WARNING = re.compile(
    r"(?:(?<!Mismatch)Warning|WARNING)(?::|\]| in) |WARN\[\d|level=warning|checking (?:for|whether) "
)
_IN_PASSING = re.compile(
    r"\b(?:INFO|DEBUG|[Ww]arning|WARNING|PASSED|e?grep)\b"
    r"|\b(?:[Ii]gnor(?:ed|ing)|[Cc]ontinuing|fall(?:ing)? back|instead)\b"
    r"|\b(?:debug\d?|Subject|Re):|\b(?:[Ff]ix(?:e[sd])?|bug|[Ww]hen(?:ever)?(?! trying)|[Ii]f) "
    r"|\b(?:failed|failure) ?[:=] ?(?:0|[Ff]alse)\b"
    r"|= -1 E[A-Z]{2}"  # strace shows every place where a program looks
)
_COMPLAINT = re.compile(
    r"(?<![\w/.='-])(?:fail(?:ed|ure)|(?:[a-z]{0,30}error|fatal)(?= ?[:\]]| --? )|(?-i:ERROR)"
    r"|unable to|can(?:no|')t|could(?: no|n')t|denied|refused|rejected|invalid|exceeded"
    r"|not (?:found|valid|allowed|permitted))(?![\w/='-])",
    re.IGNORECASE,
)


class _Form(NamedTuple):
    precedence: int
    spelling: str
    words: frozenset[str]
    signature: Signature


def scan(page: Page, context: Context) -> Iterator[Clue]:
    for record in records(page):
        clues = _clues_in(record, page, context)
        if len(record.parts) > 1 and all(clue.last_resort for clue in clues):
            # Terminals and `qstat -f` wrap in the middle of a word.
            joined = _clues_in(record._replace(joint=""), page, context)
            if not clues or not all(clue.last_resort for clue in joined):
                clues = joined
        yield from clues


@cache
def _forms_by_longest_word() -> dict[str, list[_Form]]:
    index = defaultdict(list)
    written = ((signature, phrase) for signature in SIGNATURES for phrase in signature.phrases)
    for precedence, (signature, phrase) in enumerate(written):
        for spelling in phrases.spellings(phrase):
            words = phrases.required_words(spelling)
            index[max(sorted(words), key=len)].append(_Form(precedence, spelling, words, signature))
    return dict(index)


@lru_cache(maxsize=1024)
def _candidates(shape: str) -> list[_Form]:
    """The few forms whose words are all there, so that the cost of a line does not grow with the tables."""
    index, words = _forms_by_longest_word(), phrases.words(shape)
    forms = [form for word in index.keys() & words for form in index[word] if form.words <= words]
    return sorted(forms, key=lambda form: (form.precedence, -len(form.spelling), form.spelling))


def _clues_in(record: Record, page: Page, context: Context) -> list[Clue]:
    """Where two signatures claim the same words, the earlier in the tables has them."""
    text = record.text
    clues: list[Clue] = []
    taken: list[tuple[int, int]] = []
    for form in _candidates(phrases.shape(text)):
        if form.signature.last_resort and taken:
            break
        for match in islice(phrases.compiled(form.spelling).finditer(text), _MOST_REPEATS):
            if any(match.start() < end and start < match.end() for start, end in taken):
                continue
            index = record.line + record.part_at(match.start())
            if form.signature.topical and not _complains(record, match):
                continue
            if not _fits(form.signature, page, index):
                break
            taken.append(match.span())
            speaker = voice(record, *match.span())
            if form.signature.last_resort and not _plainly_fails(record, match, speaker):
                continue
            if speaker is not Voice.NONE:
                clue = _tempered(_clue(form.signature, match, record, page, context), record, match, speaker)
                clues += with_endpoint(clue, text[: match.end() + 200], page)
    return clues


def _tempered(clue: Clue, record: Record, match: re.Match[str], speaker: Voice) -> Clue:
    """The clue, no surer than its speaker can make it."""
    if clue.cause in _OFTEN_OPTIONAL and _shrugged_off(record, match.start()):
        return clue._replace(certainty=POSSIBLE, severity=INFO, behind=())
    return clue._replace(certainty=max(clue.certainty, _AT_MOST[speaker], key=CERTAINTIES.index))


def _plainly_fails(record: Record, match: re.Match[str], speaker: Voice) -> bool:
    """Everyday words count only as a program's complaint: not in talk, a tally or a passing remark."""
    if speaker not in (Voice.PROGRAM, Voice.REPORTED):
        return False
    start, end = record.span_of(record.part_at(match.start()))
    return not _IN_PASSING.search(record.text, start, max(end, match.end()))


def _complains(record: Record, match: re.Match[str]) -> bool:
    """A topic is a weak sign, so its own line must be a program's complaint and not a sentence about one."""
    line = record.parts[record.part_at(match.start())]
    return bool(_COMPLAINT.search(line)) and not is_prose(line) and not _ONLY_A_WARNING.search(line)


def _shrugged_off(record: Record, offset: int) -> bool:
    """Whether the program only warns, and goes on without the thing."""
    part = record.part_at(offset)
    if part and record.parts[part - 1].endswith(" :"):  # R gives the warning's text on the next line
        part -= 1
    return bool(_ONLY_A_WARNING.search(record.text, record.span_of(part)[0], offset))


def _fits(signature: Signature, page: Page, index: int) -> bool:
    if signature.near and not signature.near.search(page.around(index)):
        return False
    return not (signature.unless and signature.unless.search(page.around(index)))


def _clue(signature: Signature, match: re.Match[str], record: Record, page: Page, context: Context) -> Clue:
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
    return Clue(
        signature.cause,
        signature.certainty,
        fill(signature.summary, fields),
        (page.quote(index, quoted),),
        subject=fields.get("it", ""),
        severity=signature.severity,
        fix=fill(signature.fix, fields),
        rivals=signature.rivals,
        behind=signature.behind,
        node=host_name(fields.get("node", "")) or slot_host(record.text),
        job=context.job(index),
        time=context.time(record.line),
        options=_options(fields),
        last_resort=signature.last_resort,
        topical=signature.topical,
    )


def _options(fields: dict[str, str]) -> tuple[str, ...]:
    for field, option in (("module", "--import"), ("variable", "--env")):
        if re.fullmatch(r"[A-Za-z_][\w.]*", fields.get(field, "")):
            return option, fields[field]
    return ()
