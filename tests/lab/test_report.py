"""The report helper must refuse an ambiguous question, or a test could pass on the wrong finding."""

import json
from subprocess import CompletedProcess

import pytest

from tests.lab import Report


@pytest.fixture
def report():
    dials = [
        {"host": "10.1.0.1", "port": port, "outcome": how} for port, how in [(1, "ok"), (2, "net.dropped")]
    ]
    findings = [
        {"code": "net.dropped", "severity": "error", "nodes": ["n1"]},
        {"code": "net.dropped", "severity": "info", "nodes": ["n2"]},
        {"code": "net.nat", "severity": "info", "nodes": ["n1"]},
    ]
    printed = {"verdict": "failed", "nodes": {"n1": {"addresses": dials}}, "findings": findings}
    return Report(CompletedProcess([], 1, json.dumps(printed), ""))


def test_a_finding_must_be_the_only_one(report):
    assert report.finding("net.dropped", node="n2")["severity"] == "info"
    assert report.codes("info", node="n1") == {"net.nat"}
    for code in ("net.dropped", "net.refused"):
        with pytest.raises(AssertionError, match=r"net\.nat"):
            report.finding(code)


def test_an_outcome_must_be_the_only_one(report):
    assert report.outcome("n1", "10.1.0.1", port=2) == "net.dropped"
    with pytest.raises(AssertionError, match="expected one outcome"):
        report.outcome("n1", "10.1.0.1")
