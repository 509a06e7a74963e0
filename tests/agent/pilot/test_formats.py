import re

import pytest

from agent.findings.causes import addresses as causes
from agent.findings.finding import ERROR, INFO, Finding
from agent.findings.report import NodeReport, Report, state_of, to_json, verdict_of
from agent.pilot import arguments
from agent.pilot.formats import FORMATS

DROPPED = Finding(causes.NET_DROPPED, ERROR, 'it\'s "$(id)" `id` <a>&\\|\n\x1b[2J é' * 50)
NONE_WORKS = Finding(causes.NET_NO_WORKING_ADDRESS, ERROR, "none works", children=(DROPPED,))
ONE_DEAD = DROPPED._replace(severity=INFO)


def shown(name, finding, fail_on):
    report = Report(verdict_of([finding]), [finding], {"n1": NodeReport(state_of([finding]))})
    return FORMATS[name](to_json(report), fail_on)


@pytest.mark.parametrize(
    ("finding", "fail_on", "statuses", "word"),
    [
        (NONE_WORKS, None, {"text": 1, "json": 1, "health": 0, "nagios": 2}, "WARNING"),
        (NONE_WORKS, set(), {"text": 0, "json": 0, "health": 0, "nagios": 1}, "WARNING"),
        (NONE_WORKS, {"fs.full"}, {"text": 0, "json": 0, "health": 0, "nagios": 1}, "WARNING"),
        (NONE_WORKS, {"net.dropped"}, {"text": 1, "json": 1, "health": 1, "nagios": 2}, "ERROR"),
        (ONE_DEAD, {"net.dropped"}, {"text": 0, "json": 0, "health": 0, "nagios": 0}, "OK"),
    ],
)
def test_only_a_named_fault_fails_a_hook(finding, fail_on, statuses, word):
    assert {name: shown(name, finding, fail_on)[1] for name in arguments.FORMATS} == {
        **statuses,
        "classad": 0,
    }
    assert shown("health", finding, fail_on)[0].split()[0] == word
    assert ("DialbackHealthy = false" in shown("classad", finding, fail_on)[0]) == (word == "ERROR")


def test_text_stays_text():
    for name in ("health", "nagios"):
        line, _ = shown(name, NONE_WORKS, {"net.dropped"})
        assert len(line) < 1024
        assert not re.search(r"""[^ -~]|['"`$\\<>&|]""", line)
    assert "\x1b" not in shown("text", NONE_WORKS, None)[0]
    *attributes, end = shown("classad", NONE_WORKS, None)[0].split("\n")
    assert all(re.fullmatch(r'Dialback\w+ = (\w+|"[^"\\]*")', line) for line in attributes)
    assert end == "- update:true"
