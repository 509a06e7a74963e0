"""Which entries of the catalogue match a record, and which of them win where they overlap."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache, lru_cache
from itertools import islice
from typing import NamedTuple

from agent.findings.causes.own import LOG_HARMLESS
from coordinator.explain import phrases
from coordinator.explain.cleaning import clean
from coordinator.explain.messages import Entry, entries
from coordinator.explain.pages import Page
from coordinator.explain.records import Record

_MOST_REPEATS = 4  # of one phrase in one record


class Hit(NamedTuple):
    entry: Entry
    spelling: str
    match: re.Match[str]

    def overlaps(self, other: "Hit") -> bool:
        return self.match.start() < other.match.end() and other.match.start() < self.match.end()


class _Form(NamedTuple):
    entry: Entry
    position: int  # of its phrase in the entry
    spelling: str
    words: frozenset[str]
    key: str  # the longest of them


def hits_in(record: Record, page: Page) -> list[Hit]:
    """Every entry's matches. Within one entry, the earlier phrase wins an overlap."""
    forms = _candidates(phrases.shape(record.text))
    hits: list[Hit] = []
    for form in forms:
        if hits and form.entry.guess and not hits[0].entry.guess:
            break
        for hit in _hits_of(form, record, page):
            if not any(other.entry is hit.entry and other.overlaps(hit) for other in hits):
                hits.append(hit)
    return hits


def lines_that_may_match(lines: Collection[str]) -> set[str]:
    """Most pages lack some word of every phrase, which one look at all their lines shows."""
    keys = {form.key for form in _forms_within(clean("\n".join(lines)))}
    shapes = phrases.shape("\n".join(lines)).lower().split("\n") if keys else ()
    suspects = {line for key in keys for line, shape in zip(lines, shapes, strict=True) if key in shape}
    return {line for line in suspects if _forms_within(clean(line))}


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
                key = max(sorted(words), key=len)
                index[key].append(_Form(entry, position, spelling, words, key))
    return dict(index)


def _forms_within(text: str) -> list[_Form]:
    """The few forms whose words are all there, so that a line's cost does not grow with the catalogue."""
    index, words = _forms_by_longest_word(), phrases.words(text)
    return [form for word in index.keys() & words for form in index[word] if form.words <= words]


@lru_cache(maxsize=1024)
def _candidates(shape: str) -> list[_Form]:
    return sorted(
        _forms_within(shape),
        key=lambda form: (
            form.entry.guess,
            form.position,
            -len(form.spelling),
            form.spelling,
        ),
    )


def _hits_of(form: _Form, record: Record, page: Page) -> Iterator[Hit]:
    entry = form.entry
    for match in islice(phrases.compiled(form.spelling).finditer(record.text), _MOST_REPEATS):
        part = record.part_at(match.start())
        if (entry.if_nearby or entry.unless_nearby) and not entry.fits(page.around(record.line + part)):
            return
        yield Hit(entry, form.spelling, match)
