"""`coordinator run` on a real HTCondor pool."""

import signal
import subprocess

from tests.lab import Condor, Report, wait_until
from tests.support import QUICK, alarms, events, evidence_of, route_table

HOG = """executable = /bin/sleep
arguments = 300
transfer_executable = false
request_cpus = {cpus}
{more}
requirements = Machine == "{node}"
queue
"""


def occupy(condor, node, cpus=2, more=""):
    condor.submit(HOG.format(node=node, cpus=cpus, more=more))
    taken = f'Machine == "{node}" && PartitionableSlot && Cpus == {2 - cpus}'
    busy = ("condor_status", "-constraint", taken, "-af", "Name")
    wait_until(lambda: condor.login.run(*busy).stdout, f"{node} to fill")


def test_the_main_job(condor):
    """One node is healthy, one is firewalled from the collector, and one has only the second network."""
    login, (n1, n2, n3) = condor.login, condor.nodes
    login.block(source=n2, ports=range(1024, 9618))
    login.block(source=n2, ports=range(9619, 65536))
    n3.ip("addr flush dev eth0")

    report = login.report("run", "--nodes", "all", "--dial-timeout", "3")

    assert (report.exit, report.states) == (1, {"n1": "ok", "n2": "failed", "n3": "warning"}), report
    assert (report.findings[0]["code"], report.findings[0]["nodes"]) == ("net.no-working-address", ["n2"])
    assert report.outcome(n2, "10.2.0.1") == "net.dropped"
    assert report.nodes["n2"]["via"] == ["output"]
    assert report.nodes["n1"]["via"] == ["network", "output"]
    assert report.finding("dns.mismatch", severity="warning")["nodes"] == ["n3"]
    (group,) = report.recommended
    assert (sorted(group["nodes"]), group["address"], group["login_interface"]) == (
        ["n1", "n3"],
        "10.2.0.1",
        "ib0",
    )
    assert report.text().startswith("FAILED")
    assert condor.jobs() == []
    assert login.processes() == n1.processes() == {}


def test_a_healthy_pool_raises_no_alarm(condor):
    report = condor.login.report(
        "run", "--env", "ODD=$$(Name) $(x) 'a' \"b\"", env={"PLANTED": "s3cr3t-value"}
    )

    assert (report.exit, report.verdict, alarms(report)) == (0, "ok", set()), report
    assert "0.25 node-hours" in report.stderr
    routes = route_table(report)
    assert set(routes["export"].values()) == {"ok"}
    assert routes["getenv"]["newline"] == "lost"
    assert routes["environment"]["quotes"] == routes["environment"]["comma"] == "ok"
    assert len(events(condor.login, report.dir, "FileReturned")) == 3
    assert not list(condor.login.path(report.dir).glob("**/*.back"))
    assert "s3cr3t" not in condor.login.root("condor_history", "-long").stdout


def test_every_silent_node_gets_its_own_cause(open_lab):
    with open_lab(Condor, nodes=7) as condor:
        healthy, busy, refusing, drained, procd, bare, cut_off = condor.nodes
        occupy(condor, busy)
        (hog,) = condor.jobs()
        condor.configure(refusing, 'START = TARGET.Owner != "alice"')
        condor.login.root("condor_drain", "-reason", "bad DIMM", f"slot1@{drained}")
        condor.configure(procd, "MASTER.USE_PROCD = false\nSTARTD.PROCD = /nowhere/condor_procd")
        bare.remove_python()
        condor.login.block(source=cut_off)
        state = ("condor_status", "-constraint", 'State == "Drained"', "-af", "Name")
        wait_until(lambda: condor.login.run(*state).stdout, "the drain to show")

        report = condor.login.report("run", "--nodes", "n[1-8]", "--timeout", "50", *QUICK)

        assert report.states["n1"] == "ok", report
        assert report.codes(node=healthy) == set()
        assert report.finding("sched.busy")["nodes"] == ["n2"]
        assert report.states["n2"] == "untested"
        assert 'Owner != "alice"' in evidence_of(report.finding("sched.never-matches", node=refusing))
        assert "bad DIMM" in evidence_of(report.finding("sched.node-offline", node=drained))
        never_starts = report.finding("sched.start-failed", node=procd)
        assert "StartLog" in never_starts["fix"]
        assert "ProcD" in never_starts["fix"]
        assert report.finding("node.no-python")["nodes"] == ["n6"]
        assert report.finding("sched.start-failed", node=cut_off)["certainty"] == "possible"
        assert "MasterLog" in report.finding("sched.node-absent", node="n8")["fix"]
        assert condor.jobs() == [hog]


def test_what_stops_a_job_on_the_node_is_named_and_not_its_symptom(open_lab):
    wrappers = {
        "n1": 'exec "$@"',
        "n2": "echo 'cvmfs is down' >&2; exit 1",
        "n3": "kill -9 $$",
        "n4": 'exec timeout -s KILL 2 "$@"',
        "n5": '"$@"; rm ./*.back',
    }
    with open_lab(Condor, nodes=7, config="USER_JOB_WRAPPER = /opt/wrapper") as condor:
        for node in condor.nodes:
            node.write("/opt/wrapper", f"#!/bin/sh\n{wrappers.get(node.name, wrappers['n1'])}\n", mode=0o755)
        condor.nodes[3].write("/usr/local/bin/python3", "#!/bin/sh\nsleep 20\n", mode=0o755)
        for node, room in zip(condor.nodes[5:], ("size=200m,nr_inodes=6", "size=1m"), strict=True):
            condor.stop(node)
            node.tmpfs(node.root("condor_config_val", "EXECUTE").stdout.strip(), f"{room},mode=1777")
            condor.start(node)

        report = condor.login.report("run", "--nodes", "all", "--timeout", "60", "--dial-timeout", "2")

        assert report.states["n1"] == "ok", report
        assert "cvmfs is down" in evidence_of(report.finding("sched.start-failed", node="n2"))
        assert "USER_JOB_WRAPPER" in report.finding("sched.start-failed", node="n2")["fix"]
        assert "signal 9" in evidence_of(report.finding("sched.start-failed", node="n3"))
        assert report.finding("job.exited-early")["nodes"] == ["n4"]
        assert report.finding("transfer.stageout-failed")["nodes"] == ["n5"]
        assert "quota" not in report.finding("transfer.stageout-failed")["fix"]
        assert "No space left" in evidence_of(report.finding("fs.full", node="n6"))
        assert "KB of disk" in evidence_of(report.finding("fs.full", node="n7"))
        assert condor.jobs() == []


def test_a_requirement_that_no_slot_meets_is_named(condor):
    condor.configure(condor.nodes[0], "HasTape = true\nSTARTD_ATTRS = HasTape")
    condor.login.write(
        "mine.sub", "want = HasTape\nexecutable = /bin/false\nRequirements = $(want)\nqueue 500\n"
    )

    report = condor.login.report("run", "--nodes", "n[1-2]", "--like", "mine.sub", *QUICK)

    assert report.states == {"n1": "ok", "n2": "failed"}, report
    assert "HasTape" in evidence_of(report.finding("sched.never-matches"))


def test_a_request_beyond_a_nodes_totals_is_not_taken_for_a_busy_node(open_lab):
    def asking(*requests):
        directives = (f"--directive=request_{request}" for request in requests)
        return condor.login.report("run", "--nodes", "all", "--timeout", "15", *QUICK, *directives)

    with open_lab(Condor, config="MACHINE_RESOURCE_fpga = 1") as condor:
        occupy(condor, "n1", cpus=1, more="request_fpga = 1")
        occupy(condor, "n2")

        never = asking("memory = 64 * 1024", "gpus = 1", "fpga = 2")
        later = asking("memory = 4GB", "cpus = 2", "fpga = 1")

    assert (never.codes(), set(never.states.values())) == ({"sched.never-matches"}, {"failed"}), never
    assert evidence_of(never.finding("sched.never-matches")).count("the slot has") == 3
    assert "request_memory is 65,536 MB, and the slot has 4,096 MB" in evidence_of(never.findings[0])
    assert "deadline" not in never.stderr
    assert later.states == {"n1": "untested", "n2": "untested", "n3": "ok"}, later
    assert {finding["code"] for finding in later.findings} == {"sched.busy"}


def test_typed_values_join_the_users_own_route_or_take_the_script(condor):
    own = ("--directive", 'environment = "A=1"', "--directive", "getenv = false")
    typed = ("--env", "A=1", "--env", "B=2", "--env", "LINES=a\nb", "--env", "UNSENT")

    report = condor.login.report("run", "--nodes", "n1", *QUICK, *own, *typed, env={"UNSENT": "x"})

    (missing,) = report.matching(severity="error")
    assert (missing["subject"], evidence_of(missing)) == ("UNSENT", "nothing in the job sends or sets it")


def test_ctrl_c_removes_only_this_runs_jobs_and_still_reports(condor):
    occupy(condor, "n2")
    others = condor.jobs()
    words = ("coordinator", "run", "--nodes", "n[1-2]", "--dir", "r", "--format", "json", *QUICK)
    run = condor.login.start(*words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    wait_until(lambda: events(condor.login, "r", "OutputRead"), "n1 to report")

    run.send_signal(signal.SIGINT)

    out, err = run.communicate(timeout=60)
    report = Report(subprocess.CompletedProcess(words, run.returncode, out, err))
    assert (report.exit, report.states) == (3, {"n1": "ok", "n2": "untested"}), report
    assert condor.jobs() == others


def test_pilots_are_probed_and_reported_by_group(condor):
    sites = ("East", "East", 'W"est $(x)')
    for node, site in zip(condor.nodes, sites, strict=True):
        quoted = site.replace('"', '\\"').replace("$", "$(DOLLAR)")
        condor.configure(node, f'GLIDEIN_Site = "{quoted}"\nSTARTD_ATTRS = GLIDEIN_Site')
    condor.login.block(source=condor.nodes[2], address="10.1.0.1")

    report = condor.login.report("run", "--group-by", "GLIDEIN_Site", "--address", "10.1.0.1", *QUICK)

    assert report.states == {"East": "ok", sites[2]: "failed"}, report
    assert report.finding("net.no-working-address")["nodes"] == [sites[2]]
    assert [group["nodes"] for group in report.recommended] == [["East"]]


def test_a_job_limit_shrinks_the_window_and_a_banned_getenv_is_quoted(open_lab):
    with open_lab(Condor, config="MAX_JOBS_PER_OWNER = 1\nSUBMIT_ALLOW_GETENV = false") as condor:
        banned = condor.login.report("run", "--directive", "getenv = true")
        limited = condor.login.report("run", "--nodes", "all", "--dial-timeout", "2")

        assert set(limited.states.values()) == {"ok"}, limited
        assert "1 job at a time" in " ".join(limited.json["notes"])
        assert route_table(limited)["getenv"]["comma"] == "ok"
        assert banned.exit == 1
        assert "SUBMIT_ALLOW_GETENV" in evidence_of(banned.finding("sched.rejected"))
        assert set(banned.states.values()) == {"untested"}


def test_transfers_that_are_stopped_or_damaged(condor):
    options = ("--probes", "transfer", "--transfer-size", "3M", "--nodes")
    # Stands for a transfer that loses data: the file is cut after the agent has measured it.
    cutter = '#!/bin/sh\n"$@"\ntruncate -s 1000 ./*.1.back\n'
    condor.nodes[1].write("/usr/local/bin/cutter", cutter, mode=0o755)
    condor.configure(condor.nodes[1], "USER_JOB_WRAPPER = /usr/local/bin/cutter")

    damaged = condor.login.report("run", *options, "n[1-2]")
    stopped = condor.login.report("run", *options, "n1", "--directive", "max_transfer_output_mb = 1")

    assert damaged.states == {"n1": "ok", "n2": "failed"}, damaged
    assert "3,145,728 bytes were sent, and 1,000 arrived" in evidence_of(
        damaged.finding("transfer.truncated")
    )
    assert alarms(stopped) == {"transfer.limit"}, stopped
    assert not list(condor.login.path("").glob("**/*.back"))
    assert condor.jobs() == []


def test_a_job_that_overruns_its_walltime_is_reported_as_killed(condor):
    condor.nodes[0].write("/usr/local/bin/slow-python", "#!/bin/sh\nsleep 100\n", mode=0o755)

    report = condor.login.report(
        "run", "--nodes", "n1", "--walltime", "3", "--python", "/usr/local/bin/slow-python", *QUICK
    )

    assert report.finding("job.killed")["subject"] == "walltime"


def test_a_schedd_that_is_down_for_a_while_costs_nothing(condor):
    login = condor.login
    login.root("condor_off", "-fast", "-daemon", "schedd")
    wait_until(lambda: login.run("condor_q").returncode, "the schedd to stop")

    down = login.report("run", "--timeout", "3", *QUICK)
    started = login.coordinator("run", "--detach", "--dir", "r", *QUICK)
    login.root("condor_on", "-daemon", "schedd")
    wait_until(lambda: events(login, "r", "Finished"), "the run to finish")

    assert (down.exit, alarms(down)) == (1, {"sched.unreachable"}), down
    assert started.returncode == 0
    assert set(login.report("report", "r").states.values()) == {"ok"}


def test_a_node_set_in_which_no_node_exists_is_bad_input(condor):
    done = condor.login.coordinator("run", "--nodes", "gpu[1-4]", "--dir", "r")

    assert (done.returncode, done.stderr) == (
        2,
        "coordinator: the scheduler knows no node of gpu[1-4]; it has n[1-3]\n",
    )
    assert not condor.login.path("r").exists()


def test_a_procd_that_fails_in_the_master_or_the_starter(condor):
    healthy, master, starter = condor.nodes
    condor.configure(healthy, "NETWORK_HOSTNAME = n1.cluster.test", wait=False)
    condor.configure(master, "PROCD = /nowhere/condor_procd", wait=False)
    condor.configure(starter, "MASTER.USE_PROCD = false\nSTARTD.USE_PROCD = false\nSTARTER.PROCD = /nowhere")
    wait_until(lambda: condor.machines() == {"n1.cluster.test", "n3"}, "the pool to settle")

    report = condor.login.report("run", "--nodes", "n[1-3]", "--timeout", "90", *QUICK)

    assert report.states == {"n1": "ok", "n2": "failed", "n3": "failed"}, report
    assert "MasterLog" in report.finding("sched.node-absent", node=master)["fix"]
    evicted = report.finding("sched.start-failed", node=starter)
    assert "StarterLog" in evicted["fix"]
    assert "unable to spawn the ProcD" in evidence_of(evicted)
    assert condor.jobs() == []
