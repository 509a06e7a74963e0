"""LSF's commands for real, where volclava is installed. The judge is what it does with the real job."""

import re

import pytest

from coordinator.schedulers import adapter
from tests.coordinator.check.pbs_cases import named
from tests.coordinator.schedulers import lsf_cases as cases
from tests.lab import Lsf, wait_until
from tests.lab.job_scripts import assert_agrees
from tests.scripts.staging import edited, prepare_home
from tests.support import QUICK, alarms, evidence_of, route_table

ALL_OK = {"n1": "ok", "n2": "ok", "n3": "ok"}


@pytest.fixture(scope="module")
def site(open_lab):
    with open_lab(Lsf, config=cases.QUEUES) as cluster:
        cases.close_queues(cluster)
        yield cluster


@pytest.fixture
def lsf(site):
    yield site
    site.login.unblock()
    wait_until(lambda: site.login.run("bkill", "0") and not site.jobs(), "the jobs to end")


def output_of(lsf, script):
    lsf.login.run("rm", "-f", "out")
    job = lsf.submit(script, "-o", "out")
    wait_until(lambda: job not in lsf.jobs() and lsf.login.path("out").exists(), "the job to end")
    return lsf.login.read("out").partition("The output (if any) follows:")[2].strip().splitlines()


def test_a_healthy_cluster_needs_no_option_and_publishes_no_secret(lsf):
    login = lsf.login
    login.write("set-up.sh", "export KEY=s3cr3t\n")

    report = login.report("run", "--env", "A=x, 'y'", "--prelude", "set-up.sh", env={"PLANTED": "s3cr3t"})

    assert (report.verdict, alarms(report), report.states) == ("ok", set(), ALL_OK), report
    assert route_table(report)["inherited"]["comma"] == "ok"
    shown = login.run("bjobs", "-a", "-UF").stdout
    assert "#BSUB -W" in shown
    assert "s3cr3t" not in shown
    assert "run_agent" not in shown


def test_one_job_and_like(lsf):
    login = lsf.login
    login.write("mine.sh", cases.script("-q short -n 2 -W 5", '-R "span[ptile=2]"'))

    one_job = login.report("run", "--one-job", "--nodes", "all", *QUICK)
    like = login.report("run", "--like", "mine.sh", "--nodes", "all", *QUICK)

    assert one_job.states == ALL_OK, one_job
    assert like.states == {"n1": "ok", "n3": "ok"}, like


def test_the_exclude_line_keeps_jobs_off_the_nodes_that_fail(lsf):
    for node in lsf.nodes[:2]:
        lsf.login.block(source=node, ports=range(50000, 50100))

    report = lsf.login.report("run", "--nodes", "all", "--port-range", "50000-50099", *QUICK)

    line = re.search(r"#BSUB -R .*", report.text())[0]
    assert output_of(lsf, f"{line}\n#BSUB -n 2\necho $LSB_HOSTS\n") == ["n3 n3"]
    refused = lsf.submit(f"{line}\n#BSUB -m n1\ntrue\n")
    wait_until(lambda: "resource requirements not satisfied" in lsf.story(refused))


@pytest.mark.parametrize(
    ("options", "code", "quoted"),
    [
        (["--queue", "nope"], cases.REJECTED, "No such queue"),
        (["--queue", "private"], cases.REJECTED, "USERS: root"),
        (["--queue", "short", "--walltime", "1h"], cases.REJECTED, "RUNLIMIT 10.0 min"),
        (["--queue", "stopped"], cases.CLOSED, "Open:Inact"),
    ],
)
def test_a_limit_in_the_way_is_named_at_once_and_fails_no_node(lsf, options, code, quoted):
    report = lsf.login.report("run", "--nodes", "n1", *options, *QUICK)

    assert report.states == {"n1": "untested"}, report
    assert quoted in evidence_of(report.finding(code)), report


@pytest.mark.parametrize(("options", "code", "quoted", "line"), cases.SCRIPTS, ids=named)
def test_the_verdict_of_check_is_what_happens_and_the_fix_works(lsf, options, code, quoted, line):
    assert_agrees(lsf, cases.script(*options), code, quoted)


def test_explain_finds_a_job_and_its_output(lsf):
    login = lsf.login
    login.write("unread.sh", cases.script("-W 5"), mode=0o755)
    unread = re.search(r"\d+", login.run("bsub", "./unread.sh").stdout)[0]

    for name, job in cases.submit_jobs(lsf).items():
        report, (*_, code, words) = login.report("explain", "--job", job), cases.JOBS[name]
        assert report.findings[0]["code"].startswith(code) if code else report.verdict == "ok", report
        assert words in report.stdout, report
    assert "bsub < ./unread.sh" in login.coordinator("explain", "--job", unread).stdout
    assert "no scheduler here knows" in login.coordinator("explain", "--job", "99999").stderr


def test_the_pilot_gives_its_worker_an_address_that_works(lsf):
    login = lsf.login
    login.listen(50100)
    login.block(address="10.1.0.1", ports=50100)
    prepare_home(login)

    (line,) = output_of(lsf, edited("lsf/pilot.sh", addresses="10.1.0.1:50100,10.2.0.1:50100"))[-1:]

    assert re.fullmatch(r"n\d 10.2.0.1:50100 true", line)


def test_a_whole_job_runs_a_command_once_on_each_of_its_nodes(lsf):
    job = adapter("lsf").whole_job(["n2", "n3"], ["n1"])
    command = """set -- A='x y' sh -c 'echo "$(hostname) $A $PWD"'"""

    printed = output_of(lsf, "\n".join(["#!/bin/bash", *job.header, command, *job.on_each_node, ""]))

    assert sorted(printed) == ["n2 x y /home/alice", "n3 x y /home/alice"]


def test_every_silent_node_gets_its_own_cause(open_lab):
    with open_lab(Lsf, nodes=8, config=cases.PRE_EXEC) as lsf:
        hog = cases.break_nodes(lsf)
        lsf.nodes[7].remove_python()
        options = ("--queue", "checked", "--directive", cases.PICKY, "--timeout", "45", *QUICK)

        report = lsf.login.report("run", "--nodes", "n[1-9]", *options, timeout=150)

        causes = {name: report.codes(node=name) for name in report.nodes}
        assert causes == cases.CAUSES | {"n8": {"node.no-python"}, "n9": {"sched.node-absent"}}, report
        wait_until(lambda: lsf.jobs() == [hog], "the probes to be removed")


def test_a_time_limit_and_a_server_that_is_down(open_lab):
    with open_lab(Lsf, nodes=1) as lsf:
        lsf.nodes[0].write("/usr/local/bin/slow-python", "#!/bin/sh\nsleep 100\n", mode=0o755)
        slow = ("--walltime", "60", "--python", "/usr/local/bin/slow-python")

        killed = lsf.login.report("run", *slow, *QUICK, timeout=150)
        lsf.stop(lsf.login)
        lsf.login.write("job.sh", cases.script("-W 5"))
        unasked = lsf.login.report("check", "job.sh", "--command-timeout", "10")

        assert killed.finding("job.killed")["subject"] == "walltime"
        assert (unasked.verdict, unasked.codes()) == ("incomplete", {"sched.unreachable"}), unasked
