"""The command line: what it refuses, and the commands that need no cluster."""

import json
import socket
import subprocess
import sys

import pytest

from coordinator.cli import main
from tests.support import QUICK, alarms, coordinator, local_run

LOCAL = ("run", "--scheduler", "local")
LOOPBACK = ("--address", "127.0.0.1", "--probes", "addresses")
PBS = ("generate", "--scheduler", "pbs", *LOOPBACK)


@pytest.fixture
def call(tmp_path, monkeypatch, capsys):
    """Runs the command in this process, with no scheduler's commands on PATH."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / ".state"))

    def called(*words):
        monkeypatch.setattr(sys, "argv", ["coordinator", *map(str, words)])
        return main(), *capsys.readouterr()

    return called


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ((*LOCAL, "--port", "70000"), "70000"),
        ((*LOCAL, "--dial-timeout", "nan"), "nan"),
        ((*LOCAL, "--walltime", "soon"), "soon"),
        ((*LOCAL, "--address", "a b;c"), "a b;c"),
        ((*LOCAL, "--probes", "adresses"), "Did you mean addresses"),
        ((*LOCAL, "--env", "A-B=1"), "A-B"),
        ((*LOCAL, "--import", "scikit-learn"), "scikit-learn"),
        ((*LOCAL, *(f"--env=V{n}" for n in range(501))), "501 variables; a run takes at most 500"),
        ((*LOCAL, "--import", ",".join(f"m{n}" for n in range(101))), "101 modules; a run takes at most 100"),
        ((*LOCAL, "--wrap", "mpiexec 'x"), "mpiexec"),
        ((*LOCAL, "--prelude", "nowhere.sh"), "nowhere.sh"),
        ((*LOCAL, "--transfer-size", "1G"), "no file transfer"),
        ((*LOCAL, "--queue", "q"), "--queue"),
        ((*LOCAL, "--dir", "/dev/null/run"), "/dev/null/run"),
        ((*LOCAL, "--min-coverage", "120"), "120"),
        (("run", "--scheduler", "condor"), "condor_submit"),
        (("run", "--nodes", "n1"), "no scheduler found"),
        (("run", "--launcher", "nosuch {node}", "--nodes", "n1", *LOOPBACK), "nosuch"),
        (("run", "--launcher", "/bin/true", "--nodes", "n1", *LOOPBACK), "{node}"),
        ((*PBS, "--nodes", "n[1-"), "n[1-"),
        ((*PBS, "--nodes", "n[1-99999999999]"), "more than 200,000"),
        ((*PBS, "--nodes", "@all"), "@all"),
        ((*PBS, "--nodes", "-oProxyCommand=x"), "-oProxy"),
        ((*PBS, "--nodes", "n1;reboot"), "n1;reboot"),
        ((*PBS, "--nodes", ""), "names no node"),
        ((*PBS, "--queue", "a\nrm -rf x"), "one line"),
        ((*PBS, "--directive", "-o elsewhere"), "-o"),
        ((*PBS, "--directive", "select=1"), "select=1"),
        ((*PBS, "--nodes", "n[1-9999]", "--transfer-size", "1000G"), "MiB free"),
        (("report", "nowhere"), "nowhere"),
        (("report",), "no run found"),
        (("resume", "."), "not a run folder"),
    ],
)
def test_bad_input_gets_one_line_that_names_it_and_writes_nothing(call, tmp_path, words, named):
    status, out, err = call(*words)

    assert (status, out, err.count("\n")) == (2, "", 1), err
    assert named in err
    assert list(tmp_path.iterdir()) == []


def test_a_used_folder_and_a_used_port_are_refused(call, tmp_path):
    (tmp_path / "used").mkdir()
    (tmp_path / "used/thesis.tex").write_text("mine")
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
        status, out, err = call(*LOCAL, "--port", port)
        assert (status, out) == (2, "")
        assert f"cannot listen on port {port}: it is in use" in err
        assert f"--target {socket.gethostname()}:{port}" in err

    status, _, err = call(*LOCAL, "--dir", "used")

    assert (status, "used is already in use" in err) == (2, True)
    assert [path.name for path in tmp_path.rglob("*")] == ["used", "thesis.tex"]


def test_a_costly_run_needs_yes(call):
    status, out, err = call(*PBS, "--nodes", "n[1-600]", "--dir", "r")
    assert (status, out, "50.00 node-hours" in err) == (0, "r\n", True)

    status, _, err = call("submit", "r")

    assert (status, "--yes" in err) == (2, True)


def test_config_gives_defaults_that_options_override(call, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/nodes.txt").write_text("n1\n")
    text = '\ufeff# ours\r\nQueue = "debug" \r\naccount = "a"\r\nnodes_file = "nodes.txt"\r\ntimeout = 5\r\n'
    (tmp_path / "site/site.toml").write_text(text + 'directive = ["-l filesystems=home"]\r\n', newline="")

    assert call(*PBS, "--config", "site/site.toml", "--account", "b", "--dir", "r")[0] == 0

    script = (tmp_path / "r/private/job.sh").read_text()
    assert all(f"#PBS {line}\n" in script for line in ("-q debug", "-A b", "-l filesystems=home"))


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('qeue = "a"', "'qeue'; did you mean queue?"),
        ("port = 70000", "70000"),
        ('queue = ["a", "b"]', "one value"),
        ("[pbs]\nqueue = 'a'", "in no [section]"),
        ("queue = debug", "line 1"),
    ],
)
def test_a_bad_config_names_its_key(call, tmp_path, text, named):
    (tmp_path / "site.toml").write_text(text)

    status, _, err = call(*PBS, "--config", "site.toml")

    assert status == 2
    assert "site.toml" in err
    assert named in err


def test_with_no_scheduler_the_run_is_local_says_so_and_can_be_reported_without_its_secrets(tmp_path):
    done = coordinator("run", "--dir", "r", cwd=tmp_path, env={"PLANTED": "s3cr3t"})
    private = tmp_path / "r/private"
    secrets = [*json.loads((private / "keys.json").read_text()).values(), "s3cr3t"]
    mode = private.stat().st_mode & 0o777
    private.rename(tmp_path / "elsewhere")
    again = coordinator("report", cwd=tmp_path)

    assert (done.returncode, done.stdout[:2], mode) == (0, "OK", 0o700), done
    assert "No scheduler found" in done.stderr
    assert again.stdout == done.stdout
    shared = "".join(path.read_text() for path in (tmp_path / "r").rglob("*") if path.is_file())
    assert not [secret for secret in secrets if secret in shared]


def test_each_way_home_counts_once(tmp_path):
    report = local_run(*QUICK, "--dir", "r", cwd=tmp_path)

    (node,) = report.nodes.values()
    assert (node["via"], alarms(report)) == (["network", "output", "shared"], set())
    stored = [json.loads(line)["result"] for line in (tmp_path / "r/results.jsonl").read_text().splitlines()]
    (result,) = {result["id"]: result for result in stored if result}.values()
    assert any("dial 127.0.0.1" in line for line in result["log"])


def test_help_imports_nothing_heavy():
    script = (
        "import sys; from coordinator.cli import main; sys.argv[1:] = ['--help']; main(); print(*sys.modules)"
    )

    loaded = set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.split()
    )

    assert "click" in loaded
    assert not loaded & {
        "trio",
        "httpx",
        "h11",
        "rich",
        "jinja2",
        "cryptography",
        "ClusterShell",
        "classad2",
        "ssl",
    }


def test_an_unknown_schedulers_qsub_points_to_the_launcher(call, tmp_path):
    (tmp_path / "qsub").write_text("#!/bin/sh\necho 'Cobalt 1.0'\n")
    (tmp_path / "qsub").chmod(0o755)

    status, out, err = call("run")

    assert (status, out, err.count("\n")) == (2, "", 1), err
    assert f"{tmp_path}/qsub" in err
    assert "--launcher" in err
