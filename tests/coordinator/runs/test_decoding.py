"""The coordinator's decoder reads what agents encode, and takes nothing that their codec would refuse."""

import json
from collections.abc import Sequence
from importlib import import_module
from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coordinator.runs import decoding
from coordinator.runs.records import Job, Run
from probes import catalog, codec
from probes.codec import CodecError
from tests.synthetic import RECORDING

RECORDED = json.loads(RECORDING.read_text())
OBSERVED = RECORDED["kinds"]["healthy"]["sightings"][0]["result"]["observations"]
SAMPLES = [(Run, RECORDED["run"])] + [
    (import_module(catalog.load(probe).__module__).Observation, seen) for probe, seen in OBSERVED.items()
]
MISSING = object()
ODD = (
    MISSING,
    None,
    True,
    0,
    1.5,
    2**63,
    10**19,
    1e300,
    float("nan"),
    "",
    "\udc80",
    [],
    [None],
    {},
    {"a": 1},
)


def outcome(decode, record, data):
    try:
        return repr(decode(record, data))  # which, unlike ==, tells 1 from 1.0 and a record from a tuple
    except CodecError:
        return None


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize(("record", "sample"), SAMPLES, ids=[record.__module__ for record, _ in SAMPLES])
def test_sound_text_becomes_the_same_record(record, sample):
    expected = repr(codec.decode(record, sample))

    assert repr(decoding.decode(record, json.dumps(sample).encode())) == expected


@settings(max_examples=300)
@given(st.sampled_from(SAMPLES), st.integers(0, 10_000), st.sampled_from(ODD))
def test_an_odd_value_is_refused_or_read_as_the_codec_reads_it(pair, position, odd):
    record, sample = pair[0], json.loads(json.dumps(pair[1]))
    every = list(places(sample))
    holder, key = every[position % len(every)]
    if odd is MISSING:
        del holder[key]
    else:
        holder[key] = odd

    ours = outcome(decoding.decode, record, json.dumps(sample).encode())

    stricter = odd in (2**63, "\udc80") or odd != odd  # beyond 64 bits, and what JSON does not allow
    assert ours == outcome(codec.decode, record, sample) or (stricter and ours is None)


def test_a_malformed_field_is_named():
    run = {**RECORDED["run"], "login": {"hostname": "login", "user": 5}}

    with pytest.raises(CodecError, match=r"str.*int.*login\.user"):
        decoding.decode(Run, json.dumps(run).encode())


def test_a_missing_field_gets_a_default_that_holds_records():
    class Later(NamedTuple):
        jobs: Sequence[Job] = (Job("first"),)

    assert decoding.decode(Later, b"{}") == Later()
    assert decoding.decode(Later, b'{"jobs": [{"name": "a"}]}').jobs[0].name == "a"


@pytest.mark.parametrize("text", [b'{"format": 1', b'{"scheduler": "\xff"}', b'{"a":' + b"[" * 100_000])
def test_text_that_is_not_json_is_named_as_such(text):
    with pytest.raises(CodecError, match="it is not JSON"):
        decoding.decode(Run, text)
