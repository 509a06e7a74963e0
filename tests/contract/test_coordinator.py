"""The released commands, options, exit codes and JSON of `coordinator`. More may be added."""

import json
import shutil
from importlib.metadata import entry_points

import click
import pytest

from coordinator import cli
from tests import support
from tests.contract.support import DIFF, EXPLANATION, RELEASED, REPORT, RUNS, mismatches, printed

COMMANDS = json.loads((RELEASED / "commands.json").read_text())
PROBES = (
    *("addresses", "hello", "peers", "inbound", "mtu", "proxy", "targets", "ports", "idle"),
    *("system", "folders", "mounts", "procd", "cgroups", "vm", "environment", "transfer"),
)
TYPED = {
    "scheduler": "local",
    "launcher": "ssh {node}",
    "nodes": "n[01-16],gpu3",
    "nodes-file": "nodes.txt",
    "count": 3,
    "group-by": "GLIDEIN_Site",
    "one-job": True,
    "yes": True,
    "min-coverage": "90%",
    "queue": "debug",
    "account": "ab12",
    "walltime": "00:10:00",
    "directive": ["-l filesystems=home", "-q debug"],
    "like": "job.sh",
    "python": "/usr/bin/python3",
    "address": ["10.1.0.1", "login"],
    "port": [50000, 50001],
    "port-range": "50000-50099",
    "target": ["db:5432", "[fd00::1]:80"],
    "idle-hold": "10m",
    "env": ["A", "B=1"],
    "prelude": "setup.sh",
    "wrap": "mpiexec -n 1",
    "import": ["numpy", "parsl"],
    "transfer-size": ["8G", "2^32"],
    "probes": "default,idle",
    "dial-timeout": 2.5,
    "command-timeout": 90,
    "dir": "run",
    "timeout": "2h",
    "detach": True,
    "format": "json",
    "output": "report.json",
    "redact": True,
    "full": True,
}


def command(name):
    found = cli.coordinator.get_command(click.Context(cli.coordinator), name)
    assert found, f"there is no command {name}"
    return found


def assert_still_takes(parameter, released, name):
    assert getattr(parameter, "is_flag", False) == (released["takes"] == "flag"), name
    assert parameter.multiple or parameter.nargs < 0 or released["takes"] != "values", name
    assert released["required"] or not parameter.required, name
    for choice in released["choices"]:
        assert parameter.type.convert(choice.upper(), parameter, None) == choice


def test_both_programs_are_installed():
    for name in ("coordinator", "probe-agent"):
        assert callable(entry_points(group="console_scripts")[name].load())


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_takes_all_that_it_took_and_requires_no_more(name, coordinator):
    released, parameters = COMMANDS[name], command(name).params
    options = {word: p for p in parameters if isinstance(p, click.Option) for word in p.opts}
    arguments = [p for p in parameters if isinstance(p, click.Argument)]

    assert set(released["options"]) <= set(options)
    for word, option in released["options"].items():
        assert_still_takes(options[word], option, word)
    assert all(word in released["options"] for word, option in options.items() if option.required)
    for position, argument in enumerate(released["arguments"]):
        assert_still_takes(arguments[position], argument, position)
    assert not any(argument.required for argument in arguments[len(released["arguments"]) :])
    assert coordinator(name, "--help").returncode == 0


def test_the_short_form_of_help(tmp_path):
    """In a new process, since click keeps the help option of a command that another test called directly."""
    assert support.coordinator("run", "-h", cwd=tmp_path).returncode == 0


@pytest.mark.parametrize("name", ["run", "generate"])
def test_every_config_key_means_what_its_option_does(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "site.toml").write_text("".join(f"{key} = {json.dumps(v)}\n" for key, v in TYPED.items()))
    words = [
        f"--{key}" if item is True else f"--{key}={item}"
        for key, value in TYPED.items()
        for item in (value if isinstance(value, list) else [value])
        if f"--{key}" in COMMANDS[name]["options"]
    ]

    from_file = command(name).make_context(name, ["--config", "site.toml"]).params

    assert from_file == command(name).make_context(name, words).params
    assert {f"--{key}" for key in TYPED} == set(COMMANDS["run"]["options"]) - {"-o", "--config"}


def test_every_probe_keeps_its_name(coordinator):
    listed = {line.split()[0] for line in coordinator("probes").stdout.splitlines() if line[:1].strip()}

    assert set(PROBES) <= listed


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (0, ["--version"]),
        (0, ["report", RUNS / "condor"]),
        (1, ["report", RUNS / "slurm"]),
        (2, []),
        (2, ["no-such-command"]),
        (2, ["run", "--no-such-option"]),
        (2, ["report", "no-such-folder"]),
        (2, ["explain", "no-such-file"]),
        (3, ["report", RELEASED / "generated/pbs"]),
    ],
)
def test_exit_codes(coordinator, status, words):
    assert coordinator(*words).returncode == status


@pytest.mark.parametrize(("status", "error"), [(4, RuntimeError), (130, KeyboardInterrupt)])
def test_exit_codes_for_its_own_fault_and_an_interruption(coordinator, monkeypatch, status, error):
    def fail():
        raise error

    monkeypatch.setattr(command("probes"), "callback", fail)

    assert coordinator("probes").returncode == status


@pytest.mark.parametrize("tool", COMMANDS["report"]["options"]["--for"]["choices"])
def test_every_tool_gets_a_setting_that_worked(coordinator, tool):
    done = coordinator("report", RUNS / "condor", "--for", tool)

    assert done.returncode == 0, done
    assert any(worked in done.stdout for worked in ("10.2.0.", "ib0")), done.stdout


def test_the_report_s_json_is_checked_in_full(coordinator, tmp_path):
    """Each list has an item here, so no part of the promise goes unchecked."""
    coordinator("report", RUNS / "slurm", "--format", "json", "-o", "saved")
    report = json.loads((tmp_path / "saved").read_text())

    assert mismatches(report, REPORT) == []
    assert report["recommended"][0]["ports_tested"] == [23456]
    assert any(table["rows"] for table in report["tables"])
    assert any(finding["evidence"] and finding["parent"] for finding in report["findings"])
    del report["nodes"]["n1"]["addresses"][0]["port"]
    assert mismatches(report, REPORT) == ["$.nodes.n1.addresses[].port is missing"]


def test_explain(coordinator, tmp_path):
    (tmp_path / "log").write_text("starting\ncp: error writing '/scratch/a': No space left on device\n")
    (tmp_path / "quiet").write_text("starting\n")

    found, nothing = (coordinator("explain", name, "--format", "json") for name in ("log", "quiet"))

    (full,) = [finding for finding in printed(found, EXPLANATION)["findings"] if finding["code"] == "fs.full"]
    assert (found.returncode, full["evidence"][0]["file"], full["evidence"][0]["line"]) == (1, "log", 2)
    assert (nothing.returncode, printed(nothing, EXPLANATION)["verdict"]) == (3, "incomplete")


def test_diff(coordinator):
    good, bad = RUNS / "condor", RUNS / "condor-five-nodes"

    done = coordinator("diff", good, bad, "--format", "json")

    diff = printed(done, DIFF)
    assert (done.returncode, diff["regression"]) == (1, True)
    assert any(change["kind"] == "broke" and "n2" in change["nodes"] for change in diff["changes"])


def test_report_and_status_find_the_run_in_this_folder(coordinator, tmp_path):
    shutil.copytree(RUNS / "slurm", tmp_path / "dialback-runs/earlier")

    assert [coordinator(name).returncode for name in ("report", "status")] == [1, 0]
