"""What was checked, and the remedy, in every format."""

import json
from xml.etree import ElementTree

import pytest

from agent.findings.report import Remedy
from coordinator.render import View, text
from coordinator.schedulers.job_spec import EXPORT
from probes.catalog import PROBES
from probes.job.environment import canary_name
from tests.coordinator.render.command import command
from tests.coordinator.render.samples import filled_with
from tests.synthetic import build, nodes

SECRET = "cannot connect to secret-host"


def varied(name, result):
    seen = result["observations"]
    if name == "n1":
        seen["hello"]["clock_offset"] -= 3600
    if name == "n2":
        seen["mtu"] = {"skipped": SECRET}
        del seen["mounts"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return build(tmp_path_factory.mktemp("run"), nodes(healthy=3, cut_off=1, no_python=1), edit=varied)


def checks(run, *options):
    return json.loads(command("report", run, "--format", "json", *options).text)["checked"]


def outcomes(run, probe, *options):
    return {
        (each["state"], each["reason"]): each["nodes"]
        for each in checks(run, *options)
        if each["probe"] == probe
    }


def test_every_probe_has_one_state_on_every_node(run):
    pairs = [(each["probe"], node) for each in checks(run) for node in each["nodes"]]

    assert sorted(pairs) == sorted((probe, f"n{number}") for probe in PROBES for number in range(1, 6))


def test_a_probe_fails_where_its_own_rules_find_a_fault(run):
    assert outcomes(run, "hello") == {
        ("failed", None): ["n1"],
        ("passed", None): ["n2", "n3"],
        ("skipped", "no address works"): ["n4"],
        ("skipped", "no result came"): ["n5"],
    }
    assert outcomes(run, "addresses")["failed", None] == ["n4"]
    assert outcomes(run, "proxy")["passed", None] == ["n1", "n2", "n3", "n4"]


def test_a_probe_that_checked_nothing_has_not_passed(run):
    assert outcomes(run, "mtu")["skipped", SECRET] == ["n2"]
    assert outcomes(run, "mounts")[
        "skipped", "the mounts probe sent nothing, so its checks are untested"
    ] == ["n2"]


def test_a_probe_that_was_not_planned_names_an_option_that_exists_here(run):
    options = {each["probe"]: each["option"] for each in checks(run) if each["option"]}

    assert "transfer" not in options  # a launcher has none
    assert {probe: options[probe] for probe in ("targets", "ports", "idle", "vm")} == {
        "targets": "--target HOST:PORT",
        "ports": "--port-range LO-HI",
        "idle": "--idle-hold TIME",
        "vm": "--probes default,vm",
    }


@pytest.mark.parametrize("format_name", ["text", "json", "html", "junit"])
def test_every_format_says_why_and_redaction_keeps_only_fixed_reasons(run, format_name):
    plain, redacted = (
        " ".join(command("report", run, "--format", format_name, *more).text.split())
        for more in ([], ["--redact"])
    )

    assert SECRET in plain
    assert "secret-host" not in redacted
    for words in ("no address works", "--idle-hold TIME"):
        assert words in plain
        assert words in redacted


def test_junit_has_the_remedy_and_no_more_tests_than_nodes(run):
    suite = ElementTree.fromstring(command("report", run, "--format", "junit").text)[0]

    assert suite.get("tests") == "6"
    assert "address: 10.1.0.1" in suite.findtext("system-out")
    assert "failed: hello on n1" in suite.findtext("system-out")


def test_a_healthy_report_leaves_out_what_nobody_asked_about(tmp_path):
    def spoil(name, result):
        result["observations"]["environment"]["spoiled"] = {canary_name(EXPORT, "comma"): "a"}

    run = build(tmp_path / "run", nodes(healthy=3), edit=spoil)
    usual, full = command("report", run).text, command("report", run, "--full").text

    assert "comma" not in usual
    assert "changes these kinds of value: comma" in " ".join(full.split())
    assert "ProcD" not in full


def test_the_remedy_is_shown_once_and_its_lines_can_be_pasted():
    line = "export no_proxy=" + ",".join(["10.1.0.1"] * 20)
    request = "Please " + "allow this " * 20 + "soon."
    report = filled_with("n1")._replace(remedy=Remedy("n1", (5, 9), "ib0", ("n7", "n8"), line, request))

    lines = text.render(View(report)).splitlines()

    assert lines.index("Remedy:") > max(at for at, each in enumerate(lines) if "Fix:" in each)
    assert {line, "n[7-8]", f"    {request}", "  ports      5-9"} <= set(lines)
    assert not any("Works from" in each for each in lines)
