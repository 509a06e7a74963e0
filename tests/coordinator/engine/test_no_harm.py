"""Real commands that misbehave, real signals and a real full disk. test_fault_injection.py has the rest."""

import json
import os
import subprocess
import sys

import pytest

from coordinator.processes import identity
from coordinator.schedulers import commands
from coordinator.schedulers.commands import SchedulerDown, run_command
from tests.lab import Condor, Pbs, Slurm, Torque, wait_until
from tests.support import QUICK, alarms, coordinator, events

# The commands that list jobs, and a directive that keeps a job waiting.
SITES = {
    Slurm: (["squeue"], "--begin=now+1hour"),
    Condor: (["condor_q"], "requirements = time() < 1000"),
    Pbs: (["qstat", "qselect"], "-a 203701010000"),
    Torque: (["qstat", "qselect"], "-a 203701010000"),
}


@pytest.mark.parametrize("stream", ["", ">&2"])
async def test_a_command_that_prints_without_end_is_stopped_with_its_children(tmp_path, monkeypatch, stream):
    monkeypatch.setattr(commands, "MAX_OUTPUT", 1 << 20)

    with pytest.raises(SchedulerDown, match="sh printed more than 1 MiB"):
        await run_command(["sh", "-c", f"sleep 100 & echo $! >child; yes {stream}"], 60, cwd=tmp_path)

    wait_until(lambda: not identity(int((tmp_path / "child").read_text())), "its child to end")
    assert len((await run_command(["cat"], 60, stdin="x" * 2**20)).out) == 2**20


@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full"])
def test_a_lost_standard_error_costs_only_the_progress(tmp_path, redirection):
    def status_and_output(*words):
        command = ["sh", "-c", f'exec "$@" {redirection}', "sh", sys.executable, "-m", "coordinator", *words]
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
        done = subprocess.run(command, cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True)
        return done.returncode, done.stdout

    status, out = status_and_output("run", "--scheduler", "local", "--format", "json", *QUICK)

    assert (status, json.loads(out)["verdict"]) == (0, "ok")
    assert status_and_output("report", "nowhere") == (2, "")


def test_a_detached_run_writes_its_report_when_it_ends(tmp_path):
    report = tmp_path / "report.json"

    done = coordinator(
        "run", "--scheduler", "local", "--detach", "-o", report.name, "--format", "json", *QUICK, cwd=tmp_path
    )

    wait_until(lambda: report.exists() and report.read_text().endswith("\n"), "the report")
    assert (done.returncode, json.loads(report.read_text())["verdict"]) == (0, "ok")


def stop_coordinator(login, folder, signal, number=1):
    pid = json.loads(login.read(f"{folder}/owners/{number}/owner.json"))["pid"]
    login.run("kill", f"-{signal}", str(pid), check=True)
    wait_until(lambda: not login.path(f"/proc/{pid}/fd/0").exists(), "the coordinator to end")


@pytest.mark.parametrize("kind", SITES, ids=lambda kind: kind.__name__)
def test_a_queued_job_outlives_logout_and_silent_commands_and_is_found_with_no_journal(open_lab, kind):
    listers, waiting = SITES[kind]
    with open_lab(kind, nodes=1) as cluster:
        login = cluster.login
        for name in listers:
            login.write(f"silent/{name}", "#!/bin/sh\n", mode=0o755)
        silent = {"PATH": f"/home/alice/silent:{login.environment['PATH']}"}
        login.coordinator("run", f"--directive={waiting}", "--detach", "--dir", "r", *QUICK, check=True)

        stop_coordinator(login, "r", "TERM")
        report = login.report("report", "r")
        assert (len(cluster.jobs()), report.exit, alarms(report)) == (1, 3, {"run.interrupted"}), report
        assert "coordinator resume r" in report.finding("run.interrupted")["fix"]

        login.write("r/events.jsonl", "")
        login.coordinator("resume", "r", "--detach", env=silent, check=True)
        assert "empty reply" in events(login, "r", "Outage")[0]["words"]
        stop_coordinator(login, "r", "KILL", number=2)
        assert len(cluster.jobs()) == 1

        assert login.coordinator("cancel", "r").stdout == "No job of r remains.\n"
        assert cluster.jobs() == []


def test_a_launchers_process_is_found_with_no_journal(lab):
    login = lab.host("login", eth0="10.1.0.1/24")
    login.write("hang", "#!/bin/sh\nexec sleep 300\n", mode=0o755)
    options = ("--launcher", "./hang {node}", "--nodes", "n1", "--detach", "--dir", "r", *QUICK)
    login.coordinator("run", *options, check=True)
    stop_coordinator(login, "r", "KILL")
    login.write("r/events.jsonl", "")
    assert login.processes()

    assert login.coordinator("cancel", "r").stdout == "No job of r remains.\n"
    assert login.processes() == {}


@pytest.mark.parametrize(
    ("before", "during", "named"),
    [
        ("true", "cat /dev/zero >disk/filler", "No space left on device"),
        # Enough inodes stay to take the run, and too few to start its job.
        ("n=0; while true >disk/filler$n; do n=$((n+1)); done; rm disk/filler[012]", "", "no free inodes"),
    ],
    ids=["blocks", "inodes"],
)
def test_a_disk_that_fills_under_a_launcher_is_named_and_fails_no_node(lab, before, during, named):
    login, n1 = lab.host("login", eth0="10.1.0.1/24"), lab.host("n1", eth0="10.1.0.2/24")
    login.tmpfs("disk", "size=1m,nr_inodes=100,mode=1777")
    login.write("via", f"#!/bin/sh\n{during}\nexec {lab.launcher.format(node=n1)} sh -s\n", mode=0o755)
    login.coordinator("generate", "--launcher", "./via {node}", "--nodes", "n1", "--dir", "disk/r", *QUICK)
    login.run("sh", "-c", before)

    done = login.coordinator("resume", "disk/r")
    login.run("sh", "-c", "rm disk/filler*", check=True)
    report = login.report("resume", "disk/r")

    assert (done.returncode, named in done.stderr) == (2, True), done
    assert named in report.finding("run.damaged")["summary"]
    assert (report.codes("error"), login.processes(), n1.processes()) == (set(), {}, {}), report
