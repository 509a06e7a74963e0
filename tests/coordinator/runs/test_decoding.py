"""The quick way from text to records must never disagree with the codec."""

import json
from importlib import import_module

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coordinator.runs import decoding
from coordinator.runs.records import Run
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
    except CodecError as error:
        return str(error)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize(("record", "sample"), SAMPLES, ids=[record.__module__ for record, _ in SAMPLES])
def test_sound_text_becomes_the_same_record_without_the_codec(record, sample, monkeypatch):
    expected = repr(codec.decode(record, sample))
    monkeypatch.delattr(codec, "decode")

    assert repr(decoding.decode(record, json.dumps(sample).encode())) == expected


@settings(max_examples=300)
@given(st.sampled_from(SAMPLES), st.integers(0, 10_000), st.sampled_from(ODD))
def test_any_odd_value_gets_the_codec_s_own_answer(pair, position, odd):
    record, sample = pair[0], json.loads(json.dumps(pair[1]))
    every = list(places(sample))
    holder, key = every[position % len(every)]
    if odd is MISSING:
        del holder[key]
    else:
        holder[key] = odd

    assert outcome(decoding.decode, record, json.dumps(sample).encode()) == outcome(
        codec.decode, record, sample
    )


@pytest.mark.parametrize("text", [b'{"format": 1', b'{"format": "\xff"}', b"[" * 100_000])
def test_text_that_is_not_json_is_named_as_such(text):
    with pytest.raises(CodecError, match="it is not JSON"):
        decoding.decode(Run, text)
