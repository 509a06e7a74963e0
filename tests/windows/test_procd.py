"""The ProcD's needs on Windows, under wine. HTCondor's programs are stand-ins."""

import pytest

from tests.lab import wait_until
from tests.lab.windows import COUNTERS_KEY, Windows

PROCD = r"C:\condor\bin\condor_procd.exe"
OWN_PID = "error: getProcInfo failed on own PID"
OFF = f'reg add {COUNTERS_KEY} /v "Disable Performance Counters" /t REG_DWORD /d 1 /f'


def texts(finding):
    return " ".join(each["text"] for each in finding["evidence"])


def test_broken_counters_fail_a_node_of_the_pool_and_are_information_elsewhere(lab):
    windows = Windows(lab.host("w1", eth0="10.1.0.11/24"))

    alone = windows.check()
    windows.install_condor()
    windows.write(PROCD + ".err", OWN_PID)
    vanished = windows.check()

    assert (alone.exit, alone.finding("procd.process-info")["severity"]) == (0, "info")
    finding = vanished.finding("procd.process-info", severity="error")
    assert (vanished.exit, vanished.codes()) == (1, {"procd.process-info"})
    assert "no Process object" in texts(finding)
    assert OWN_PID in texts(finding)
    assert finding["fix"].endswith("\nlodctr /R")


def test_a_healthy_node_passes_and_keeps_no_process(windows):
    windows.install_condor()

    report = windows.check()

    assert (report.verdict, report.findings) == ("ok", [])
    assert "w1" in report.checked("procd", "passed")
    assert report.checked("cgroups", "skipped") == {"w1": "not available on Windows"}
    assert [line for line in windows.host.processes().values() if "condor" in line] == []


def test_the_pasted_fix_enables_disabled_counters(windows):
    windows.install_condor()
    windows.write(PROCD + ".err", OWN_PID)
    windows.batch(OFF, check=True)

    finding = windows.check().finding("procd.process-info", severity="error")
    windows.batch(finding["fix"].partition("\n")[2], check=True)
    windows.install_condor()

    assert "disabled" in finding["summary"]
    assert windows.check().findings == []


@pytest.mark.parametrize(
    ("fault", "words"), [("own", "its own id"), ("parent", "its parent's id"), ("size", "has 0 bytes")]
)
def test_counters_that_answer_wrongly_are_named(windows, fault, words):
    windows.install_condor()
    windows.write(PROCD + ".err", OWN_PID)

    report = windows.check(env={"LAB_COUNTERS": fault})

    assert words in texts(report.finding("procd.process-info", severity="error"))


def test_a_procd_that_starts_outweighs_the_query(windows):
    windows.install_condor()

    assert windows.check(env={"LAB_COUNTERS": "size"}).verdict == "ok"


def test_a_query_that_hangs_leaves_the_node_untested(windows):
    report = windows.check("--dial-timeout=1", env={"LAB_COUNTERS": "hang"})

    assert report.verdict == "incomplete"
    assert "performance counters" in texts(report.finding("probe.failed", subject="procd"))


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (
            {"PROCD_ADDRESS": r"C:\condor\procd_pipe", "PROCD_LOG": r"C:\gone\ProcLog"},
            {"procd.address": "CreateNamedPipe", "fs.not-writable": "(error 3)"},
        ),
        (
            {"PROCD_ADDRESS": "\\\\.\\pipe\\" + "x" * 300, "PROCD": r"C:\condor\bin\gone.exe"},
            {"procd.address": "(error 206)", "procd.binary": "(error 2)"},
        ),
    ],
    ids=["pipe and log", "long pipe and program"],
)
def test_bad_settings_are_named(windows, settings, expected):
    windows.install_condor(**settings)

    report = windows.check()

    assert (report.exit, report.codes()) == (1, set(expected))
    for setting, (code, words) in zip(settings, expected.items(), strict=True):
        assert words in texts(report.finding(code, subject=setting))


def test_a_leftover_procd_that_holds_the_pipe_is_named_unless_htcondor_runs(windows):
    def start(program, *words):
        process = windows.start(program, *words)
        wait_until(lambda: any(program in line for line in windows.host.processes().values()), program)
        return process

    windows.install_condor()
    started = [start(PROCD, "-A", r"\\.\pipe\condor/log")]
    try:
        finding = windows.check().finding("procd.address", severity="error")
        started.append(start(r"C:\condor\bin\condor_master.exe"))
        running = windows.check()
        windows.install_condor(**dict([finding["fix"].partition("\n")[2].split(" = ")]))
        started.pop().kill()
        moved = windows.check()
    finally:
        for process in started:
            process.kill()

    assert "a leftover condor_procd.exe" in texts(finding)
    assert running.findings == moved.findings == []
