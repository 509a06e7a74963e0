"""Silences that the lab cannot stage, from recorded or written job states."""

from pathlib import Path

import pytest

from coordinator.diagnosis.reporting import report_of
from coordinator.diagnosis.survey import Survey
from coordinator.runs import events
from coordinator.runs.contents import Contents
from coordinator.runs.history import History
from coordinator.runs.records import Job, Login, Node, Run
from coordinator.schedulers.condor.userlog import UserLog
from probes.plan import Plan

NO_SLOT = {"analysis": "[0] 3 true\n[1] 0 TARGET.Memory >= RequestMemory"}


def recorded_hold():
    log = UserLog(Path(__file__).with_name("fixtures") / "condor-memory-hold.log")
    log.catch_up()
    return log.states["32.0"].facts


@pytest.mark.parametrize(
    ("scheduler", "node", "phase", "facts", "code", "state"),
    [
        ("condor", {}, "held", recorded_hold(), "job.killed", "failed"),
        ("condor", {}, "held", {"hold_code": "1", "evictions": "1"}, "run.no-result", "untested"),
        ("condor", {"state": "absent", "pilot": True}, "queued", {}, "sched.busy", "untested"),
        ("condor", {"state": "absent", "words": "slots"}, "queued", {}, "sched.node-absent", "failed"),
        ("condor", {}, "queued", {"starts": "1", "evictions": "1"}, "sched.busy", "untested"),
        ("condor", {}, "queued", NO_SLOT, "sched.never-matches", "failed"),
        ("condor", {"loaded": True}, "queued", NO_SLOT, "sched.busy", "untested"),
        ("slurm", {}, "ended", {"state": "OUT_OF_MEMORY"}, "job.killed", "failed"),
        ("slurm", {}, "ended", {"state": "TIMEOUT"}, "job.killed", "failed"),
        ("slurm", {}, "ended", {"state": "PREEMPTED"}, "run.no-result", "untested"),
        ("slurm", {}, "queued", {"reason": "QOSMaxJobsPerUserLimit"}, "sched.busy", "untested"),
        ("slurm", {}, "queued", {"reason": "QOSMinNode"}, "sched.never-matches", "failed"),
        ("pbs", {}, "ended", {}, "run.no-result", "untested"),
    ],
)
def test_the_verdict_on_a_silent_job(scheduler, node, phase, facts, code, state):
    nodes = [Node("n1", "n1", **{"state": "free", **node})]
    plan = Plan("run", (), (), "", (), 10.0, 30.0)
    run = Run(1, 0.0, 1e12, scheduler, Login("login", "alice"), plan, nodes, [Job("job", ["n1"])], 300)
    history = History(run)
    history.apply(events.Began(0.0, 600.0))
    history.apply(events.Submitted(1.0, {"job": "7"}))
    history.apply(events.JobSeen(2.0, "job", phase, "", facts))
    history.apply(events.Finished(3.0, "deadline"))

    report = report_of(Survey(Contents(run, history, [], [], [])))

    assert ([finding.cause.code for finding in report.findings], report.nodes["n1"].state) == ([code], state)
