import random

from hypothesis import given, settings
from hypothesis import strategies as st

from agent.framing import LARGEST_RESULT, frame, unframe

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


def long_result(identifier):
    return {"id": identifier, "log": random.Random(identifier).randbytes(2000).hex()}


@settings(max_examples=15)
@given(values, st.text().filter(lambda text: "@" not in text), st.randoms())
def test_results_survive_noise_labels_and_each_other(value, noise, shuffler):
    results = [{"id": "a", "value": value}, long_result("b"), long_result("c")]
    lines = [f"n1: {line}" for result in results for line in frame(result)] + [noise]
    shuffler.shuffle(lines)

    framed = unframe("\r\n".join(lines))

    assert sorted(framed.results, key=lambda result: result["id"]) == results
    assert framed.cut == 0


@settings(max_examples=40)
@given(st.data())
def test_a_cut_result_is_known_to_be_cut(data):
    text = "\n".join(frame(long_result("a"))).rstrip("=")
    framed = unframe(text[: data.draw(st.integers(30, len(text) - 1))])
    assert (framed.results, framed.cut) == ([], 1)


def test_a_result_that_inflates_past_the_limit_is_refused():
    framed = unframe("\n".join(frame({"id": "a", "log": " " * LARGEST_RESULT})))
    assert (framed.results, framed.cut) == ([], 1)


def test_notes_are_told_from_other_lines():
    framed = unframe("Welcome\n\n0: @dialback-note exit 137\n")
    assert (framed.notes, framed.other) == ([("exit", "137")], ["Welcome"])
