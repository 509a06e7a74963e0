"""Whole runs against replayed PBS and Torque output. The generated script really runs, over loopback."""

import json
from pathlib import Path

import pytest

from tests.lab import Report
from tests.support import QUICK, coordinator, evidence_of

STAND_IN = Path(__file__).with_name("replayed_pbs.py")


@pytest.fixture
def run(tmp_path):
    def against(*options, **scenario):
        commands = tmp_path / "pbs"
        commands.mkdir()
        (commands / "scenario.json").write_text(json.dumps(scenario))
        for name in ("qsub", "qstat", "qdel", "qselect", "pbsnodes"):
            (commands / name).symlink_to(STAND_IN)
        words = ("run", "--address", "127.0.0.1", "--format", "json", *QUICK, *options)
        return Report(coordinator(*words, cwd=tmp_path, path=commands)), (commands / "calls").read_text()

    return against


def test_openpbs_accounts_for_every_node(run):
    nodes = {
        "good": {},
        "full": {"job_state": "Q", "comment": "Not Running: Insufficient amount of resource: host"},
        "small": {"job_state": "Q", "comment": "Can Never Run: Insufficient amount of resource: ncpus"},
        "nouser": {"job_state": "H", "Exit_status": -10, "run_count": 21},
        "nohome": {"Exit_status": -2, "Stageout_status": 0},
        "noscp": {"Exit_status": 0, "Stageout_status": 0},
        "slow": {"Exit_status": -29},
    }

    report, calls = run("--nodes", "all", "--timeout", "2", flavour="openpbs", history=True, nodes=nodes)

    causes = {name: report.codes(node=name) for name in report.nodes}
    assert causes == {
        "good": set(),
        "full": {"sched.busy"},
        "small": {"sched.never-matches"},
        "nouser": {"node.user-unknown"},
        "nohome": {"node.user-unknown"},
        "noscp": {"transfer.stageout-failed"},
        "slow": {"job.killed"},
        "pbn2": {"sched.node-offline"},
        "pbn3": {"sched.node-offline"},
    }, report
    assert 'bad NIC, "ticket 42"' in evidence_of(report.finding("sched.node-offline"))
    assert "-l select=1:ncpus=1:host=good" in calls
    assert "json" not in calls
    assert sum(line.count(".pbhead") for line in calls.splitlines() if line.startswith("qdel")) == 3


def test_torque_has_its_own_requests_and_exit_statuses(run):
    nodes = {"good": {}, "hungry": {"exit_status": -10}, "slow": {"exit_status": -11}}

    report, calls = run("--nodes", "good,hungry,slow", "--timeout", "2", flavour="torque", nodes=nodes)

    assert report.states == {"good": "ok", "hungry": "failed", "slow": "failed"}, report
    assert report.finding("job.killed", node="hungry")["subject"] == "memory"
    assert report.finding("job.killed", node="slow")["subject"] == "walltime"
    assert "-l nodes=good" in calls


def test_no_history_and_a_command_that_hangs(run):
    report, calls = run(
        "--nodes", "good", "--command-timeout", "2", flavour="openpbs", hang=1, nodes={"good": {}}
    )

    assert (report.verdict, report.nodes["good"]["state"]) == ("ok", "ok"), report
    assert calls.count("qsub") == 1
