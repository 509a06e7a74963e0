"""Whole mails, and output captured from real HTCondor 23.9 and OpenPBS 23.06."""

from pathlib import Path

import pytest

from agent.findings.finding import walk
from coordinator.explain import explain_sources
from coordinator.explain.sources import from_arguments
from tests.coordinator.explain.texts import explain_texts

HERE = Path(__file__).parent


def explain(name, job=""):
    return explain_sources(from_arguments([str(HERE / name)]), job)


def tree(findings):
    shown = [finding for finding in findings if finding.cause.code != "log.harmless"]
    return ", ".join(f.cause.code + (f"({tree(f.children)})" if tree(f.children) else "") for f in shown)


@pytest.mark.parametrize(
    ("name", "verdict", "expected"),
    [
        ("healthy-control", "ok", ""),
        ("ccb-fix", "ok", ""),
        ("memory-not-enforced", "incomplete", ""),
        ("missing-output", "failed", "job.exited-early(transfer.output-missing)"),
        ("pid-limit", "failed", "procd.fork-limit"),
        ("procd-address-bad", "failed", "procd.address(sched.node-absent)"),
        ("procd-binary-missing", "failed", "procd.binary(sched.node-absent)"),
        ("procd-fails-in-startd", "failed", "procd.binary(sched.start-failed)"),
        ("procd-own-pid", "failed", "procd.process-info"),
        ("vm-gahp-missing", "failed", "vm.prerequisite"),
        ("vm-hasvm-without-type", "failed", "vm.not-advertised(vm.prerequisite)"),
        ("max-transfer-output", "failed", "transfer.limit"),
        ("node-inbound-drop", "failed", "net.inbound-blocked(net.dropped)"),
        ("node-outbound-drop", "failed", "sched.start-failed(net.dropped)"),
        ("fanout", "failed", "sched.node-absent, sched.never-matches, sched.busy"),
        ("memory-exceeded", "failed", "job.killed"),
        ("missing-exe-node", "failed", "job.cannot-exec"),
        ("no-python-abs", "failed", "node.no-python(job.cannot-exec)"),
        ("node-missing-trust-domain", "failed", "sched.auth"),
        ("pbs/qstat_x_f_finished.out", "ok", ""),
        ("pbs/momlog_no_user.out", "failed", "node.user-unknown"),
        (
            "pbs/momlog_no_home.out",
            "failed",
            "node.user-unknown(sched.start-failed(transfer.stageout-failed))",
        ),
        ("pbs/pbsnodes_l.out", "failed", "sched.node-offline, sched.node-offline"),
        (
            "pbs/qstat_table.out",
            "failed",
            "sched.node-absent, sched.never-matches, sched.busy(sched.node-offline)",
        ),
        ("pbs/qstat_x_json_wt.out", "failed", "job.killed"),
        ("pbs/qstat_x_json_scp.out", "failed", "transfer.stageout-failed"),
        ("pbs/qstat_json_held_single.out", "failed", "node.user-unknown(sched.start-failed)"),
        ("pbs/qstat_json_busy.out", "incomplete", "sched.busy(sched.node-offline)"),
        ("pbs/tracejob_failed_copy.out", "failed", "transfer.stageout-failed"),
    ],
)
def test_captures(name, verdict, expected):
    report = explain(f"captures/{name}")
    assert (report.verdict, tree(report.findings)) == (verdict, expected)


def test_a_failed_program_shows_its_last_words():
    assert "reference genome not found" in explain("captures/missing-output").findings[0].evidence[-1].text


def test_one_job_can_be_chosen_from_several():
    assert tree(explain("captures/fanout", "48.2").findings) == "sched.never-matches"


def test_the_missing_output_follows_from_the_exit_status():
    exited, harmless = explain("mails/starter.txt").findings
    assert tree([exited]) == "job.exited-early(transfer.output-missing)"
    assert "status 1 after 3 s" in exited.summary
    assert exited.evidence[0].line == 5
    assert "standard error" in exited.advice
    assert ".update.ad" in harmless.summary


def test_after_status_0_the_missing_output_is_the_cause():
    text = (HERE / "mails/starter.txt").read_text().replace("status=1", "status=0")
    first = explain_texts({"log": text}).findings[0]
    assert (first.cause.code, first.certainty) == ("transfer.output-missing", "confirmed")


def test_windows_gets_its_own_candidates():
    (finding,) = explain("mails/windows.txt").findings
    assert finding.cause.code == "procd.process-info"
    assert "Windows" in finding.summary
    assert "lodctr /R" in finding.advice


def test_each_address_of_a_worker_gets_its_outcome():
    report = explain("mails/coaster.txt")
    link_local, stale, dropped = report.findings[0].children
    assert [f.cause.code for f in report.findings] == [
        "net.no-working-address",
        "script.exit-masked",
        "env.not-exported",
    ]
    assert "link-local" in link_local.summary
    assert "the same 29" in stale.summary
    assert (dropped.cause.code, dropped.subject) == ("net.dropped", "198.51.100.5")
    assert "different attempts" in report.notes[0]


def test_equal_ports_are_one_attempt():
    text = (HERE / "mails/coaster.txt").read_text().replace("42000", "41000")
    assert explain_texts({"mail": text}).notes == []


def test_a_slot_without_vm_attributes():
    missing, unsafe = explain("mails/vm.txt").findings
    assert missing.cause.code == "vm.not-advertised"
    assert "2 clauses" in missing.summary
    assert "its configuration sets them" in missing.summary
    assert [item.line for item in unsafe.evidence] == [4, 5]


def test_large_files():
    findings = explain("mails/large-files.txt").findings
    assert tree(findings) == "transfer.truncated, transfer.out-of-memory"
    assert "6144 MiB was written and only 2.0G came back" in findings[0].summary
    assert all("--probes transfer" in finding.advice for finding in walk(findings))


HELD = "012 (007.000.000) 05/01 10:00:00 Job was held.\n\tmemory usage exceeded request_memory\n...\n"
DONE = "005 (007.000.000) 05/01 12:00:00 Job terminated.\n\t(1) Normal termination (return value 0)\n...\n"
SUBMITTED = "000 (007.000.000) 05/01 09:00:00 Job submitted from host: <10.0.0.1:9618>\n...\n"


def test_a_hold_that_was_overcome_is_history():
    assert explain_texts({"log": SUBMITTED + HELD}).verdict == "failed"
    assert explain_texts({"log": SUBMITTED + HELD + DONE}).verdict == "ok"


@pytest.mark.parametrize(
    ("time", "expected"),
    [("04/28/24 09:30:00", ""), ("05/01/24 09:30:00", "net.refused(net.bound-elsewhere, net.prohibited)")],
)
def test_a_daemons_errors_from_before_the_job_are_set_aside(time, expected):
    daemon = f"{time} attempt to connect to <10.0.0.2:9618> failed: Connection refused\n"
    assert tree(explain_texts({"user.log": SUBMITTED, "SchedLog": daemon}).findings) == expected


def test_one_jobs_fault_does_not_explain_anothers():
    failed = DONE.replace("value 0", "value 1")
    assert tree(explain_texts({"log": HELD + failed}).findings) == "job.killed(job.exited-early)"
    assert (
        tree(explain_texts({"log": HELD + failed.replace("007", "008")}).findings)
        == "job.killed, job.exited-early"
    )
