"""Silences on HTCondor that need other versions, slots or disks than the lab's, from written states."""

import pytest

from coordinator.diagnosis.reporting import report_of
from coordinator.diagnosis.survey import Survey
from coordinator.runs import events
from coordinator.runs.contents import Contents
from coordinator.schedulers.condor.ads import Ad
from coordinator.schedulers.condor.matching import compare
from tests.coordinator.schedulers.test_silence import one_job

FULL = "writing to file /x/y: (errno 28) No space left on device"
EXCESS = {"excess": "RequestGPUs is 1, and the largest slot has 0 in all"}


def held(code, reason):
    return {"hold_code": str(code), "hold": reason}


@pytest.mark.parametrize(
    ("node", "phase", "facts", "code"),
    [
        ({}, "held", held(13, f"Error from slot1@n1: STARTER at 10.2.0.11 failed {FULL}"), "fs.full"),
        ({}, "held", held(7, "Failed to open '_condor_stdout': Disk quota exceeded (errno 122)"), "fs.full"),
        ({}, "queued", {"shadow_exceptions": "1", "error": f"Error from slot1@n1: {FULL}"}, "fs.full"),
        ({}, "held", held(12, f"failure at access point login: {FULL}"), "transfer.stageout-failed"),
        ({}, "held", held(13, "reading from file /x: (errno 13) Permission denied"), "sched.start-failed"),
        ({"state": "busy", "loaded": True}, "queued", EXCESS, "sched.never-matches"),
        ({"state": "busy", "loaded": True}, "queued", {"unmet": "no tape"}, "sched.never-matches"),
        ({}, "queued", {"for_now": "its START policy wants an idle keyboard"}, "sched.busy"),
        ({}, "running", {"running_for": "160"}, "sched.start-failed"),
        ({}, "running", {"running_for": "160", "fetching": "true"}, "run.no-result"),
        ({"state": "offline"}, "queued", EXCESS, "sched.node-offline"),
        ({"loaded": True}, "queued", {"analysis": "[1] 0 TARGET.fpga >= Requestfpga"}, "sched.busy"),
        ({}, "queued", {"analysis": "[1] 0 A\n0 are rejected by your job's requirements"}, "sched.busy"),
    ],
)
def test_the_cause_of_a_silent_job(node, phase, facts, code):
    run, history = one_job("condor", phase, facts, **node)
    history.apply(events.Finished(3.0, "deadline"))

    report = report_of(Survey(Contents(run, history, [], [], [])))

    assert [finding.cause.code for finding in report.findings] == [code]


def test_a_jobs_age_is_the_schedds_and_not_that_of_the_runs_last_event():
    run, history = one_job("condor", "running", {"running_for": "0"})
    history.apply(events.Finished(900.0, "deadline"))

    assert "sched.start-failed" not in str(report_of(Survey(Contents(run, history, [], [], []))).findings)


def ad(attributes):
    return Ad({name.lower(): str(value) for name, value in attributes.items()})


@pytest.mark.parametrize(
    ("asked", "slots", "fits"),
    [
        ({"Memory": 8}, [{"memory": 4}, {"memory": 8}], True),
        ({"Memory": 8}, [{"memory": 4}, {"memory": 4}], False),
        ({"Memory": 8, "Cpus": 2}, [{"memory": 8, "cpus": 1}, {"memory": 4, "cpus": 2}], False),
        ({"Memory": 8}, [{"partitionableslot": True, "memory": 1, "totalslotmemory": 8}], True),
        ({"Memory": "ifThenElse(isUndefined(TotalMemory), 99, TotalMemory)"}, [{"memory": 4}], False),
        ({"Memory": "ifThenElse(isUndefined(Big), 99, Big)"}, [{"memory": 4, "big": 4}], True),
        ({"Disk": 8}, [{"disk": 1}, {"dynamicslot": True, "state": "Claimed", "disk": 7}], True),
    ],
)
def test_a_request_is_too_large_only_if_every_empty_slot_shows_it(asked, slots, fits):
    requirements = " && ".join(f"(TARGET.{name} >= Request{name})" for name in asked)
    job = ad({f"Request{name}": value for name, value in asked.items()} | {"Requirements": requirements})

    assert bool(compare(job, [*map(ad, slots)])[0].unmet) != fits
