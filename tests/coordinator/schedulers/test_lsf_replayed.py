"""LSF with no LSF: against what volclava printed, and text in the layouts of IBM's manual."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from coordinator.cli import coordinator as command_line
from coordinator.diagnosis.reporting import report_of
from coordinator.diagnosis.survey import Survey
from coordinator.errors import BadInput
from coordinator.runs import events
from coordinator.runs.contents import Contents
from coordinator.schedulers import adapter
from coordinator.schedulers.lsf import dialect, replies, site
from tests.coordinator.check.pbs_cases import named
from tests.coordinator.explain.texts import explain_text
from tests.coordinator.schedulers import lsf_cases as cases
from tests.coordinator.schedulers.record_lsf import install, recorded
from tests.coordinator.schedulers.test_silence import one_job
from tests.lab import Report
from tests.support import QUICK, coordinator, evidence_of

QUEUES = recorded("queues")
IDS = {
    name: job
    for job, name in re.findall(r"(?m)^(\d+) [A-Z]+ ([a-z]+) ", str.join("", (a[0] for a in QUEUES.values())))
}


@pytest.fixture
def ask(tmp_path, monkeypatch):
    """Runs a command in this process, on the site with many queues."""
    monkeypatch.chdir(tmp_path)
    for name, value in {"PATH": tmp_path, "LSF_ENVDIR": tmp_path, "LOGNAME": "alice"}.items():
        monkeypatch.setenv(name, str(value))
    Path("lsf.conf").write_text("LSF_UNIT_FOR_LIMITS=MB\n")

    def ask(*words, script="", **changed):
        Path("job.sh").write_text(script)
        answers = {
            key: (out.replace("/home/alice", str(tmp_path)), *rest) for key, (out, *rest) in QUEUES.items()
        }
        install(tmp_path, answers | changed)
        for command in (command for command in answers if command.startswith("cat ")):
            Path(command[4:]).write_text(answers[command][0])
        done = CliRunner().invoke(command_line, [*words, "--format", "json"], catch_exceptions=False)
        return json.loads(done.stdout)

    return ask


def codes(report):
    return {finding["code"] for finding in report["findings"]}


@pytest.mark.lab  # slow
def test_a_run_accounts_for_every_node(tmp_path):
    install(tmp_path, recorded("faults"))
    options = ("--queue", "checked", "--nodes", "all", "--address", "127.0.0.1", "--timeout", "1", *QUICK)

    report = Report(
        coordinator(
            "run", "--format", "json", *options, cwd=tmp_path, path=tmp_path, env={"LOGNAME": "alice"}
        )
    )

    assert {name: report.codes(node=name) for name in report.nodes} == cases.CAUSES, report
    assert "pre-exec" in evidence_of(report.finding("sched.start-failed"))
    assert """#BSUB -R "select[hname!='n4' && hname!='n5' && hname!='n7']\"""" in (
        coordinator("report", cwd=tmp_path).stdout
    )
    assert "bkill" in (tmp_path / "calls").read_text()


@pytest.mark.parametrize(("options", "code", "quoted", "line"), cases.SCRIPTS, ids=named)
def test_check_quotes_the_limit_and_gives_the_line(ask, options, code, quoted, line):
    report = ask("check", "job.sh", script=cases.script(*options))

    assert (codes(report), report["verdict"] == "ok") == ({code} - {None}, code is None)
    assert quoted in " ".join(map(evidence_of, report["findings"]))
    assert all(line in finding["fix"] for finding in report["findings"])
    assert "bsub" not in Path("calls").read_text()


@pytest.mark.parametrize(
    ("unit", "size", "line"),
    [("GB", "1", "-M 500MB"), ("KB", "4000", ""), ("MB", "1GB", "-M 500"), ("", "600000", "-M 512000")],
)
def test_check_reads_sizes_in_the_sites_unit(ask, unit, size, line):
    Path("lsf.conf").write_text(f"LSF_UNIT_FOR_LIMITS={unit}\n" * bool(unit))

    report = ask("check", "job.sh", script=cases.script("-q short", f"-M {size}"))

    assert [finding["fix"].rpartition("#BSUB ")[2] for finding in report["findings"]] == [line] * bool(line)


def test_check_takes_a_late_directive_and_warns_of_a_repeated_one(ask):
    assert codes(ask("check", "job.sh", script=cases.script(body="./solve\n#BSUB -n 7\n"))) == {cases.NEVER}
    assert codes(ask("check", "job.sh", script=cases.script("-W 5", "-W 7"))) == {"script.late-directive"}


@pytest.mark.parametrize("command", ["bhosts -w", "bqueues -l", "lshosts -w -R select[big]"])
@pytest.mark.parametrize("answer", [("", "", "0"), ("garbled\n", "", "0"), ("", "LSF is down.\n", "255")])
def test_a_server_with_no_usable_answer_is_never_ok(ask, command, answer):
    assert (
        ask("check", "job.sh", script=cases.script("-R big"), **{command: answer})["verdict"] == "incomplete"
    )


@pytest.mark.parametrize("name", cases.JOBS)
def test_explain_job(ask, name):
    report, (*_, code, words) = ask("explain", "--job", IDS[name]), cases.JOBS[name]

    assert report["findings"][0]["code"].startswith(code) if code else report["verdict"] == "ok"
    assert words in json.dumps(report)


def test_explain_says_that_a_job_is_unknown(ask):
    with pytest.raises(BadInput, match="no scheduler here knows job 999"):
        ask("explain", "--job", "999")


def test_explain_finds_the_node_on_which_an_array_fails():
    first = explain_text(QUEUES["bjobs -UF 1"][0], "pasted")[0]

    assert (first.cause.code, first.nodes) == ("node.black-hole", ("n2",))
    assert "hname!='n2'" in first.fix


RECORD = (
    "Job <7>, User <li>, Project <default>, Status <{}>, Queue <q>, Command <./a>\nMon Mar  2 09:00:00: {}\n"
)
ENDED = (
    "Exited with exit code {}. The CPU time used is 1.0 seconds.\nMon Mar  2 09:00:00: Completed <exit>; {}"
)
WAITS = RECORD.format("PEND", "Submitted from host <head>, CWD <$HOME>{};\n PENDING REASONS:\n{}")
UNMATCHED = " Job's resource requirements not satisfied: {};\n"


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        (RECORD.format("EXIT", ENDED.format(130, "TERM_MEMLIMIT: job killed")), "job.killed", "#BSUB -M"),
        (RECORD.format("EXIT", ENDED.format(140, "TERM_PREEMPT: job killed")), "job.killed", "preempted"),
        (RECORD.format("EXIT", ENDED.format(2, "TERM_CWD_NOTEXIST: no folder")), "fs.not-shared", "share"),
        (WAITS.format("", " Job dependency condition not satisfied;\n"), "sched.waiting", ""),
        (WAITS.format("", UNMATCHED.format("a, b") + " Job slot limit reached: head;\n"), cases.NEVER, ""),
        (
            WAITS.format("", UNMATCHED.format("9 hosts") + " Job slot limit reached: 2 hosts;\n"),
            "sched.busy",
            "",
        ),
        (WAITS.format("", UNMATCHED.format("9 hosts") + " A reason of a later release;\n"), "sched.busy", ""),
        (
            WAITS.format(
                ", Specified Hosts <b>", UNMATCHED.format("a") + " Closed by LSF administrator: b;\n"
            ),
            "sched.node-offline",
            "bhosts",
        ),
        (
            " Not specified in job submission: 8 hosts;\n Load information unavailable: 1 host;\n",
            "sched.node-offline",
            "",
        ),
        (
            "n7                 closed_Adm      -     64      0      0      0      0      0\n",
            "sched.node-offline",
            "",
        ),
        ("MEMLIMIT: Cannot exceed queue's hard limit(s). Job not submitted.\n", cases.REJECTED, "bqueues -l"),
    ],
)
def test_pasted_text(text, code, words):
    first = explain_text(text, "pasted")[0]

    assert first.cause.code == code
    assert words in first.advice


def test_closed_hosts_leave_a_select_only_possibly_to_blame():
    row = replies.deciding(["Closed by LSF administrator: 7 hosts", UNMATCHED.format("9 hosts")])

    assert (row.cause.code, row.certainty) == (cases.NEVER, "possible")


@pytest.mark.parametrize(
    "text", [QUEUES["bhosts -w"][0], QUEUES["bqueues -l"][0], RECORD.format("RUN", "Started on <a>;")]
)
def test_healthy_listings_are_quiet(text):
    assert not explain_text(text, "pasted")


def test_limits_and_hosts_in_ibms_layout():
    text = (
        " 30   20  Open:Active     720    -    -    -     0\n\n"
        " RUNLIMIT                 TASKLIMIT\n 60.0 min of head         2 4 48\n\n"
        " FILELIMIT   MEMLIMIT\n    8000 K       2 G\n\nSCHEDULING PARAMETERS\n\nHOSTS:  rack/+2 c ~b\n"
    )

    (queue,) = site.queues_of({"q": text}, ["q"], [], "rack a b\n", ["a", "b", "c", "d"])

    assert queue.hosts == {"a", "c"}
    assert [(each.what, each.amount, each.is_minimum) for each in queue.limits] == [
        (site.SCALED_TIME, 3600, False),
        ("cpus", 48, False),
        ("cpus", 2, True),
        ("memory", 2048, False),
        ("cpus", 720, False),
    ]


def test_like_takes_the_shape_of_one_node_and_says_what_it_leaves_out():
    like = dialect.borrow(
        cases.script(
            "-J a[3-9] -q q -n 64 -W 9:00 -w done(5)", '-R "span[ptile=16]" -R "rusage[mem=2GB]" -R avx'
        )
    )

    assert dialect.options(like.directives) == [
        "-q q",
        "-n 16",
        '-R "select[avx] rusage[mem=2GB] span[hosts=1]"',
    ]
    assert like.left_out == ["-W", "-w", "all tasks of -n but 16"]
    assert like.variables == {"LSB_JOBINDEX": "3"}


@pytest.mark.parametrize(
    ("line", "words"),
    [("-m n1", "dialback handles -m"), ("-Is", "would break"), ('-R "a', "quote"), ("q", "not an LSF")],
)
def test_a_bad_directive_is_named(line, words):
    with pytest.raises(BadInput, match=words):
        dialect.parse(line)


@pytest.mark.parametrize(
    ("facts", "printed", "code"),
    [
        ({"state": "DONE"}, None, "fs.not-shared"),
        ({"state": "EXIT", "exit": "127"}, None, "sched.start-failed"),
        ({"state": "EXIT", "exit": "130", "term": "TERM_OWNER: job killed by owner."}, None, "run.no-result"),
        ({"state": "DONE"}, "rexecChild: chdir(/home/alice) failed.", "fs.not-shared"),
        ({"state": "DONE"}, "Failed to connect to RES", "sched.start-failed"),
    ],
)
def test_a_job_or_a_task_that_ends_with_no_result(facts, printed, code):
    run, history = one_job("lsf", "ended", facts)
    history.apply(events.JobSeen(2.0, "job", "ended", "n1", facts))
    if printed:
        history.apply(events.OutputRead(2.0, "job.out", 9, 0, [("task", "n1 1")], [printed]))
    history.apply(events.Finished(3.0, "deadline"))

    assert report_of(Survey(Contents(run, history, [], [], []))).findings[0].cause.code == code


def test_the_nodes_of_an_allocation(monkeypatch):
    monkeypatch.setenv("LSB_MCPU_HOSTS", "a 4 b 2 ")

    assert adapter("lsf").allocation_nodes() == ["a", "b"]


def test_a_whole_job_gives_blaunch_each_node_once(tmp_path):
    (tmp_path / "blaunch").write_text('#!/bin/sh\necho "$*"\n')
    (tmp_path / "blaunch").chmod(0o755)
    job = adapter("lsf").whole_job([], [])
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "LSB_MCPU_HOSTS": "a 4 b 2 ", "LS_SUBCWD": "/"}

    script = "\n".join([*job.header, *job.on_each_node])
    printed = subprocess.check_output(["bash", "-c", script, "job", "work"], env=env, text=True)

    assert sorted(printed.splitlines()) == ["-no-shell -z a env work", "-no-shell -z b env work"]
