"""Every entry of the message catalogue, against its own examples."""

import re
from collections import Counter
from graphlib import TopologicalSorter

import pytest

from coordinator.explain import messages, phrases
from coordinator.explain.clues import fill
from coordinator.explain.matching import hits_in, winners
from coordinator.explain.pages import paginate
from coordinator.explain.records import records
from scripts.check_messages import mistakes, phrases_without_example, unneeded_overrides

EVERY_FILE = pytest.mark.parametrize(
    "path", messages.files(), ids=lambda path: "/".join(path.parts[-3:]).replace("/messages", "")
)
ENTRY = """[[message]]
id = 'disk-full'
program = 'cp'
cause = 'fs.full'
certainty = 'likely'
summary = 'the disk is full'
phrases = ['no space left']
"""


@EVERY_FILE
def test_examples_give_their_cause_and_overlaps_are_declared(path):
    assert [mistake for entry in messages.load(path) for mistake in mistakes(entry)] == []


@EVERY_FILE
def test_every_phrase_has_an_example(path):
    assert [line for entry in messages.load(path) for line in phrases_without_example(entry)] == []


def test_every_override_is_needed_by_an_example():
    assert list(unneeded_overrides(messages.entries())) == []


def test_ids_are_unique_and_overrides_form_no_cycle():
    entries = messages.entries()
    assert [name for name, uses in Counter(entry.id for entry in entries).items() if uses > 1] == []
    TopologicalSorter({entry.id: entry.overrides for entry in entries}).prepare()


def test_every_spelling_has_a_word_and_fills_the_summary_and_fix():
    for entry in messages.entries():
        for spelling in (each for phrase in entry.phrases for each in phrases.spellings(phrase)):
            assert phrases.required_words(spelling), entry.id
            fields = dict.fromkeys(re.findall(r"\{[#*]?(\w+)\}", spelling), "x")
            assert "{" not in fill(f"{entry.summary} {entry.fix}", fields), entry.id


def test_the_order_of_hits_does_not_change_the_winners():
    examples = (example for entry in messages.entries() for example in entry.examples)
    for page in paginate("examples", ["\n\n".join(examples)]):
        for record in records(page):
            hits = hits_in(record, page)
            assert winners(hits[::-1]) == winners(hits)[::-1]


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("summary", "sumary", "unknown field `sumary`"),
        ("fs.full", "fs.ful", "unknown cause 'fs.ful'"),
        ("likely", "sure", "Invalid enum value 'sure'"),
        ("'cp'", "'cp'\nalternatives = ['fs.hung']", "can only be 'possible'"),
    ],
)
def test_a_faulty_entry_is_refused_with_its_file(tmp_path, old, new, complaint):
    path = tmp_path / "faulty.toml"
    path.write_text(ENTRY.replace(old, new))
    with pytest.raises(ValueError, match=f"faulty.toml: .*{complaint}"):
        messages.load(path)
