"""Checks files of the message catalogue against their examples: python -m scripts.check_messages [FILE...]"""

import io
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from agent.findings.finding import walk
from coordinator.explain import explain_sources, messages, phrases
from coordinator.explain.matching import hits_in, winners
from coordinator.explain.messages import Entry
from coordinator.explain.pages import paginate
from coordinator.explain.records import Record, records
from coordinator.explain.sources import Source


def mistakes(entry: Entry) -> Iterator[str]:
    for example in entry.examples:
        won = _contests(example)
        if entry.id not in won:
            yield f"{entry.id}: the example matches {sorted(won) or 'nothing'} instead: {example!r}"
        elif not (causes := _causes(example)) or not (entry.table or entry.cause in causes):
            yield f"{entry.id}: the example gives {sorted(causes) or 'nothing'} instead: {example!r}"
        for winner, losers in won.items():
            for loser in sorted(losers - set(_by_id()[winner].overrides)):
                yield f"{entry.id}: {winner} overlaps {loser}, and neither overrides the other: {example!r}"
    for example in entry.counter_examples:
        if entry.cause in _causes(example):
            yield f"{entry.id}: the counter-example gives {entry.cause}: {example!r}"


def phrases_without_example(entry: Entry) -> Iterator[str]:
    texts = [
        record._replace(joint=joint).text
        for example in entry.examples
        for record in _records(example)
        for joint in (" ", "")
    ]
    for phrase in entry.phrases:
        spellings = [
            spelling
            for spelling in phrases.spellings(phrase)
            if any(phrases.required_words(spelling) <= phrases.words(text) for text in texts)
        ]
        if not any(phrases.compiled(spelling).search(text) for spelling in spellings for text in texts):
            yield f"{entry.id}: no example for the phrase {phrase!r}"


def unneeded_overrides(entries: Sequence[Entry]) -> Iterator[str]:
    """An example of either entry, or of a third, may show the need."""
    contests = [_contests(example) for entry in messages.entries() for example in entry.examples]
    for entry in entries:
        needed = {loser for won in contests for loser in won.get(entry.id, ())}
        for name in sorted(set(entry.overrides) - needed):
            why = "no example needs it" if name in _by_id() else "there is no such entry"
            yield f"{entry.id}: overrides {name}, but {why}"


@cache
def _by_id() -> dict[str, Entry]:
    return {entry.id: entry for entry in messages.entries()}


def _records(text: str) -> Iterator[Record]:
    return (record for page in paginate("example", [text]) for record in records(page))


@cache
def _contests(text: str) -> dict[str, set[str]]:
    """Each entry that wins somewhere in the text, with those that lose to it."""
    won: dict[str, set[str]] = {}
    for page in paginate("example", [text]):
        for record in records(page):
            hits = hits_in(record, page) or hits_in(record._replace(joint=""), page)
            best = winners(hits)
            for winner in best:
                won.setdefault(winner.entry.id, set()).update(
                    hit.entry.id
                    for hit in hits
                    if hit.entry is not winner.entry
                    and hit.overlaps(winner)
                    and winner.entry.id not in hit.entry.overrides
                )
    return won


def _causes(text: str) -> set[str]:
    """Those that `explain` has evidence for, which leaves out the alternatives that it only lists."""
    report = explain_sources([Source("example", lambda: io.BytesIO(text.encode()))])
    return {finding.cause.code for finding in walk(report.findings) if finding.evidence}


def main(names: Sequence[str]) -> int:
    faulty = False
    for path in [Path(name).resolve() for name in names] or messages.files():
        entries = messages.load(path)
        bare = [line for entry in entries for line in phrases_without_example(entry)]
        wrong = [*(line for entry in entries for line in mistakes(entry)), *unneeded_overrides(entries)]
        counts = f"{len(entries)} entries, {len(bare)} phrases without an example, {len(wrong)} mistakes"
        print(*bare, *wrong, f"{path}: {counts}", sep="\n")
        faulty |= bool(bare or wrong)
    return int(faulty)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
