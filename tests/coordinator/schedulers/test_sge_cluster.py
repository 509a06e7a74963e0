"""`run`, `explain --job` and the pilot script on a real Grid Engine."""

import pytest

from coordinator.schedulers.sge.adapter import GridEngine as Adapter
from tests.lab import GridEngine, wait_until
from tests.scripts.staging import edited, prepare_home
from tests.support import QUICK, alarms, events, evidence_of, route_table

SH = ("-S", "/bin/sh")


@pytest.fixture(scope="module")
def sge(open_lab):
    """all.q has n1 and n2. n3 is kept for jobs that ask for a GPU, and n4 for parallel jobs."""
    with open_lab(GridEngine, nodes=4) as cluster:
        cluster.add_resource("gpu gpu INT <= FORCED YES 0 0")
        cluster.configure_queue(hostlist="n1 n2")
        cluster.add_queue("gpu.q", hostlist="n3", complex_values="gpu=1", h_rt="00:03:00")
        cluster.add_queue("wide.q", hostlist="n4", qtype="NONE")
        yield cluster


def finish(sge, script, *options):
    job = sge.submit(script, *options)
    wait_until(lambda: not sge.login.run("qacct", "-j", job).returncode, f"job {job} to end")
    return job


def test_a_healthy_cluster_needs_no_option_though_its_queues_use_csh(sge):
    report = sge.login.report("run", "--env", "NAMED=x")

    assert (report.exit, report.verdict, alarms(report)) == (0, "ok", set()), report
    assert report.states == dict.fromkeys(("n1", "n2", "n4"), "ok")
    assert set(route_table(report)["-V"].values()) == {"ok"}
    assert route_table(report)["-v"]["comma"] == "changed"
    assert sge.jobs() == []


def test_like_finds_the_nodes_of_the_users_job_and_runs_none_of_it(sge):
    sge.login.write("mine.sh", "#!/bin/sh\ntouch ran\n#$ -l gpu=1,mem_free=1M -t 3-9\n")

    report = sge.login.report("run", "--like", "mine.sh", "--timeout", "60", *QUICK)

    assert (report.verdict, report.states) == ("ok", {"n3": "ok"}), report
    assert not sge.login.path("ran").exists()


def test_one_job_spans_the_nodes_and_names_one_that_refuses_its_task(sge):
    n1, n2, *_ = sge.nodes
    n2.block(source=n1, how="reset")

    options = ("--one-job", "--nodes", "n[1-2,4]", "--directive", "-masterq all.q@n1")
    report = sge.login.report("run", *options, *QUICK)
    n2.unblock()

    assert report.states == {"n1": "ok", "n2": "untested", "n4": "ok"}, report
    assert "execd@n2" in evidence_of(report.finding("sched.start-failed"))
    assert len(events(sge.login, report.dir, "Submitted")) == 1


def test_a_refusal_names_the_option_and_a_shell_without_settings_is_told_so(sge):
    report = sge.login.report("run", "--queue", "nope", *QUICK)
    bare = sge.login.coordinator("run", env={"SGE_ROOT": None})

    assert "--queue" in report.finding("sched.rejected")["fix"]
    assert len(events(sge.login, report.dir, "Submitting")) == 1
    assert (bare.returncode, "settings.sh" in bare.stderr) == (2, True), bare.stderr


def test_the_exclude_line_and_the_script_for_a_whole_job_work_as_printed(sge):
    whole = Adapter.whole_job(["n2", "n4"], ["n1"])
    lines = ["#!/bin/bash", *whole.header, "on_each_node() {", *whole.on_each_node, "}", "export WORD=ran"]
    script = "\n".join([*lines, """on_each_node sh -c 'echo "$(hostname) $WORD $PWD"'\n"""])

    finish(sge, script, "-o", "whole.out")

    assert sorted(sge.login.read("whole.out").splitlines()) == ["n2 ran /home/alice", "n4 ran /home/alice"]


def test_the_pilot_gives_its_worker_an_address_that_works(sge):
    sge.login.listen(50000)
    prepare_home(sge.login)

    job = finish(sge, edited("sge/pilot.sh", addresses="login:1,login:50000"), "-l", "h=n2")

    assert sge.login.read(f"pilot.o{job}") == "n2 login:50000 true\n"
    assert "exit_status  7" in sge.login.run("qacct", "-j", job).stdout


def test_explain_names_why_a_job_waits_or_failed(sge):
    sge.admin("qmod", "-d", "gpu.q")
    held = sge.submit("true\n", "-h")
    causes = {
        held: "sched.held",
        sge.submit("true\n", "-hold_jid", held): "sched.waiting",
        sge.submit("true\n", "-pe", "smp", "8"): "sched.never-matches",
        sge.submit("true\n", "-q", "gpu.q", "-l", "gpu=1"): "sched.queue-closed",
        sge.submit("true\n", "-o", "/missing/out"): "script.no-folder",
        sge.submit("#!/bin/bash\nexport A=1\necho $A\n"): "env.prelude-failed",
        finish(sge, "sleep 60\n", *SH, "-l", "h_rt=1"): "job.killed",
    }
    good = finish(sge, "true\n", *SH)

    reports = {job: sge.login.report("explain", "--job", job) for job in (*causes, good)}
    unknown = sge.login.coordinator("explain", "--job", "9999")
    sge.admin("qdel", *sge.jobs())
    sge.admin("qmod", "-e", "gpu.q")

    assert {job: reports[job].findings[0]["code"] for job in causes} == causes, reports
    assert "#$ -S /bin/bash" in "".join(each["fix"] for job in causes for each in reports[job].findings)
    assert (reports[good].verdict, alarms(reports[good])) == ("ok", set()), reports[good]
    assert (unknown.returncode, "no scheduler here knows job 9999" in unknown.stderr) == (2, True)


def test_every_silent_node_gets_its_own_cause(open_lab):
    with open_lab(GridEngine, nodes=7) as sge:
        _, busy, disabled, bare, failing, homeless, _ = sge.nodes
        failing.write("/etc/prolog", "#!/bin/sh\nexit 1\n", mode=0o755)
        sge.configure_queue(prolog=f"NONE,[{failing}=/etc/prolog]", user_lists="NONE,[n7=arusers]")
        hog = sge.submit("sleep 300\n", "-pe", "smp", "2", "-l", f"h={busy}")
        wait_until(lambda: sge.admin("qstat", "-u", "*", "-s", "r"), f"{busy} to fill")
        sge.admin("qmod", "-d", f"all.q@{disabled}")
        bare.remove_python()
        homeless.hide("/home")

        report = sge.login.report("run", "--nodes", "n[1-8]", "--timeout", "14", *QUICK)

        assert report.states["n1"] == "ok", report
        assert report.finding("sched.busy")["nodes"] == ["n2"]
        assert "state d" in evidence_of(report.finding("sched.node-offline", node=disabled))
        assert report.finding("node.no-python")["nodes"] == ["n4"]
        assert "error state" in report.finding("sched.start-failed", node=failing)["summary"]
        assert "Eqw" in evidence_of(report.finding("node.user-unknown", node=homeless))
        assert "no permission" in evidence_of(report.finding("sched.never-matches", node="n7"))
        assert report.finding("sched.node-absent")["nodes"] == ["n8"]
        assert [name for name, state in report.states.items() if state == "untested"] == ["n2", "n3", "n7"]
        assert "#$ -l h=!(n4|n5|n6" in report.text()
        assert sge.jobs() == [hog]
