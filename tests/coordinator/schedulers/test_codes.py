"""The tables of codes: they are whole, and `run` and `explain` read every row alike."""

import tomllib
from pathlib import Path

import pytest

from coordinator.diagnosis.no_result import is_hopeless
from coordinator.diagnosis.reporting import report_of
from coordinator.diagnosis.survey import Survey
from coordinator.runs import events
from coordinator.runs.contents import Contents
from coordinator.schedulers import ADAPTERS
from coordinator.schedulers.codes import PERMANENT, TEMPORARY, USER, codes_of
from tests.coordinator.explain.texts import explain_text
from tests.coordinator.schedulers.test_silence import one_job

WHOLE_LISTS = tomllib.loads((Path(__file__).with_name("fixtures") / "whole-lists.toml").read_text())
PBS_JOB = "Job Id: 7.head\n    "

# For each table: what `run` records for a name (phase and fact), and how the scheduler prints it.
SIGHTINGS = {
    ("slurm", "reason"): ("queued", "reason", "JobId=7 JobName=x\n   JobState=PENDING Reason={}"),
    ("slurm", "ending"): ("ended", "state", "JobId=7 JobName=x\n   JobState={} Reason=None"),
    ("slurm", "refusal"): ("", "", "sbatch: error: Batch job submission failed: {}"),
    ("slurm", "node_state"): ("queued", "", "NodeName=n1 CoresPerSocket=1\n   State=IDLE+{}"),
    ("pbs", "reason"): ("queued", "comment", PBS_JOB + "comment = {}"),
    ("pbs", "exit"): ("ended", "exit_status", PBS_JOB + "substate = 93\n    Exit_status = {}"),
    ("torque", "exit"): ("ended", "exit_status", PBS_JOB + "exit_status = {}"),
    ("pbs", "refusal"): ("", "", "qsub: {}"),
    ("pbs", "node_state"): ("queued", "", "n1\n     Mom = n1\n     state = {}"),
    ("lsf", "reason"): ("queued", "reason", "Job <7>, User <li>\n PENDING REASONS:\n LSF: {}: 1 host;"),
    ("lsf", "ending"): ("ended", "term", "Completed <exit>; {}: job killed."),
    ("lsf", "refusal"): ("", "", "{}. Job not submitted."),
    ("lsf", "node_state"): ("queued", "", "n1    {}    -    4    0    0    0    0    0"),
    ("condor", "hold"): (
        "held",
        "hold_code",
        "012 (7.000.000) 01/02 10:00:00 Job was held.\n\tCode {} Subcode 0",
    ),
    ("sge", "reason"): ("queued", "reason", "job_number:  7\nscheduling info:  {}"),
    ("sge", "refusal"): ("", "", "Unable to run job: {}"),
    ("condor", "refusal"): ("", "", "ERROR: {}"),
}
# A table has its names without punctuation.
AS_PRINTED = {
    "Can Never Run": "Can Never Run: No nodes",
    **{
        f"Not Running {why}": f"Not Running: {why}"
        for why in ("Queue not started", "Dedicated time conflict", "Job would cross dedicated time boundary")
    },
}


def by_run(scheduler, table, name):
    phase, fact, text = SIGHTINGS[scheduler, table]
    node = {"state": "offline", "words": name} if table == "node_state" else {}
    run, history = one_job(scheduler, phase or "queued", {fact: name} if fact else {}, **node)
    if table == "refusal":
        history.apply(events.Refused(2.0, ["job"], text.format(name)))
    if table in ("exit", "ending"):  # without its output, the job would seem never to have started
        history.apply(events.OutputRead(2.0, "job.out", 9, 0, [("started", "n1")], []))
    if table == "reason":  # the state of a named node would settle whether it is down or only reserved
        history.jobs["job"].job = history.jobs["job"].job._replace(nodes=())
        run = run._replace(sampled=True)
        history.apply(events.Unplaced(2.0, ["job"], ""))
    history.apply(events.Finished(3.0, "deadline"))
    return report_of(Survey(Contents(run, history, [], [], []))).findings[0]


def by_explain(scheduler, table, name):
    printed = name.upper() if (scheduler, table) == ("slurm", "node_state") else name
    findings = explain_text(SIGHTINGS[scheduler, table][2].format(printed) + "\n", "pasted")
    return findings[0] if findings else None


@pytest.mark.parametrize(("scheduler", "table"), SIGHTINGS)
def test_run_and_explain_agree_on_every_row(scheduler, table):
    codes, wrong = codes_of(scheduler), []
    for row in (row for row in codes.rows(table) if row.cause.code != "log.harmless"):
        real = WHOLE_LISTS.get(scheduler, {}).get(table, "").split()
        names = [name for name in row.names if not real or name in real or " " in name or name.isdigit()]
        assert names, row
        for name in (AS_PRINTED.get(name, name) for name in names):
            ran, explained = by_run(scheduler, table, name), by_explain(scheduler, table, name)
            # A probe that someone held or ended says nothing about its node, and `run` reports just that.
            says_nothing = row.kind == USER or (row.kind == TEMPORARY and row.cause.code == "job.killed")
            may_fail = (
                row.kind == PERMANENT
                and row.certainty != "possible"
                and table not in ("refusal", "node_state")
            )
            if (scheduler, table) == ("slurm", "reason"):  # most are limits of the site, and not of the node
                may_fail &= name == "BadConstraints" or row.cause.code == "sched.start-failed"
            found = (ran.cause.code, explained and explained.cause.code, not ran.untested)
            if found != ("run.no-result" if says_nothing else row.cause.code, row.cause.code, may_fail):
                wrong.append((name, row.cause.code, *found))

    assert not wrong, "\n".join(map(str, wrong))


@pytest.mark.parametrize("scheduler", WHOLE_LISTS)
def test_the_tables_cover_the_schedulers_whole_lists(scheduler):
    listed = [(table, name) for table, names in WHOLE_LISTS[scheduler].items() for name in names.split()]

    assert [item for item in listed if codes_of(scheduler).get(*item) is None] == []


@pytest.mark.parametrize("scheduler", ["", *ADAPTERS])
def test_every_row_has_a_class_and_no_name_has_two_rows(scheduler):
    for table in ("reason", "ending", "exit", "hold", "node_state", "refusal"):
        rows = codes_of(scheduler).rows(table)
        names = [name.lower() for row in rows for name in row.names]

        assert {row.kind for row in rows} <= {PERMANENT, TEMPORARY, USER}
        assert {row.retry for row in rows} <= {"", "down", "limit", "node", "placement", "route"}
        assert len(names) == len(set(names))


@pytest.mark.parametrize(
    ("reason", "code", "hopeless"),
    [
        ("AssocGrpCPURunMinutesLimit", "sched.busy", False),
        ("QOSMaxCpuPerUserLimit", "sched.busy", False),
        ("MaxMemPerLimit", "sched.never-matches", True),
        ("AssocGrpCPUMinutesLimit", "sched.rejected", True),
        ("PartitionDown", "sched.queue-closed", True),
    ],
)
def test_a_limit_of_the_site_fails_no_node_and_is_awaited_only_if_it_passes(reason, code, hopeless):
    run, history = one_job("slurm", "queued", {"state": "PENDING", "reason": reason})

    report = report_of(Survey(Contents(run, history, [], [], [])))
    explained = explain_text(f"7 batch x ann PD 0:00 1 ({reason})\n", "squeue")

    assert [report.findings[0].cause.code, explained[0].cause.code] == [code, code]
    assert report.nodes["n1"].state == "untested"
    assert is_hopeless(run, history, history.jobs["job"]) == hopeless


def test_a_node_in_service_is_not_called_offline_for_slurms_guess():
    reason = "Nodes required for job are DOWN, DRAINED or reserved for jobs in higher priority partitions"
    run, history = one_job("slurm", "queued", {"reason": reason}, state="busy")

    assert report_of(Survey(Contents(run, history, [], [], []))).findings[0].cause.code == "sched.busy"


@pytest.mark.parametrize(
    "text",
    [
        "NodeName=n[1-4] CPUs=8 State=UNKNOWN",
        "NodeName=n1\n   State=IDLE+CLOUD+POWERED_DOWN",
        "PARTITION AVAIL TIMELIMIT NODES STATE NODELIST\nbatch up infinite 4 idle~ n[1-4]",
        "api: Rate limit exceeded, please retry later",
        "JobState=RUNNING Reason=None Dependency=(null)",
    ],
)
def test_text_that_only_resembles_a_row_is_quiet(text):
    assert [
        finding for finding in explain_text(text, "pasted") if finding.cause.code.startswith("sched.")
    ] == []


def test_a_drained_node_is_named_in_plain_words():
    listing = "REASON               USER      TIMESTAMP           NODELIST\n"
    drained = explain_text("batch* up infinite 4 drain c[01-04]\n", "sinfo")
    reasoned = explain_text(
        listing + "Low RealMemory       slurm     2024-04-11T09:15:02 c[01-04]\n", "sinfo"
    )

    assert drained[0].summary == "Slurm has drained c[01-04]"
    assert reasoned[0].summary.endswith('c[01-04] out of service: "Low RealMemory"')
