"""Run folders that earlier releases wrote open, whole. Each format keeps one here for good: never edit it."""

import json
from pathlib import Path

from agent.findings.finding import walk
from coordinator.diagnosis.reporting import report_of
from coordinator.diagnosis.survey import Survey
from coordinator.render import FORMATS, View, write
from coordinator.runs.contents import read_contents
from coordinator.runs.events import BY_NAME
from coordinator.runs.folder import RunFolder

FORMAT_1 = Path(__file__).with_name("format-1")


def test_format_1(tmp_path):
    """n1 is healthy, n2 firewalled, n3 on the second network alone, n4 without Python, n5 unknown."""
    survey = Survey(read_contents(RunFolder(FORMAT_1)))

    report = report_of(survey)

    states = {name: node.state for name, node in report.nodes.items()}
    assert states == {"n1": "ok", "n2": "failed", "n3": "warning", "n4": "failed", "n5": "failed"}
    assert {(f.cause.code, *f.nodes) for f in report.findings if f.severity != "info"} == {
        ("net.no-working-address", "n2"),
        ("dns.mismatch", "n3"),
        ("node.no-python", "n4"),
        ("sched.node-absent", "n5"),
    }
    assert [(group.address, sorted(group.nodes)) for group in report.recommended] == [
        ("10.2.0.1", ["n1", "n3"])
    ]
    assert not [finding for finding in walk(report.findings) if finding.untested]
    assert (survey.history.torn_lines, report.nodes["n2"].via) == (0, ("output",))
    for name in FORMATS:
        write(View(report, survey), name, tmp_path / name)
        assert "net.no-working-address" in (tmp_path / name).read_text()


def test_every_kind_of_event_in_format_1_is_still_known():
    written = {json.loads(line)["event"] for line in (FORMAT_1 / "events.jsonl").read_text().splitlines()}

    assert written <= set(BY_NAME)
