"""`coordinator run` on a real Slurm cluster."""

import json
import signal
import subprocess

from tests.lab import Report, Slurm, wait_until
from tests.support import QUICK, alarms, events, evidence_of, route_table

FILTER = """function slurm_job_submit(job, partitions, uid)
    if {} then
        slurm.log_user("{}")
        return slurm.ERROR
    end
    return slurm.SUCCESS
end
function slurm_job_modify(job, record, partitions, uid) return slurm.SUCCESS end
"""


def occupy(slurm, node):
    job = slurm.submit("#!/bin/sh\nsleep 300\n", "--exclusive", f"--nodelist={node}")
    wait_until(
        lambda: "RUNNING" in slurm.login.run("squeue", "-j", job, "-o", "%T").stdout, f"{node} to fill"
    )
    return job


def refuse_jobs(slurm, condition, message):
    slurm.login.write("/etc/slurm/job_submit.lua", FILTER.format(condition, message))
    slurm.configure("JobSubmitPlugins=lua")


def test_a_healthy_cluster_needs_no_option_even_with_the_qsub_wrappers(slurm):
    slurm.install_qsub_wrappers()

    report = slurm.login.report("run", "--env", "NAMED", env={"NAMED": "x", "PLANTED": "s3cr3t"})
    as_pbs = slurm.login.report("run", "--scheduler", "pbs", "--nodes", "n3", *QUICK)

    assert (report.exit, report.verdict, alarms(report)) == (0, "ok", set()), report
    assert report.nodes["n2"]["via"] == ["network", "output", "shared"]
    assert set(route_table(report)["inherited"].values()) == {"ok"}
    assert as_pbs.states == {"n3": "ok"}
    assert "Slurm's wrapper" in as_pbs.stderr
    assert slurm.jobs() == []


def test_every_silent_node_gets_its_own_cause(open_lab):
    with open_lab(Slurm, nodes=6, config="Prolog=/etc/slurm/prolog") as slurm:
        _, busy, drained, bare, failing, unshared = slurm.nodes
        for node in slurm.nodes:
            node.write("/etc/slurm/prolog", f"#!/bin/sh\nexit {int(node is failing)}\n", mode=0o755)
        hog = occupy(slurm, busy)
        slurm.login.root("scontrol", "update", f"nodename={drained}", "state=drain", "reason=bad NIC")
        bare.remove_python()
        unshared.hide("/home")
        slurm.login.block(source=unshared, address="10.1.0.1")

        report = slurm.login.report(
            "run", "--nodes", "n[1-7]", "--timeout", "22", "--address", "10.1.0.1", *QUICK
        )

        assert report.states["n1"] == "ok", report
        assert report.finding("sched.busy")["nodes"] == ["n2"]
        assert "bad NIC" in evidence_of(report.finding("sched.node-offline", node=drained))
        assert report.finding("node.no-python")["nodes"] == ["n4"]
        assert report.finding("sched.start-failed")["nodes"] == ["n5"]
        assert report.finding("fs.not-shared")["nodes"] == ["n6"]
        assert report.finding("sched.node-absent")["nodes"] == ["n7"]
        assert slurm.jobs() == [hog]


def test_min_coverage_lets_a_nightly_check_pass_with_a_busy_node(slurm):
    occupy(slurm, "n2")
    options = ("run", "--nodes", "all", "--timeout", "8", *QUICK, "--min-coverage")

    enough, too_few = slurm.login.report(*options, "60"), slurm.login.report(*options, "70%")

    assert (enough.exit, enough.verdict, enough.states["n2"]) == (0, "ok", "untested"), enough
    assert (too_few.exit, too_few.verdict) == (3, "incomplete")


def test_a_refused_first_job_stops_the_run_and_names_the_option(slurm):
    slurm.configure("EnforcePartLimits=ALL")

    for option, value, words in (("--queue", "nope", "nvalid partition"), ("--walltime", "2h", "time limit")):
        report = slurm.login.report("run", "--nodes", "all", option, value, *QUICK)

        refusal = report.finding("sched.rejected")
        assert report.exit == 1
        assert option in refusal["fix"]
        assert words in evidence_of(refusal)
        assert len(events(slurm.login, report.dir, "Submitting")) == 1


def test_a_site_that_forbids_naming_nodes_gets_unplaced_jobs(slurm):
    refuse_jobs(slurm, "job.req_nodes", "--nodelist is not allowed here")

    report = slurm.login.report("run", *QUICK)

    assert report.verdict == "ok", report
    assert "Only the nodes shown were covered" in " ".join(report.json["notes"])


def test_a_job_that_lands_elsewhere_vouches_only_for_where_it_ran(slurm):
    refuse_jobs(slurm, '(function() job.req_nodes = "n1" end)()', "")

    report = slurm.login.report("run", "--nodes", "n[1-2]", *QUICK)

    assert report.states == {"n1": "ok", "n2": "untested"}, report
    assert "n1" in evidence_of(report.finding("sched.misplaced"))


def test_one_job_takes_all_nodes_where_the_queue_demands_large_jobs(slurm):
    slurm.configure("PartitionName=large Nodes=ALL MinNodes=3 State=UP")
    slurm.nodes[2].remove_python()

    small = slurm.login.report("run", "--queue", "large", *QUICK)
    large = slurm.login.report("run", "--queue", "large", "--one-job", "--nodes", "all", *QUICK)

    assert "--one-job" in small.finding("sched.never-matches")["fix"]
    assert large.states == {"n1": "ok", "n2": "ok", "n3": "failed"}, large
    assert large.finding("node.no-python")["nodes"] == ["n3"]
    assert len(events(slurm.login, large.dir, "Submitted")) == 1


def test_one_job_uses_the_allocation_that_it_is_in(slurm):
    done = slurm.login.run(
        "salloc", "-w", "n[2-3]", "coordinator", "run", "--one-job", "--format", "json", *QUICK
    )

    assert Report(done).states == {"n2": "ok", "n3": "ok"}
    assert len(slurm.login.run("squeue", "-h", "-t", "all").stdout.splitlines()) == 1


def test_like_takes_the_shape_of_the_users_job_and_runs_none_of_it(slurm):
    slurm.configure("PartitionName=other Nodes=n3 State=UP")
    script = "#!/bin/sh\n#SBATCH -p other -N 40 -t 2-0 --array=1-9\n#SBATCH -c 2 --mail-type=ALL\ntouch ran\n"
    slurm.login.write("mine.sh", script.replace("\n", "\r\n"))

    report = slurm.login.report("run", "--like", "mine.sh", *QUICK)

    assert report.states == {"n3": "ok"}, report
    assert {"script.crlf", "sched.never-matches"} <= report.codes("error")
    job = slurm.login.run("scontrol", "show", "job").stdout
    assert all(part in job for part in ("Partition=other", "CPUs/Task=2", "TimeLimit=00:05:00", "NumNodes=1"))
    assert not slurm.login.path("ran").exists()


def test_resume_after_kill_9_keeps_its_port_and_submits_nothing_twice(slurm):
    login = slurm.login
    hog = occupy(slurm, "n3")
    assert login.coordinator("run", "--nodes", "all", "--detach", "--dir", "r", *QUICK).returncode == 0
    wait_until(lambda: len(events(login, "r", "OutputRead")) == 2, "n1 and n2 to report")
    second = login.coordinator("resume", "r")

    login.run("kill", "-9", str(json.loads(login.read("r/owners/1/owner.json"))["pid"]))
    stopped = login.coordinator("status", "r").stdout
    assert login.coordinator("resume", "r", "--detach").returncode == 0
    login.run("scancel", hog)
    wait_until(lambda: events(login, "r", "Finished"), "the run to finish")

    assert second.returncode == 2
    assert "another coordinator owns r" in second.stderr
    assert "stopped" in stopped
    assert "2 of 3 jobs reported" in stopped
    report = login.report("report", "r")
    assert all("network" in node["via"] and node["state"] == "ok" for node in report.nodes.values()), report
    assert login.run("squeue", "-h", "-t", "all", "-o", "%j").stdout.count("-") == 3


def test_a_job_that_runs_while_the_collector_is_down_shows_no_firewall(slurm):
    login = slurm.login
    hog = occupy(slurm, "n3")
    login.coordinator("run", "--nodes", "n3", "--detach", "--dir", "r", *QUICK)
    login.run("kill", "-9", str(json.loads(login.read("r/owners/1/owner.json"))["pid"]))
    login.run("scancel", hog)
    wait_until(lambda: not slurm.jobs(), "the probe to run")

    report = login.report("resume", "r")

    assert (report.exit, alarms(report)) == (3, {"run.collector-down"}), report
    assert report.outcome("n3", "10.1.0.1") == "untested"


def test_status_resume_and_cancel_from_another_login_node(slurm):
    login = slurm.login
    hog = occupy(slurm, "n3")
    for folder in ("live", "dead"):
        login.coordinator("run", "--nodes", "n3", "--detach", "--dir", folder, *QUICK)
    owner = json.loads(login.read("dead/owners/1/owner.json"))
    login.run("kill", "-9", str(owner["pid"]))
    login.write("dead/owners/1/owner.json", json.dumps(owner | {"heartbeat": owner["heartbeat"] - 100}))
    login.root("hostname", "login2")

    status = login.coordinator("status", "live")
    cancelled = login.coordinator("cancel", "live")
    resumed = login.coordinator("resume", "dead", "--timeout", "2")

    assert "running as process" in status.stdout
    assert "on login," in status.stdout
    assert (cancelled.returncode, cancelled.stdout) == (0, "No job of live remains.\n")
    assert resumed.returncode == 3
    assert "The jobs still connect back to login" in resumed.stderr
    assert slurm.jobs() == [hog]


def test_a_server_that_is_down_and_a_client_that_cannot_authenticate(slurm):
    login = slurm.login
    login.hide("/run/munge")
    unauthenticated = login.report("run", *QUICK)
    slurm.stop(login)
    down = login.report("run", "--nodes", "n1", "--timeout", "1", "--command-timeout", "2", *QUICK)

    assert (unauthenticated.exit, alarms(unauthenticated)) == (1, {"sched.auth"}), unauthenticated
    assert (down.exit, alarms(down), down.states) == (1, {"sched.unreachable"}, {"n1": "untested"}), down


def test_sampled_nodes_that_the_users_job_cannot_use_are_no_fault(open_lab):
    with open_lab(Slurm, nodes=5) as slurm:
        slurm.login.root("scontrol", "update", "nodename=n5", "AvailableFeatures=big", "ActiveFeatures=big")

        sampled = slurm.login.report("run", "--directive=--constraint=big", *QUICK)
        named = slurm.login.report("run", "--directive=--constraint=big", "--nodes", "n[4-5]", *QUICK)

        assert (sampled.verdict, sampled.states["n5"], sampled.states["n1"]) == ("ok", "ok", "untested"), (
            sampled
        )
        assert (named.exit, named.finding("sched.rejected")["nodes"]) == (1, ["n4"])


def test_the_prelude_inherits_the_software_that_the_real_job_would(slurm):
    slurm.login.write("lib/mine.py", "")
    slurm.login.write("prelude", '#!/bin/bash\nmodule load x\ncd "$PLACE"\nexport SEEN=$PWD\n')
    shell = {"PYTHONPATH": "/home/alice/lib", "BASH_FUNC_module%%": "() { true; }", "PLACE": "/usr"}
    options = ("--nodes", "n1", "--prelude", "prelude", "--import", "mine", "--env", "SEEN=/usr", *QUICK)

    report = slurm.login.report("run", *options, env=shell)

    assert alarms(report) == set(), report


def test_a_hidden_partition_that_is_named_outranks_the_environment(slurm):
    slurm.configure("PartitionName=hidden Nodes=n3 Hidden=YES State=UP")

    report = slurm.login.report("run", "--queue", "hidden", *QUICK, env={"SBATCH_PARTITION": "short"})

    assert report.states == {"n3": "ok"}, report
    assert "Partition=hidden" in slurm.login.root("scontrol", "show", "job").stdout


def test_the_probe_fits_beside_another_job_where_memory_is_counted(open_lab):
    with open_lab(Slurm, nodes=1, config="SelectTypeParameters=CR_CPU_Memory") as slurm:
        job = slurm.submit("#!/bin/sh\nsleep 300\n", "--mem=100")
        wait_until(lambda: "RUNNING" in slurm.login.run("squeue", "-j", job, "-o", "%T").stdout, "the job")

        assert slurm.login.report("run", "--timeout", "30", *QUICK).states == {"n1": "ok"}


def test_a_job_that_someone_else_removes_is_no_fault_of_the_prelude(slurm):
    login = slurm.login
    login.write("prelude", "touch begun\nsleep 100\n")
    login.coordinator("run", "--nodes", "n1", "--prelude", "prelude", "--detach", "--dir", "r", *QUICK)
    wait_until(login.path("begun").exists, "the prelude")

    login.root("scancel", "--signal=KILL", "--user", "alice")

    wait_until(lambda: events(login, "r", "Finished"), "the run to finish")
    assert login.report("report", "r").finding("run.no-result")["summary"] == "someone else ended the job"


def test_ctrl_c_while_a_command_hangs_leaves_no_traceback_and_no_job(slurm):
    login = slurm.login
    hog = occupy(slurm, "n1")
    for hanging, options in (("sinfo", ()), ("sbatch", ("--detach",))):
        script = f'#!/bin/sh\n/usr/bin/{hanging} "$@" >/dev/null\ntouch /tmp/{hanging}\nsleep 100\n'
        login.write(f"{hanging}/{hanging}", script, mode=0o755)
        path = {"PATH": f"/home/alice/{hanging}:{login.environment['PATH']}"}
        run = login.start(
            "coordinator",
            "run",
            "--nodes",
            "n1",
            *QUICK,
            *options,
            env=path,
            stderr=subprocess.PIPE,
            text=True,
        )
        wait_until(login.path(f"/tmp/{hanging}").exists, f"{hanging} to hang")

        run.send_signal(signal.SIGINT)

        assert run.communicate(timeout=60)[1].endswith("coordinator: interrupted\n")
        assert (run.returncode, slurm.jobs(), login.processes()) == (130, [hog], {})


def test_a_wrap_that_moves_agents_to_one_node_proves_nothing_of_the_others(slurm):
    options = ("run", "--one-job", "--nodes", "all", "--dial-timeout", "2", "--probes", "environment")

    moved = slurm.login.report(*options, "--wrap", "srun -n 1 -N 1")
    in_place = slurm.login.report(*options, "--wrap", "env")

    assert moved.states == {"n1": "ok", "n2": "untested", "n3": "untested"}, moved
    assert "--wrap" in moved.finding("sched.misplaced")["summary"]
    assert in_place.verdict == "ok", in_place


def test_an_inherited_proxy_is_seen_without_its_password(slurm):
    env = {"http_proxy": "http://alice:s3cr3t@proxy:3128"}
    options = ("run", "--nodes", "n1", "--probes", "proxy", "--prelude", "prelude")
    slurm.login.write("prelude", "env >seen\n")

    inherited = slurm.login.report(*options, env=env)
    seen = slurm.login.read("seen")
    exempt = slurm.login.report(*options, env=env | {"no_proxy": "10.0.0.0/8"})
    not_inherited = slurm.login.report(*options, "--directive=--export=NONE", env=env)

    assert "proxy:3128" in evidence_of(inherited.finding("net.proxy"))
    assert "s3cr3t" not in seen + inherited.stdout
    assert (exempt.verdict, not_inherited.verdict) == ("ok", "ok"), (exempt, not_inherited)


def test_a_prelude_whose_output_is_lost_is_not_taken_for_sound(slurm):
    def run(first_line):
        slurm.login.write("prelude", f"{first_line}\nmodule load gcc\nexport A=1\n")
        folder = f"/tmp/{first_line[-4:]}"
        return slurm.login.report("run", "--nodes", "n1", "--prelude", "prelude", "--dir", folder, *QUICK)

    assert "status 127" in evidence_of(run("#!/bin/bash").finding("env.prelude-failed", severity="error"))
    assert any("--prelude line" in note for note in run("#!/bin/dash").json["notes"])


def test_deleting_the_folder_of_a_detached_run_ends_it(slurm):
    hog = occupy(slurm, "n1")
    slurm.login.coordinator("run", "--nodes", "n1", "--detach", "--dir", "r", *QUICK, check=True)
    wait_until(lambda: len(slurm.jobs()) == 2, "the job")

    slurm.login.run("rm", "-r", "r", check=True)

    wait_until(lambda: slurm.jobs() == [hog] and not slurm.login.processes(), "the run to end")
