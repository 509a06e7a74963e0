"""The coordinator's commands that only read files, on Windows' CPython under wine."""

from tests.lab import Report

TESTS = "C:\\dialback\\tests\\"
START_LOG = """\
3/4 10:15:02 GetBinaryType() returned 0\r
3/4 10:15:02 start_procd: error received from procd: error: getProcInfo failed on own PID\r
"""


def test_explain_reads_a_pipe(windows):
    report = Report(windows.coordinator("explain", "-", "--format=json", input=START_LOG))

    assert "agent.pyz check" in report.finding("procd.process-info")["fix"]


def test_report_reads_a_run_from_linux(windows):
    done = windows.coordinator("report", TESTS + r"contract\released\runs\condor")

    assert done.returncode == 0, done.stderr
    assert "Give workers 10.2.0.1" in done.stdout


def test_a_command_that_needs_linux_says_so(windows):
    done = windows.coordinator("run")

    assert done.returncode == 2
    assert "needs a Linux submit host" in done.stderr
