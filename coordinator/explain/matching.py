"""Which entries of the catalogue match a record, and which of them win where they overlap."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import islice
from typing import NamedTuple

from agent.findings.causes.own import LOG_HARMLESS
from coordinator.explain import phrases
from coordinator.explain.messages import Entry, entries
from coordinator.explain.pages import Page
from coordinator.explain.records import Record, is_prose

WARNING_ONLY = re.compile(
    r"(?:(?<!Mismatch)Warning|WARNING)(?::|\]| in) |WARN\[\d|level=warning|checking (?:for|whether) "
)
_MOST_REPEATS = 4  # of one phrase in one record
_TIERS = ("", "wording", "keyword")  # each is tried only if those before it match nothing
_COMPLAINT = re.compile(
    r"(?<![\w/.='-])(?:fail(?:ed|ure)|(?:[a-z]{0,30}error|fatal)(?= ?[:\]]| --? )|(?-i:ERROR)"
    r"|unable to|can(?:no|')t|could(?: no|n')t|denied|refused|rejected|invalid|exceeded"
    r"|not (?:found|valid|allowed|permitted))(?![\w/='-])",
    re.IGNORECASE,
)
_CLUSTER_SOFTWARE = re.compile(
    r"condor|slurm|pbs|torque|munge|parsl|dask|coaster|nccl|\b(?:open|o|p)?mpi|\b(?:srun|sbatch|qsub)\b",
    re.IGNORECASE,
)
_OTHER_SOFTWARE = re.compile(
    r"\b(?:jenkins|gitlab|github|git\s|nginx|gunicorn|celery|sidekiq|systemctl|systemd\[|npm|cron|mysql|psql"
    r"|kernel\spanic|helm|kubectl|terraform)",
    re.IGNORECASE,
)


class Hit(NamedTuple):
    entry: Entry
    spelling: str
    match: re.Match[str]

    def overlaps(self, other: "Hit") -> bool:
        """Fallbacks are guesses, so they compete for the whole record."""
        if self.entry.fallback:
            return True
        return self.match.start() < other.match.end() and other.match.start() < self.match.end()


class _Form(NamedTuple):
    entry: Entry
    position: int  # of its phrase in the entry
    spelling: str
    words: frozenset[str]


def hits_in(record: Record, page: Page) -> list[Hit]:
    """Every entry's matches. Within one entry, the earlier phrase wins an overlap."""
    forms = _candidates(phrases.shape(record.text))
    hits: list[Hit] = []
    for form in forms:
        if hits and form.entry.fallback != hits[0].entry.fallback:
            break
        for hit in _hits_of(form, record, page):
            if not any(other.entry is hit.entry and other.overlaps(hit) for other in hits):
                hits.append(hit)
    return hits


def winners(hits: list[Hit]) -> list[Hit]:
    """Of hits that overlap, the one whose entry overrides the other's, or else the more specific."""
    left, won = sorted(hits, key=_specific_first), []
    while left:
        best = next((hit for hit in left if not any(_overrides(other, hit) for other in left)), left[0])
        won.append(best)
        left = [hit for hit in left if hit is not best and not hit.overlaps(best)]
    return [hit for hit in hits if hit in won]


def _overrides(one: Hit, other: Hit) -> bool:
    return other.entry.id in one.entry.overrides and one.overlaps(other)


def _specific_first(hit: Hit) -> tuple[bool, int, bool, bool, str]:
    """A harmless message is an exception to the rest. Then the most fixed text wins, then a condition."""
    entry = hit.entry
    return (
        entry.cause != LOG_HARMLESS.code,
        -phrases.fixed_length(hit.spelling),
        not entry.if_nearby,
        not entry.unless_nearby,
        entry.id,
    )


@cache
def _forms_by_longest_word() -> dict[str, list[_Form]]:
    index = defaultdict(list)
    for entry in entries():
        for position, phrase in enumerate(entry.phrases):
            for spelling in phrases.spellings(phrase):
                words = phrases.required_words(spelling)
                index[max(sorted(words), key=len)].append(_Form(entry, position, spelling, words))
    return dict(index)


@lru_cache(maxsize=1024)
def _candidates(shape: str) -> list[_Form]:
    """The few forms whose words are all there, so that a line's cost does not grow with the catalogue."""
    index, words = _forms_by_longest_word(), phrases.words(shape)
    forms = [form for word in index.keys() & words for form in index[word] if form.words <= words]
    return sorted(
        forms,
        key=lambda form: (
            _TIERS.index(form.entry.fallback),
            form.position,
            -len(form.spelling),
            form.spelling,
        ),
    )


def _hits_of(form: _Form, record: Record, page: Page) -> Iterator[Hit]:
    entry = form.entry
    for match in islice(phrases.compiled(form.spelling).finditer(record.text), _MOST_REPEATS):
        part = record.part_at(match.start())
        if entry.fallback == "keyword" and not _complains(record.parts[part]):
            continue
        if entry.if_nearby or entry.unless_nearby or entry.fallback:
            nearby = page.around(record.line + part)
            if not entry.fits(nearby) or (entry.fallback and _about_other_software(nearby)):
                return
        yield Hit(entry, form.spelling, match)


def _complains(line: str) -> bool:
    """A keyword is weak evidence, so its line must be a program's error and not a sentence about one."""
    return bool(_COMPLAINT.search(line)) and not is_prose(line) and not WARNING_ONLY.search(line)


def _about_other_software(text: str) -> bool:
    """A few pasted lines seldom name their scheduler, so they are a job's unless they name something else."""
    return bool(_OTHER_SOFTWARE.search(text)) and not _CLUSTER_SOFTWARE.search(text)
