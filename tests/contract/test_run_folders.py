"""Run folders that a release wrote open, whole; and those that it generated can still be submitted."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from coordinator.runs.contents import read_contents
from coordinator.runs.events import BY_NAME
from coordinator.runs.folder import RunFolder
from probes.codec import encode
from tests import support
from tests.contract.support import DIFF, REPORT, RUNS, generated, printed

REPLAYED_PBS = Path(__file__).parents[1] / "coordinator/schedulers/replayed_pbs.py"

# By node: whether a result came, and codes that must be among its findings, as causes or as symptoms.
# A verdict may be corrected, so only n1's is pinned: it is healthy in every run.
STAGED = {
    "condor": {"n2": (True, "dns.mismatch", "net.dropped")},  # eth0 is firewalled
    "condor-five-nodes": {
        "n2": (True, "net.no-working-address"),  # firewalled
        "n3": (True, "dns.mismatch"),  # on the second network alone
        "n4": (False, "node.no-python"),
        "n5": (False, "sched.node-absent"),
    },
    "slurm": {"n2": (True, "net.no-working-address", "net.dropped"), "n3": (False, "sched.node-offline")},
    "openpbs": {"n2": (True, "net.no-working-address", "net.dropped")},
    "pbs": {"n2": (False, "node.user-unknown"), "pbn2": (False, "sched.node-offline")},
    "torque": {"n2": (False, "job.killed"), "pbn2": (False, "sched.node-offline")},
    "pilots": {"n2": (True, "net.no-working-address", "net.prohibited")},
}
EVENTS = {
    "Began": "time deadline",
    "Submitting": "time jobs",
    "Submitted": "time ids",
    "Refused": "time jobs words",
    "Limited": "time window words",
    "Unplaced": "time jobs words",
    "RoutesRefused": "time routes words",
    "FileReturned": "time file size checksum",
    "Outage": "time words",
    "JobSeen": "time job phase host facts",
    "NodesSeen": "time nodes",
    "OutputRead": "time file size cut notes other",
    "Removed": "time jobs",
    "Crowded": "time since",
    "Finished": "time reason left_behind",
}


def lost(stored, read, where=""):
    """What a file holds and its records do not. Decoding ignores unknown keys, such as a renamed field's."""
    if isinstance(stored, dict):
        return [m for key, item in stored.items() for m in lost(item, read.get(key, ...), f"{where}.{key}")]
    if isinstance(stored, list) and isinstance(read, list) and len(stored) == len(read):
        return [m for pair in zip(stored, read, strict=True) for m in lost(*pair, where)]
    return [] if stored == read else [where]


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("name", STAGED)
def test_every_node_and_fault_is_reported(coordinator, name):
    report = printed(coordinator("report", RUNS / name, "--format", "json"), REPORT)

    assert set(report["nodes"]) == {"n1", *STAGED[name]}
    assert report["nodes"]["n1"]["state"] == "ok"
    for node, (has_result, *codes) in STAGED[name].items():
        assert bool(report["nodes"][node]["via"]) == bool(report["nodes"][node]["addresses"]) == has_result
        assert set(codes) <= {finding["code"] for finding in report["findings"] if node in finding["nodes"]}
    assert "probe.failed" not in {finding["code"] for finding in report["findings"]}


@pytest.mark.parametrize("name", STAGED)
def test_every_stored_field_is_read(name):
    contents = read_contents(RunFolder(RUNS / name))

    assert contents.history.torn_lines == 0
    assert lost(json.loads((RUNS / name / "run.json").read_text()), encode(contents.run)) == []
    assert lost(lines_of(RUNS / name / "owners/1/owner.json"), encode(contents.owners)) == []
    results = {arrival.result.id: arrival.result for arrival in contents.arrivals}
    for line in lines_of(RUNS / name / "results.jsonl"):
        result = results[line["id"]]
        assert lost(line["result"] or {}, encode(result)) == []
        undecoded = {probe for probe, seen in result.observations.items() if isinstance(seen, dict)}
        assert undecoded <= {"inheritance", "service"}  # a pilot's own, which its rules decode


@pytest.mark.parametrize("name", EVENTS)
def test_every_event_keeps_its_fields_and_needs_no_more(name):
    kind, released = BY_NAME[name], set(EVENTS[name].split())

    assert set(kind._fields) - set(kind._field_defaults) <= released <= set(kind._fields)


@pytest.mark.parametrize("name", STAGED)
def test_every_format_diff_and_status(coordinator, name):
    folder, code = RUNS / name, STAGED[name]["n2"][1]

    shown = {
        kind: coordinator("report", folder, "--full", "--format", kind) for kind in ("text", "html", "junit")
    }
    redacted = coordinator("report", folder, "--redact", "--format", "json")
    diff = coordinator("diff", folder, folder, "--format", "json")

    assert [kind for kind, done in shown.items() if code not in done.stdout] == []
    assert {done.returncode for done in shown.values()} == {redacted.returncode}
    suite = next(ElementTree.fromstring(shown["junit"].stdout).iter("testsuite"))
    assert suite.get("name") == "dialback"
    assert {case.get("name") for case in suite.iter("testcase")} >= {"verdict", "n1", *STAGED[name]}
    assert len(printed(redacted, REPORT)["nodes"]) == 1 + len(STAGED[name])
    assert (diff.returncode, printed(diff, DIFF)["regression"]) == (0, False)
    assert coordinator("status", folder).returncode == 0


def test_a_generated_pbs_run_is_submitted_with_its_directives(tmp_path):
    commands = tmp_path / "pbs"
    commands.mkdir()
    (commands / "scenario.json").write_text(json.dumps({"flavour": "openpbs", "nodes": {"n1": {}}}))
    for name in ("qsub", "qstat", "qdel", "qselect", "pbsnodes"):
        (commands / name).symlink_to(REPLAYED_PBS)
    folder = generated("pbs", tmp_path / "run")

    done = support.coordinator("resume", folder, "--format", "json", cwd=tmp_path, path=commands)

    node = printed(done, REPORT)["nodes"]["n1"]
    assert (node["addresses"][0]["outcome"], "network" in node["via"]) == ("ok", True), done
    assert "host=n1" in (commands / "calls").read_text()


def resume_in(login, name, tmp_path):
    shutil.copytree(generated(name, tmp_path / "run", in_lab=True), login.path("run"))
    login.root("chown", "-R", "alice:", "/home/alice/run")
    login.path("run/private/job.sh").chmod(0o700)
    return login.report("resume", "run", "--yes")


def test_a_generated_slurm_run_is_submitted(slurm, tmp_path):
    report = resume_in(slurm.login, "slurm", tmp_path)

    assert report.states == {"n1": "ok", "n2": "ok"}, report
    assert "network" in report.nodes["n1"]["via"]


def test_a_generated_condor_run_is_submitted(condor, tmp_path):
    report = resume_in(condor.login, "condor", tmp_path)

    assert report.states == {"n1": "ok"}, report
    assert "network" in report.nodes["n1"]["via"]
