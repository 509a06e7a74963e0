"""Silences that the lab cannot stage, from recorded or written job states."""

from pathlib import Path

import pytest

from coordinator.diagnosis.no_result import is_hopeless
from coordinator.diagnosis.reporting import report_of
from coordinator.diagnosis.survey import Survey
from coordinator.runs import events
from coordinator.runs.contents import Contents
from coordinator.runs.history import History
from coordinator.runs.records import Job, Login, Node, Run
from coordinator.schedulers.condor.userlog import UserLog
from probes.plan import Plan

BAD_UID = "Not Running - PBS Error: Bad UID for job execution MSG=connection to mom timed out"
NO_NODES = "Not Running: Not enough of the right type of nodes are available"
NO_SLOT = {"analysis": "[0] 3 true\n[1] 0 TARGET.Memory >= RequestMemory"}


def recorded_hold():
    log = UserLog(Path(__file__).with_name("fixtures") / "condor-memory-hold.log")
    log.catch_up()
    return log.states["32.0"].facts


def one_job(scheduler, phase, facts, **node):
    nodes = [Node("n1", "n1", **{"state": "free", **node})]
    plan = Plan("run", (), (), "", (), 10.0, 30.0)
    run = Run(1, 0.0, 1e12, scheduler, Login("login", "alice"), plan, nodes, [Job("job", ["n1"])], 300)
    history = History(run)
    history.apply(events.Began(0.0, 600.0))
    history.apply(events.Submitted(1.0, {"job": "7"}))
    history.apply(events.JobSeen(2.0, "job", phase, "", facts))
    return run, history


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
        ("slurm", {}, "ended", {"state": "PREEMPTED"}, "sched.preempted", "untested"),
        ("slurm", {}, "queued", {"reason": "QOSMaxJobsPerUserLimit"}, "sched.busy", "untested"),
        ("slurm", {}, "queued", {"reason": "QOSMinNode"}, "sched.never-matches", "untested"),
        ("torque", {}, "queued", {"comment": BAD_UID}, "node.user-unknown", "failed"),
        ("torque", {}, "queued", {"comment": NO_NODES}, "sched.busy", "untested"),
        ("pbs", {}, "ended", {}, "run.no-result", "untested"),
    ],
)
def test_the_verdict_on_a_silent_job(scheduler, node, phase, facts, code, state):
    run, history = one_job(scheduler, phase, facts, **node)
    history.apply(events.Finished(3.0, "deadline"))

    report = report_of(Survey(Contents(run, history, [], [], [])))

    assert ([finding.cause.code for finding in report.findings], report.nodes["n1"].state) == ([code], state)


@pytest.mark.parametrize(
    ("phase", "facts", "hopeless"),
    [
        ("running", {"run_count": "5"}, False),
        ("queued", {"run_count": "1", "exit_status": "-3"}, False),
        ("queued", {"run_count": "5", "exit_status": "-10"}, True),
        ("held", {"run_count": "21"}, True),
    ],
)
def test_a_pbs_job_that_keeps_failing_to_start_is_kept_until_it_shows_why(phase, facts, hopeless):
    run, history = one_job("pbs", phase, facts)

    assert is_hopeless(run, history, history.jobs["job"]) == hopeless


def test_at_the_deadline_the_false_starts_alone_are_the_cause():
    run, history = one_job("pbs", "running", {"run_count": "5"})
    history.apply(events.Removed(3.0, ["job"]))

    report = report_of(Survey(Contents(run, history, [], [], [])))

    assert [finding.cause.code for finding in report.findings] == ["sched.start-failed"]
