"""Clauses against slots, with the real classad2."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from coordinator.schedulers.condor.expressions import clauses
from tests.coordinator.explain.texts import explain_texts

pytest.importorskip("classad2")


def explain_match(job, slots):
    return explain_texts({"job ad": job, "slot ads": slots})


def ad(**attributes):
    return "".join(f"{name} = {value}\n" for name, value in attributes.items()) + "\n"


def slot(host, **changes):
    usual = {
        "Cpus": 8,
        "Memory": 16000,
        "Disk": 10**8,
        "State": '"Unclaimed"',
        "Start": "true",
        "OpSys": '"LINUX"',
    }
    return ad(MyType='"Machine"', Name=f'"slot1@{host}"', Machine=f'"{host}"', **usual | changes)


def job(requirements, **changes):
    usual = {
        "ClusterId": 3,
        "ProcId": 0,
        "JobStatus": 1,
        "Owner": '"li"',
        "RequestCpus": 1,
        "RequestMemory": 64,
    }
    return ad(Requirements=requirements, **usual | changes)


MEMORY = "TARGET.Memory >= RequestMemory"
FULL = {"PartitionableSlot": "true", "Memory": 10, "TotalSlotMemory": 16000}


@pytest.mark.parametrize(
    ("wanted", "slots", "code", "said"),
    [
        (
            job(MEMORY, RequestMemory=64000),
            slot("a") + slot("b", Memory=32000),
            "sched.never-matches",
            "To match slot1@b: lower request_memory to 32000 MB",
        ),
        (job("true", RequestCpus=9), slot("a"), "sched.never-matches", "lower request_cpus to 8"),
        (job("HasGluster"), slot("a"), "sched.never-matches", "HasGluster is missing"),
        (job('OpSys == "WINDOWS"'), slot("a"), "sched.never-matches", 'OpSys = "LINUX"'),
        (job(MEMORY), slot("a", **FULL), "sched.busy", "none has room now"),
        (job(MEMORY), slot("a", State='"Claimed"'), "sched.busy", "none has room now"),
        (
            job(MEMORY),
            slot("a", Start='Cpus > 0 && Owner == "bo"'),
            "sched.never-matches",
            'change `Owner == "bo"` in START',
        ),
        (
            job(MEMORY),
            slot("a", Start="TARGET.Project =?= 7"),
            "sched.never-matches",
            "give the job `+Project`",
        ),
        (job(MEMORY), slot("a", Start="KeyboardIdle > 900", KeyboardIdle=3), "sched.busy", "at the moment"),
        (job(MEMORY), slot("a", Start="false", State='"Drained"'), "sched.node-offline", "drained"),
        (job('Machine == "c"'), slot("a") + slot("b"), "sched.node-absent", "asks for c"),
        (
            job('Machine == "a" && HasX'),
            slot("a") + slot("b", HasX="true"),
            "sched.never-matches",
            "nearest is slot1@a",
        ),
        (
            "executable = a\nrequest_memory = 20 GB\nqueue\n",
            slot("a"),
            "sched.never-matches",
            "request_memory is 20,480 MB",
        ),
        (
            job(MEMORY, RequestMemory=20000, RequestCpus=9),
            slot("a", Memory=19000) + slot("b", Memory=100, Cpus=64),
            "sched.never-matches",
            "condor_qedit 3.0 RequestCpus 8 RequestMemory 19000",
        ),
        (job("HasX"), slot("a", State='"Claimed"'), "sched.never-matches", "HasX is missing"),
        (job('State == "Unclaimed"'), slot("a", State='"Claimed"'), "sched.busy", "at the moment"),
        (
            "executable = a\nrequest_gpus = 1\ngpus_minimum_memory = 80GB\nqueue\n",
            slot("a", GPUs=1, AvailableGPUs="{ GPUs_a }", GPUs_a="[ GlobalMemoryMb = 16000 ]"),
            "sched.never-matches",
            "\ngpus_minimum_memory = 16000MB",
        ),
        ("universe = vm\nvm_type = kvm\nqueue\n", slot("a", HasVM="true"), "vm.not-advertised", "3 clauses"),
    ],
)
def test_why_nothing_matches(wanted, slots, code, said):
    (finding,) = explain_match(wanted, slots).findings
    assert finding.cause.code == code
    assert said in f"{finding.summary} {finding.advice}"


@pytest.mark.parametrize("requirements", [MEMORY, "Memory > 5 && (HasX || Cpus > 1)", "HasX && HasY || true"])
def test_a_free_slot_that_fits(requirements):
    report = explain_match(job(requirements), slot("small", Memory=1) + slot("a"))
    assert (report.findings, report.notes[0]) == ([], "A free slot matches job 3.0.")


def test_a_cut_expression_is_not_judged():
    report = explain_match(job("(Memory > 5) && (Cpus >"), slot("a"))
    assert (report.verdict, report.findings) == ("incomplete", [])
    assert "not a whole ClassAd expression" in report.notes[0]


def test_a_clause_that_refers_to_itself_ends():
    assert explain_match(job("A", A="B", B="A"), slot("a")).findings[0].cause.code == "sched.never-matches"


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ('((A == "x && y") && B) && f(C && D)', ['A == "x && y"', "B", "f(C && D)"]),
        ("A =?= 1 && (B || C)", ["A =?= 1", "B || C"]),
        ("A && B ? C : D", ["A && B ? C : D"]),
        ("(A) == (B)", ["(A) == (B)"]),
    ],
)
def test_clauses(expression, expected):
    assert clauses(expression) == expected


def test_without_the_extra_a_note_says_what_to_install():
    program = (
        "import sys; sys.modules['classad2'] = None; "
        "from tests.coordinator.explain.texts import explain_texts; "
        "print(explain_texts({'job': sys.argv[1], 'slots': sys.argv[2]}).notes)"
    )
    done = subprocess.run(
        [sys.executable, "-c", program, job(MEMORY), slot("a")],
        capture_output=True,
        text=True,
        cwd=Path(__file__).parents[3],
    )
    assert "dialback[htcondor]" in done.stdout


def test_ads_in_json_on_one_line_are_matched():
    asking = {"ClusterId": 3, "ProcId": 0, "JobStatus": 1, "Args": '"}', "RequestMemory": 64}
    asking["Requirements"] = f"/Expr({MEMORY})/"

    def codes(*memories):
        slots = [
            {"MyType": "Machine", "Name": f"n{size}", "Memory": size, "Gpu": {"Memory": 99}, "Start": True}
            | {"State": "Unclaimed"}
            for size in memories
        ]
        report = explain_match(json.dumps([asking]), json.dumps(slots, separators=(",", ":")))
        return [finding.cause.code for finding in report.findings], report.notes[:1]

    assert codes(8, 16)[0] == ["sched.never-matches"]
    assert codes(8, 128) == ([], ["A free slot matches job 3.0."])


@pytest.mark.parametrize(
    ("start", "is_refused"),
    [
        ('stringListMember(TARGET.Owner, "ana,li")', False),
        ('stringListMember(TARGET.Owner, "ana")', True),
        ('userMap("groups", TARGET.Owner) == "physics"', False),  # only the slot has that map
        ('eval(strcat("Cp", "us")) > 1', False),
    ],
)
def test_a_policy_may_call_htcondor_s_own_functions(start, is_refused):
    report = explain_match(job(MEMORY), slot("a", Start=start))

    assert (report.verdict == "failed") == is_refused, report
