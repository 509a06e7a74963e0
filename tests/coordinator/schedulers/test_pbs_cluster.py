"""`coordinator run` on a real OpenPBS cluster, where one is installed."""

import json
import sys
from pathlib import Path

import coordinator
from tests.lab import Pbs, Report, wait_until
from tests.support import QUICK, alarms, events, evidence_of, route_table

HOOK = """import pbs
job = pbs.event().job
if {}:
    pbs.event().reject("{}")
"""


def occupy(pbs, node):
    job = pbs.submit("sleep 300\n", "-f", "-l", f"select=1:ncpus=2:host={node}")
    wait_until(lambda: "job_state = R" in pbs.login.run("qstat", "-f", job).stdout, f"{node} to fill")
    return job


def refuse_jobs(pbs, condition, message):
    pbs.login.write("/tmp/hook.py", HOOK.format(condition, message))
    pbs.qmgr("create hook site event=queuejob\nimport hook site application/x-python default /tmp/hook.py")


def test_a_healthy_cluster_needs_no_option_and_publishes_no_secret(pbs):
    pbs.qmgr("set server job_history_enable = true")
    login = pbs.login

    report = login.report("run", env={"PLANTED": "s3cr3t"})
    as_others_see_it = json.loads(login.run("qstat", "-x", "-f", "-F", "json").stdout)
    named = login.report(
        "run", "--nodes", "n1", "--env", "PLANTED", "--env", "WIN=C:\\x", env={"PLANTED": "s3cr3t"}
    )
    staged = login.report("run", "--nodes", "n1", "--probes", "transfer", "--transfer-size", "2M")

    assert (report.exit, report.verdict, alarms(report)) == (0, "ok", set()), report
    assert route_table(report)["-v"] | {"comma": "ok", "backslash": "changed"} == route_table(report)["-v"]
    assert named.finding("env.missing", severity="error")["subject"] == "PLANTED"
    assert named.finding("env.mangled", severity="error")["subject"] == "WIN"
    assert staged.verdict == "ok", staged
    assert len(events(login, staged.dir, "FileReturned")) == 2
    assert not [*login.path("").glob("**/*.back"), *login.path("").glob("db*")]
    assert "s3cr3t" not in login.run("qstat", "-xfw").stdout + named.stdout
    assert len(as_others_see_it["Jobs"]) == 3
    assert login.processes() == {}


def test_every_silent_node_gets_its_own_cause(open_lab):
    with open_lab(Pbs, nodes=8) as pbs:
        _, busy, offline, down, no_user, no_home, stranded, bare = pbs.nodes
        hog = occupy(pbs, busy)
        pbs.login.root("pbsnodes", "-o", "-C", "bad NIC", offline.name)
        pbs.stop(down)
        no_user.write(
            "/etc/passwd",
            "".join(x for x in no_user.read("/etc/passwd").splitlines(True) if "alice" not in x),
        )
        no_home.hide("/home")
        stranded.write("/var/spool/pbs/mom_priv/config", "$clienthost login\n")
        pbs.restart(stranded)
        bare.remove_python()
        # Another user's job that makes `qstat -F json` invalid.
        poison = pbs.submit("true\n", "-f", "-h", "-v", "X=é")

        report = pbs.login.report("run", "--nodes", "n[1-9]", "--timeout", "130", *QUICK, timeout=200)

        assert report.states["n1"] == "ok", report
        assert report.finding("sched.busy")["nodes"] == ["n2"]
        out_of_service = report.finding("sched.node-offline")
        assert out_of_service["nodes"] == ["n3", "n4"]
        assert "bad NIC" in evidence_of(out_of_service)
        assert report.finding("node.user-unknown", node=no_user)["certainty"] == "confirmed"
        assert "home" in report.finding("node.user-unknown", node=no_home)["summary"]
        assert "undelivered" in evidence_of(report.finding("transfer.stageout-failed", node=stranded))
        assert report.finding("node.no-python")["nodes"] == ["n8"]
        assert report.finding("sched.node-absent")["nodes"] == ["n9"]
        assert pbs.jobs() == [hog, poison]


def test_a_job_reads_the_start_up_files_that_a_real_one_does(pbs):
    login = pbs.login
    login.write(".bash_profile", "export FOO=1 http_proxy=proxy:3128\nmodule() { :; }\nexport -f module\n")
    login.write("prelude", "#!/bin/bash\nmodule load gcc\n")

    report = login.report("run", "--nodes", "n1", "--env", "FOO", "--prelude", "prelude")
    login.write(".bash_profile", "exit\n")
    cut_short = login.report("run", "--nodes", "n1", *QUICK)

    assert alarms(report) == {"net.proxy"}, report
    assert "start-up files" in cut_short.finding("sched.start-failed")["fix"]


def test_refusals_limits_and_requests_that_can_never_run(pbs):
    login = pbs.login
    bad_queue = login.report("run", "--queue", "nope")
    too_big = login.report("run", "--nodes", "n1", "--directive", "-l select=1:ncpus=99", *QUICK)
    no_select = login.report("run", "--nodes", "n2", "--directive", "-l ncpus=1,mem=200mb", *QUICK)
    pbs.qmgr('set queue workq max_queued = "[u:PBS_GENERIC=1]"')
    limited = login.report("run", "--nodes", "all", *QUICK)

    assert "--queue" in bad_queue.finding("sched.rejected")["fix"]
    assert len(events(login, bad_queue.dir, "Submitting")) == 1
    assert "Can Never Run" in evidence_of(too_big.finding("sched.never-matches"))
    assert no_select.states == {"n2": "ok"}, no_select
    assert limited.states == {"n1": "ok", "n2": "ok", "n3": "ok"}, limited
    assert events(login, limited.dir, "Limited")
    assert pbs.jobs() == []


def test_a_site_that_bans_a_route_or_naming_a_host_does_not_cost_the_run(pbs):
    refuse_jobs(pbs, '"DIALBACK_LIST_COMMA" in job.Variable_List', "no variables, please")
    no_route = pbs.login.report("run", "--nodes", "n1", "--env", "A=plain", "--env", "B=it's")
    pbs.qmgr("delete hook site")
    refuse_jobs(pbs, '"host=" in str(job.Resource_List["select"])', "rejected by site policy")
    no_host = pbs.login.report("run", "--nodes", "n3", *QUICK)

    assert no_route.verdict == "ok", no_route
    assert set(route_table(no_route)["-v"].values()) == {"refused"}
    assert no_host.states == {"n1": "ok", "n3": "untested"}, no_host


def test_one_job_starts_an_agent_on_each_node(pbs):
    login = pbs.login
    pbs.nodes[2].remove_python()

    batch = login.report("run", "--one-job", "--nodes", "all", *QUICK)
    login.run("mkdir", "own")
    pbs.nodes[1].hide("/home/alice/own")
    unshared = login.report("run", "--one-job", "--nodes", "n[1-2]", "--dir", "own/r", *QUICK)

    assert batch.states == {"n1": "ok", "n2": "ok", "n3": "failed"}, batch
    assert batch.finding("node.no-python")["nodes"] == ["n3"]
    assert (unshared.states["n1"], unshared.finding("fs.not-shared")["nodes"]) == ("ok", ["n2"])


def test_one_job_uses_the_allocation_that_it_is_in(pbs):
    for folder in (sys.base_prefix, sys.prefix, Path(coordinator.__file__).parents[1]):
        if str(folder) != "/usr":
            pbs.nodes[0].expose(folder)
    command = f"{sys.executable} -m coordinator run --one-job --format json -o report {' '.join(QUICK)}\n"

    pbs.submit(command, "-f", "-l", "select=1:host=n1:mpiprocs=2+1:host=n2")

    wait_until(lambda: not pbs.jobs(), "the allocation to end")
    report = json.loads(pbs.login.read("report"))
    assert {name: node["state"] for name, node in report["nodes"].items()} == {"n1": "ok", "n2": "ok"}


def test_walltime_and_a_server_that_stops_for_a_while(pbs):
    login = pbs.login
    pbs.nodes[0].write("/usr/local/bin/slow-python", "#!/bin/sh\nsleep 100\n", mode=0o755)
    killed = login.report(
        "run", "--nodes", "n1", "--walltime", "2", "--python", "/usr/local/bin/slow-python", *QUICK
    )

    hog = occupy(pbs, "n2")
    login.coordinator("run", "--nodes", "n2", "--detach", "--dir", "r", *QUICK)
    pbs.stop(login)
    wait_until(lambda: events(login, "r", "Outage"), "the outage to be noticed")
    pbs.start(login)
    login.run("qdel", hog)
    wait_until(lambda: events(login, "r", "Finished"), "the run to finish")

    assert "exceeded limit 2" in evidence_of(killed.finding("job.killed"))
    assert Report(login.coordinator("report", "r", "--format", "json")).states == {"n2": "ok"}
