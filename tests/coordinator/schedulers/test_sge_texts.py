"""Grid Engine's directives, listings and shells, with no cluster."""

import pytest

from coordinator.diagnosis.reporting import report_of
from coordinator.diagnosis.survey import Survey
from coordinator.errors import BadInput
from coordinator.runs import events
from coordinator.runs.contents import Contents
from coordinator.schedulers.sge import dialect
from coordinator.schedulers.sge.check.shells import misfit
from coordinator.schedulers.sge.spreading import Environment
from tests.coordinator.explain.texts import explain_text
from tests.coordinator.schedulers.test_silence import one_job
from tests.support import coordinator

INFO = "job_number:   7\n{}\nscheduling info:            {}\n"
DISABLED = 'queue instance "a.q@c1" dropped because it is disabled'
FULL = f'{DISABLED}\n{" " * 28}queue instance "b.q@c2" dropped because it is full'
LISTING = (
    "queuename   qtype resv/used/tot. load_avg arch   states\na.q@c1   BIP   0/0/8   -NA-   lx-amd64   {}\n"
)


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        (INFO.format("hard_queue_list:  a.q", FULL), ["sched.queue-closed"]),
        (INFO.format("hard_queue_list:  b.q", FULL), ["sched.busy"]),
        (INFO.format("", DISABLED), []),
        (INFO.format("usage    1:  cpu=00:00:01", FULL), []),
        (
            INFO.format("", 'cannot run because it exceeds limit "mira/////" in rule "slots/1"'),
            ["sched.busy"],
        ),
        (INFO.format("", 'cannot run in PE "smp" because it only offers 0 slots'), ["sched.never-matches"]),
        (f"Job 7 {DISABLED}\nverification: no suitable queues\n", []),
        (LISTING.format("au"), ["sched.node-offline"]),
        (LISTING.format("a"), []),
        ("#!/bin/tcsh\n#$ -S /bin/bash\nexport A=1\n#$ -cwd\n./work\n", []),
    ],
)
def test_explain_reads_listings_and_scripts(text, codes):
    assert [finding.cause.code for finding in explain_text(text, "paste")] == codes


@pytest.mark.parametrize(
    ("script", "shell", "mode", "wanted"),
    [
        ("#!/bin/bash\nA=1\n", "/bin/csh", "posix_compliant", "/bin/bash"),
        ("#!/bin/bash\nA=1\n", "/bin/csh", "unix_behavior", None),
        ("#!/bin/bash\n./work <<END\nA=1\nEND\n", "/bin/csh", "posix_compliant", None),
        ("#!/bin/csh\nsetenv A 1\n", "/bin/bash", "posix_compliant", "/bin/csh"),
        ("#!/opt/python\nprint(1)\n", "/bin/bash", "posix_compliant", "/opt/python"),
    ],
)
def test_the_shell_that_a_script_needs(script, shell, mode, wanted):
    found = misfit(script, "", {"shell": shell, "shell_start_mode": mode})

    assert (found and found.wanted) == wanted


def test_like_takes_requests_from_anywhere_and_leaves_out_the_size():
    borrowed = dialect.borrow("#$ -q a.q -pe mpi 64 -l h_rt=9:0:0,gpu\n./work\n#$ -q b.q -soft -l fast\n")

    assert dialect.line(borrowed.directives) == "#$ -q a.q,b.q -l gpu"
    assert borrowed.left_out == ["-pe", "-soft -l fast"]


@pytest.mark.parametrize("line", ["-S /bin/csh", "-t 1-9", "-l", "h_rt=1", "-l 'a"])
def test_a_directive_that_would_break_the_probe_is_refused(line):
    with pytest.raises(BadInput, match="directive"):
        dialect.parse(line)


@pytest.mark.parametrize(("rule", "slots"), [("$round_robin", 3), ("4", 12), ("$fill_up", 13)])
def test_one_job_asks_for_slots_that_need_every_host(rule, slots):
    assert Environment("pe", rule, {"a": 2, "b": 4, "c": 8}).request(3, ["a", "b", "c"]) == f"pe {slots}"


def test_the_qsub_of_an_unknown_scheduler_is_not_taken_for_it(tmp_path):
    (tmp_path / "qsub").write_text("#!/bin/sh\necho 'usage: qsub [-q queue] script'\n")
    (tmp_path / "qsub").chmod(0o755)

    done = coordinator("generate", "--address", "127.0.0.1", cwd=tmp_path, path=tmp_path)

    assert done.returncode == 2
    assert "qsub belongs to no scheduler that dialback knows" in done.stderr
    assert "--launcher" in done.stderr


@pytest.mark.parametrize(("state", "code"), [("t", "sched.start-failed"), ("r", "run.no-result")])
def test_a_job_that_its_node_never_takes_over_is_not_said_to_have_started(state, code):
    run, history = one_job("sge", "running", {"state": state})
    history.apply(events.Finished(20.0, "deadline"))

    report = report_of(Survey(Contents(run, history, [], [], [])))

    assert (report.findings[0].cause.code, report.nodes["n1"].state) == (code, "untested")
