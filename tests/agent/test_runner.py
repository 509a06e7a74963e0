import json
import os
import signal
import subprocess
import sys
import threading
import time

import pytest

from agent import runner as runner_module
from agent.framing import unframe
from agent.runner import Runner
from agent.timeout import before_alarm, within
from probes import catalog
from probes.codec import encode
from probes.network import hello
from probes.plan import Plan
from probes.result import CRASHED, HUNG, STOPPED

SIGNALLED_JOB = """
import os, signal, sys, threading, time
from agent import job
from probes import catalog

def refuse(thread):
    raise RuntimeError("can't start new thread")

def hang(context):
    while "probe fine done" not in "".join(context.log.__self__._log_lines):
        time.sleep(0.01)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(600)

catalog.load = {"fine": lambda context: 1, "hang": hang}.get
if sys.argv[2] == "threadless":
    threading.Thread.start = refuse
os._exit(job.main(sys.argv[1].encode(), ["job=j1"]))
"""


def plan_of(*probes, time_limit):
    return Plan("r", (), (), "", probes, 1.0, time_limit)


def refuse(thread):
    raise RuntimeError("can't start new thread")


@pytest.fixture(params=["threads", "threadless"])
def mode(request, monkeypatch):
    if request.param == "threadless":
        monkeypatch.setattr(threading.Thread, "start", refuse)
    return request.param


@pytest.fixture
def hang():
    released = threading.Event()
    yield lambda *context: released.wait(600)
    released.set()


def test_a_probe_that_hangs_or_crashes_costs_only_itself(mode, hang, monkeypatch):
    probes = {"first": lambda _: 1, "crash": lambda _: 1 / 0, "hang": hang, "last": lambda _: 2}
    monkeypatch.setattr(catalog, "load", probes.get)
    monkeypatch.setattr(runner_module, "LEAST_TURN", 0.3)

    result = Runner(plan_of(*probes, time_limit=0.6), {}).run()

    assert result.observations == {"first": 1, "last": 2}
    assert [(failure.probe, failure.kind) for failure in result.failures] == [
        ("crash", CRASHED),
        ("hang", HUNG),
    ]
    assert "ZeroDivisionError: division by zero (test_runner.py:" in result.failures[0].detail
    assert any("no more threads" in line for line in result.log) == (mode == "threadless")


@pytest.mark.parametrize("threads", ["threads", "threadless"])
def test_sigterm_gives_a_partial_result(threads):
    plan = json.dumps(encode(plan_of("fine", "hang", time_limit=600)))
    command = [sys.executable, "-c", SIGNALLED_JOB, plan, threads]

    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)

    (result,) = unframe(done.stdout).results
    assert result["observations"] == {"fine": 1}
    assert result["failures"] == [{"probe": "hang", "kind": STOPPED, "detail": "SIGTERM"}]


def test_a_call_is_given_up_on_and_its_errors_pass(mode, hang):
    assert within(0.05, hang, "late") == "late"
    assert within(60, lambda: "done", "late") == "done"
    with pytest.raises(FileNotFoundError):
        within(60, lambda: os.stat("/no/such/file"), None)


def test_an_inner_alarm_leaves_the_outer_one_set(hang):
    def two_waits():
        before_alarm(0.01, hang, None)
        time.sleep(600)

    assert before_alarm(0.1, two_waits, "late") == "late"
    assert signal.getitimer(signal.ITIMER_REAL)[0] == 0


def test_the_log_says_why_a_probe_was_skipped(monkeypatch):
    probes = {
        "ran": lambda context: hello.Observation(),
        "left": lambda context: hello.Observation("no address"),
    }
    monkeypatch.setattr(catalog, "load", probes.get)

    log = "\n".join(Runner(plan_of("ran", "left", time_limit=5), {}).run().log)

    assert "probe ran done" in log
    assert "probe left skipped: no address" in log
    assert "probe left done" not in log
