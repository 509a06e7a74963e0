"""The single-file agent on Windows' CPython, under wine."""

import json
import os
import signal

import pytest

from tests.lab import wait_until
from tests.lab.windows import AGENT, PREFIX, PYTHON

OPEN, CLOSED = "login:5000", "10.1.0.1:5001"
WAITS = """
import sys, time
try:
    print("ready", flush=True)
    for _ in range(600):
        time.sleep(0.1)
except KeyboardInterrupt:
    time.sleep(0.5)
    sys.exit(42)
"""


def test_help_and_pick(windows):
    picked = windows.agent("pick", f"{CLOSED},{OPEN}")
    refused = windows.agent("pick", CLOSED, "--dial-timeout=0.5")

    assert "usage: probe-agent" in windows.agent("--help", check=True).stdout
    assert (picked.returncode, picked.stdout) == (0, f"{OPEN}\n")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "net.refused" in refused.stderr


def test_winsock_errors_get_their_causes(site):
    login, windows = site
    login.block(ports=5002)
    login.block(ports=5003, how="prohibit")
    expected = {
        ("login", 5000): "ok",
        ("10.1.0.1", 5001): "net.refused",
        ("10.1.0.1", 5002): "net.dropped",
        ("10.1.0.1", 5003): "net.prohibited",
        ("10.9.0.1", 5000): "net.no-route",
        ("nosuch", 5000): "dns.unresolved",
    }

    report = windows.check(",".join(f"{host}:{port}" for host, port in expected), "--dial-timeout=1")

    assert {place: report.outcome("w1", *place) for place in expected} == expected
    assert "(WSA" in report.finding("dns.unresolved")["evidence"][0]["text"]


def test_the_python_calls(windows):
    code = (
        f"import json, sys; sys.path.insert(0, r'{AGENT}'); import dialback\n"
        f"print(json.dumps([dialback.pick(['{CLOSED}', '{OPEN}']), dialback.check('{OPEN}')['verdict']]))"
    )

    assert json.loads(windows.run(PYTHON, "-c", code, check=True).stdout) == [OPEN, "ok"]


@pytest.mark.parametrize(
    ("worker", "status", "printed"),
    [
        (
            [PYTHON, "-c", "import sys; print(sys.argv[1:]); sys.exit(7)", "{port}", 'a "b'],
            7,
            """['5000', 'a "b']\n""",
        ),
        ([r"C:\work\worker", "{host}&{port}"], 3, '"login&5000"\n'),
        (["nosuch"], 127, ""),
    ],
    ids=["program", "batch file", "missing"],
)
def test_exec_passes_arguments_and_status(windows, worker, status, printed):
    windows.write(r"C:\work\worker.bat", "@echo %1\n@exit /b 3\n")

    done = windows.agent("exec", OPEN, "--", *worker)

    assert (done.returncode, done.stdout) == (status, printed), done.stderr


def workers(windows):
    lines = windows.host.processes().items()
    return [pid for pid, line in lines if "waits.py" in line and "agent.pyz" not in line]


def start_waiting(windows):
    agent = windows.start(
        PYTHON, AGENT, "exec", OPEN, "--", PYTHON, windows.write(r"C:\work\waits.py", WAITS)
    )
    assert agent.stdout.readline() == "ready\n"
    return agent


def test_ctrl_c_is_the_workers_to_answer(windows):
    agent = start_waiting(windows)

    # Wine turns SIGINT into Ctrl-C, which a console sends to both.
    os.kill(agent.pid, signal.SIGINT)
    windows.host.run("sh", "-c", 'kill -s INT "$@"', "sh", *workers(windows), check=True)

    assert agent.wait(60) == 42


def test_the_worker_ends_with_the_agent(windows):
    agent = start_waiting(windows)
    assert workers(windows)

    agent.kill()

    wait_until(lambda: not workers(windows), "the worker to end")


def test_names_of_variables_ignore_case(windows):
    report = windows.check(
        "--env=my_queue=Fast", "--env=OTHER=fast", "--env=NOPE", env={"My_Queue": "Fast", "other": "Fast"}
    )

    assert {(each["code"], each["subject"]) for each in report.findings} == {
        ("env.missing", "NOPE"),
        ("env.mangled", "OTHER"),
    }
    assert 'set "NOPE=' in report.finding("env.missing")["fix"]


def test_a_missing_and_a_full_temp_are_named(windows):
    windows.host.tmpfs(windows.place(r"C:\small"), "size=4k,mode=1777")

    missing = windows.check(after=r"set TEMP=C:\gone").finding("fs.not-writable", subject="TEMP")
    full = windows.check(after=r"set TMP=C:\small").finding("fs.full", subject="TEMP")

    assert missing["summary"] == "TEMP does not exist"
    assert "TEMP and TMP" in missing["fix"]
    assert "TEMP and TMP" in full["fix"]
    assert list(windows.host.path(windows.place(r"C:\Temp")).iterdir()) == []


def test_a_drive_that_a_needed_variable_names_is_missing_or_mapped(windows):
    windows.batch(r"reg add HKCU\Network\S /v RemotePath /d \\files\data /f", check=True)

    unneeded = windows.check(after=r"set Data=S:\in")
    missing = windows.check("--env=data", after=r"set Data=S:\in")
    windows.batch(r"reg add HKLM\Software\Wine\Drives /v m: /d network /f", check=True)
    windows.link("/tmp", f"{PREFIX}/dosdevices/m:")
    windows.reboot()
    mapped = windows.check("--env=data", after=r"set Data=M:\in")

    assert unneeded.verdict == "ok"
    assert r"\\files\data in place of S:" in missing.finding("fs.mapped-drive", severity="error")["fix"]
    assert mapped.finding("fs.mapped-drive", severity="warning")["subject"] == "M:"
