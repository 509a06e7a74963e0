"""JSON, JUnit, and where a report goes."""

import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from coordinator.cli import coordinator
from coordinator.cli.output import checked_output
from coordinator.errors import BadInput
from coordinator.render import FORMATS, View, junit
from tests.coordinator.render.command import HOSTILE, command
from tests.coordinator.render.samples import filled_with
from tests.synthetic import build, nodes


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return build(tmp_path_factory.mktemp("run"), nodes(healthy=1, ib_only=1, cut_off=1, queued=1))


@pytest.fixture
def log(tmp_path):
    (tmp_path / "job.err").write_text("OSError: AF_UNIX path too long\n")
    return tmp_path / "job.err"


def outcomes(xml):
    cases = ElementTree.fromstring(xml).iter("testcase")
    return {case.get("name"): [part.tag for part in case] for case in cases}


def test_json_has_the_documented_keys(run):
    report = json.loads(command("report", run, "--format", "json").text)

    assert set(report) >= {"format", "verdict", "findings", "nodes", "recommended", "notes", "tables"}
    assert set(report["nodes"]["n1"]["addresses"][0]) >= {"host", "port", "outcome", "seconds"}
    assert report["findings"][0]["nodes"] == ["n3"]
    assert report["findings"][1]["parent"] == report["findings"][0]["id"]


def test_that_an_agent_ran_as_root_is_said_once(tmp_path):
    def as_root(name, result):
        result["observations"]["folders"]["root"] = True
        if name == "n1":  # a pilot
            result["observations"]["inheritance"] = {"root": True}

    run = build(tmp_path, nodes(healthy=2), edit=as_root)
    report = json.loads(command("report", run, "--format", "json").text)

    assert [each["nodes"] for each in report["findings"] if each["code"] == "node.as-root"] == [["n2"]]
    assert [note.partition(":")[0] for note in report["notes"] if "as root" in note] == ["n1"]


def test_junit_has_a_test_for_each_node(run):
    done = command("report", run, "--format", "junit")
    suite = ElementTree.fromstring(done.text).find("testsuite")

    assert done.exit == 1
    assert outcomes(done.text) == {
        "verdict": ["failure"],
        "n1": [],
        "n2": ["system-out"],
        "n3": ["failure"],
        "n4": ["skipped"],
    }
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["5", "2", "0", "1"]
    assert suite.find("testcase[@name='n3']/failure").get("type") == "net.no-working-address"


def test_junit_does_not_pass_an_incomplete_run(tmp_path):
    done = command("report", build(tmp_path, nodes(healthy=1, queued=1)), "--format", "junit")

    assert (done.exit, outcomes(done.text)["verdict"]) == (3, ["error"])


def test_junit_stays_well_formed_with_hostile_text():
    root = ElementTree.fromstring(junit.render(View(filled_with(HOSTILE))))

    assert "</script><img" in root.find(".//failure").text
    assert {part.tag for part in root.iter()} == {
        "testsuites",
        "testsuite",
        "testcase",
        "failure",
        "system-out",
    }


@pytest.mark.parametrize("format_name", FORMATS)
def test_every_format_serves_explain(log, tmp_path, format_name):
    done = command("explain", log, "--format", format_name, "-o", tmp_path / "report")

    assert done == (1, "")
    assert "fs.tmpdir-too-long" in (tmp_path / "report").read_text()


@pytest.mark.parametrize("output", ["absent/report.txt", "x" * 300, "run/run.json", "run"])
def test_a_bad_output_is_refused_before_anything_runs(tmp_path, monkeypatch, output):
    monkeypatch.chdir(tmp_path)

    with pytest.raises(BadInput, match=f"cannot write {output}: "):
        command("run", "--scheduler", "local", "--dir", "run", "-o", output)

    assert not list(tmp_path.iterdir())


def test_a_report_may_go_in_the_run_folder_but_not_over_its_records(run, tmp_path):
    assert checked_output(tmp_path / "new/report.html", tmp_path / "new")
    assert checked_output(run / "report.html")
    with pytest.raises(BadInput, match="own records"):
        command("report", run, "-o", run / "results.jsonl")


def test_a_closed_pipe_or_a_full_disk_gives_no_traceback(tmp_path):
    words = [sys.executable, "-m", "coordinator", "report", build(tmp_path, nodes(healthy=1))]
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w") as pipe, open("/dev/full", "w") as disk:
        both = [
            subprocess.Popen(words, stdout=out, stderr=subprocess.PIPE, text=True) for out in (pipe, disk)
        ]
        closed, full = [(each.communicate()[1], each.returncode) for each in both]

    assert closed == ("", 0)
    assert full == ("coordinator: cannot write standard output: No space left on device\n", 2)


def test_an_ascii_terminal_still_tells_the_marks_apart(run):
    shown = CliRunner(charset="ascii").invoke(coordinator, ["report", str(run)]).stdout

    assert "\nx n3: " in shown
    assert "\n? n4: " in shown
