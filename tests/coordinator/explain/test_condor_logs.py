"""User logs and analyses that the lab's HTCondor does not write, in the formats of its newer source."""

import pytest

from coordinator.schedulers.condor.analysis import parse
from coordinator.schedulers.condor.userlog import UserLog
from tests.coordinator.explain.test_cases import tree
from tests.coordinator.explain.texts import explain_texts


def event(kind, text):
    return f"{kind:03} (007.000.000) 2026-05-01 10:00:00 {text}\n...\n"


STARTED = event(1, "Job executing on host: <192.0.2.7:9618?alias=n2>")
RAN = STARTED + event(6, "Image size of job updated: 45")
REQUEUED = (
    "Job was evicted.\n\t(0) Job terminated and was requeued\n\t(1) Normal termination (return value 3)"
)


def evicted(code):
    return event(4, f"Job was evicted. Code {code} Subcode 0\n\t(0) CPU times")


@pytest.mark.parametrize(
    ("log", "verdict", "expected"),
    [
        ((STARTED + evicted(1019)) * 7, "failed", "sched.preempted(sched.start-failed)"),
        (RAN + evicted(1019), "incomplete", "sched.preempted"),
        (RAN + evicted(1019) + RAN, "incomplete", ""),
        ((RAN + evicted(1025)) * 7, "incomplete", ""),  # it saves checkpoints
        ((STARTED + evicted(1007)) * 3, "failed", "sched.start-failed"),
        ((STARTED + event(4, "Job was evicted.")) * 3, "failed", "sched.start-failed"),
        ((RAN + event(4, REQUEUED)) * 3, "failed", "job.exited-early"),
    ],
)
def test_only_a_job_that_lost_its_slot_was_preempted(log, verdict, expected):
    report = explain_texts({"log": log})

    assert (report.verdict, tree(report.findings)) == (verdict, expected)


def test_a_sites_own_hold_reason_is_quoted_with_the_release():
    held = event(12, "Job was held.\n\tNo jobs on Fridays\n\tCode 26 Subcode 9")

    (finding,) = explain_texts({"log": held}).findings

    assert (finding.cause.code, finding.children[0].cause.code) == ("sched.held", "sched.start-failed")
    assert [item.text for item in finding.evidence] == ["No jobs on Fridays"]
    assert finding.advice.endswith("\ncondor_release 7.0")


def test_a_job_fetches_its_input_until_it_loses_its_slot(tmp_path):
    path, log = tmp_path / "log", UserLog(tmp_path / "log")
    fetching = event(40, "Started transferring input files")
    seen = []
    for text in (fetching, fetching + event(7, "Shadow exception!\n\tlost")):
        path.write_text(text)
        log.catch_up()
        seen.append((log.states["7.0"].phase, log.states["7.0"].facts["fetching"]))

    assert seen == [("running", "true"), ("queued", "")]


def test_the_analysers_step_numbers_are_written_out():
    lines = ["[0] 0 TARGET.HasTape", "[1] 0 [0] || TARGET.Disks[0] > 2"]

    assert parse(lines).steps[-1].clause == "(TARGET.HasTape) || TARGET.Disks[0] > 2"
