"""What the skipping of lines in a long log must not lose."""

from itertools import product

import pytest

from coordinator.explain import matching, pages, repeats
from tests.coordinator.explain.texts import explain_text, explain_texts

NAMES = ["reading sample_" + "".join(name) for name in product("ghklmnop", repeat=3)]


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr(pages, "PAGE", 2000)
    monkeypatch.setattr(repeats, "MAX_NEW", 50)


def test_skipping_repeated_lines_loses_no_message():
    dull = "".join(f"step {number} took 3 s\n" for number in range(2000))
    (finding,) = explain_text(f"{dull}cp: No space left on device\n{dull}", "log")
    assert finding.evidence[0].line == 2001


def test_a_message_that_repeats_endlessly_hides_no_other():
    again = "".join(f"connect to 10.0.0.1:{port} failed: Connection refused\n" for port in range(1000, 1300))
    report = explain_texts({"log": f"{again}cp: No space left on device\n{again}"})
    assert {finding.cause.code for finding in report.findings} == {"net.refused", "fs.full"}
    assert any("repeated" in note for note in report.notes)


@pytest.mark.parametrize("error", ["cp: No space left on device", "\x1b[31mNo space left on device\x1b[0m"])
def test_a_message_is_found_among_lines_that_never_repeat(error):
    assert matching.lines_that_may_match([*NAMES, error]) == {error}
    (finding,) = explain_text("\n".join([*NAMES[:200], error, *NAMES[200:]]), "log")
    assert (finding.cause.code, finding.evidence[0].line) == ("fs.full", 201)


def test_a_message_keeps_its_job_where_the_lines_around_it_are_skipped():
    def job(number, error=""):
        return f"Starting a VANILLA universe job with ID: {number}.0\n" + "working\n" * 20 + error

    text = "".join(job(n, "cp: No space left on device\n" * (n == 150)) for n in range(1, 300))
    thinned = "".join(
        page.text
        for page in pages.paginate("log", [text], repeats.Repeats(matching.lines_that_may_match, (), False))
    )
    assert "ID: 100.0" not in thinned
    assert "ID: 150.0" in thinned


def test_no_record_of_a_long_listing_is_skipped():
    def record(number):
        state, node = ("FAILED", "n7") if 300 <= number < 330 else ("COMPLETED", f"n{number % 5}")
        return (
            f"JobId={number} ArrayJobId=1 ArrayTaskId={number} \n   JobState={state}\n   NodeList={node}\n\n"
        )

    findings = explain_text("".join(map(record, range(1, 600))), "jobs")
    assert [each.nodes for each in findings if each.cause.code == "node.black-hole"] == [("n7",)]
