import json
import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probes.codec import CodecError, decode, encode


class Inner(NamedTuple):
    name: str
    size: int = 0


class Outer(NamedTuple):
    items: Sequence[Inner]
    by_name: Mapping[str, float]
    maybe: Inner | None = None
    flag: bool = False


inners = st.builds(Inner, st.text(), st.integers(-(2**63), 2**63))
outers = st.builds(
    Outer,
    st.lists(inners, max_size=3).map(tuple),
    st.dictionaries(st.text(), st.floats(-1e18, 1e18), max_size=3),
    st.none() | inners,
    st.booleans(),
)
junk = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(Inner._fields), inner),
    max_leaves=4,
)


@settings(max_examples=40)
@given(outers)
def test_a_record_survives_json(record):
    assert decode(Outer, json.loads(json.dumps(encode(record)))) == record


@settings(max_examples=60)
@given(st.sampled_from(Outer._fields), junk)
def test_junk_in_a_field_is_refused_by_name_or_decodes_to_a_sound_record(field, value):
    try:
        outcome = decode(Outer, {"items": [], "by_name": {}, field: value})
    except CodecError as error:
        outcome = str(error)
    if isinstance(outcome, str):
        assert outcome.startswith(f"Outer.{field}: ")
    else:
        assert decode(Outer, json.loads(json.dumps(encode(outcome), allow_nan=False))) == outcome


@settings(max_examples=40)
@given(st.binary())
def test_any_bytes_become_valid_unicode(raw):
    assert encode(os.fsdecode(raw)).encode("utf-8") == raw.decode("utf-8", "backslashreplace").encode()


def test_unknown_keys_are_ignored_and_defaults_fill_gaps():
    assert decode(Inner, {"name": "a", "later": 1}) == Inner("a", 0)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({}, "Inner.name is missing"),
        ([], "expected an object, got list"),
        ({"name": 1}, "Inner.name: expected str"),
        ({"name": "a", "size": True}, "Inner.size: expected a number, got bool"),
        ({"name": "a", "size": 1.5}, "Inner.size: expected a number, got float"),
        ({"name": "a", "size": 10**30}, "Inner.size: expected a number"),
    ],
)
def test_a_wrong_shape_is_named(data, message):
    with pytest.raises(CodecError, match=message):
        decode(Inner, data)
