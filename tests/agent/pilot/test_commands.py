"""The commands as whole processes, on loopback."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

AGENT = str(Path(sys.executable).with_name("probe-agent"))
STATE = """
cat; echo to-stderr >&2; echo by-three >&3; ls /proc/$$/fd; ulimit -n
grep -E '^Sig(Ign|Blk)' /proc/self/status; tr '\\0' '\\n' </proc/$$/environ | sort; exit 42
"""


def agent(*words, **options):
    return subprocess.run([AGENT, *words], capture_output=True, text=True, timeout=120, **options)


def test_pick_prints_the_address_as_typed_and_sends_nothing(service, alive, dead):
    done = agent("pick", f"{dead},http://{alive}/")
    assert (done.returncode, done.stdout) == (0, f"http://{alive}/\n")
    assert "identity was not verified" in done.stderr
    with service.accept()[0] as connection:
        assert connection.recv(1) == b""


@pytest.mark.parametrize(("command", "worker", "status"), [("pick", [], 1), ("exec", ["--", "echo"], 125)])
def test_with_no_working_address_the_cause_goes_to_standard_error(command, worker, status, dead):
    done = agent(command, dead, "--dial-timeout", "0.2", *worker)
    assert (done.returncode, done.stdout) == (status, "")
    assert "net.no-working-address" in done.stderr
    assert "net.refused" in done.stderr


def test_check_names_variables_and_never_their_values(alive):
    environment = {**os.environ, "SAME": "s3cr3t", "OTHER": "s3cr3t", "EMPTY": ""}
    wanted = [f"--env={word}" for word in ("SAME=s3cr3t", "OTHER=hunter2", "EMPTY", "ABSENT")]

    done = agent("check", alive, *wanted, "--format", "json", env=environment)

    report = json.loads(done.stdout)
    assert (done.returncode, report["format"], report["verdict"]) == (1, 1, "failed")
    assert {(f["code"], f["subject"], f["certainty"]) for f in report["findings"] if "env." in f["code"]} == {
        ("env.missing", "ABSENT", "confirmed"),
        ("env.not-exported", "ABSENT", "possible"),
        ("env.mangled", "OTHER", "confirmed"),
    }
    assert not any(value in done.stdout + done.stderr for value in ("s3cr3t", "hunter2"))
    assert any("was not verified" in note for note in report["notes"])
    states = {check["probe"]: (check["state"], check["reason"]) for check in report["checked"]}
    assert (states["addresses"], states["environment"]) == (("passed", None), ("failed", None))
    assert states["mtu"] == ("skipped", "pilots run light probes only")


def test_the_worker_finds_the_process_as_it_would_without_the_agent(alive):
    def state(*prefix):
        pilot = ["sh", "-c", 'trap "" HUP; exec "$@" 3>&1', "sh", *prefix, "sh", "-c", STATE]
        environment = {"PATH": os.defpath, "ODD": os.fsdecode(b"\xff")}  # no locale, so Python sets one
        return subprocess.run(pilot, input=b"from-stdin\n", capture_output=True, env=environment, timeout=120)

    direct, handed_over = state(), state(AGENT, "exec", alive, "--")

    assert (handed_over.returncode, handed_over.stdout) == (42, direct.stdout)
    assert direct.stdout.startswith(b"from-stdin\nby-three\n")
    assert handed_over.stderr.endswith(b"to-stderr\n")


def test_the_worker_keeps_the_pid_and_gets_signals(alive, tmp_path):
    worker = tmp_path / "worker"
    worker.write_text("echo $$; read -r line\n")  # with no #! line
    worker.chmod(0o755)
    closed_stderr = ["sh", "-c", 'exec "$@" 2>&-', "sh"]
    command = [*closed_stderr, AGENT, "exec", alive, "--", worker]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert int(process.stdout.readline()) == process.pid
        process.terminate()
        assert process.wait(120) == -signal.SIGTERM


@pytest.mark.parametrize(("worker", "status"), [("/no/such/worker", 127), (os.devnull, 126)])
def test_a_worker_that_cannot_run_gives_the_shells_status(worker, status, alive):
    done = agent("exec", alive, "--", worker)
    assert done.returncode == status
    assert f"cannot run {worker}" in done.stderr


def test_an_unusable_run_file_stops_only_a_check_that_has_nothing_else_to_do(alive, tmp_path):
    damaged = tmp_path / "pilot.json"
    damaged.write_text('{"run": ')
    done = agent("exec", alive, "--run", damaged, "--", "echo", "ran")
    assert (done.returncode, done.stdout) == (0, "ran\n")
    assert "is not the private/pilot.json" in done.stderr
    assert agent("check", "--run", tmp_path / "absent").returncode == 2


def test_bad_usage_is_unknown_to_nagios_and_not_critical():
    done = agent("check", "login", "--format", "nagios")
    assert (done.returncode, done.stdout.split()[:2]) == (3, ["DIALBACK", "UNKNOWN"])
