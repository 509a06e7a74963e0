"""Faults of the agent itself, staged inside the isolated work."""

import json
import os
import signal
import sys
import threading

import pytest

from agent import cli
from agent.pilot import isolation, worker
from probes.pilot import service

# Earlier tests may have left threads, which these children never touch.
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def hang():
    threading.Event().wait(600)


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def crash(*arguments, **options):
    raise KeyError("bug")


@pytest.mark.parametrize(
    ("fault", "limit", "expected"),
    [(hang, 1, "did not finish in 1 s"), (die, 60, "killed"), (crash, 60, "KeyError")],
)
def test_earlier_updates_outlive_a_fault_and_nothing_else_leaks(fault, limit, expected, capfd):
    def work():
        os.write(1, b"stray")
        yield {"child": os.getpid()}
        fault()

    updates = isolation.in_child(work, limit)

    assert expected in updates[isolation.FAULT]
    assert capfd.readouterr().out == ""
    with pytest.raises(ChildProcessError):
        os.waitpid(updates["child"], os.WNOHANG)


@pytest.fixture
def broken_agent(monkeypatch, capfd):
    def run(*words):
        monkeypatch.setattr(sys, "argv", ["probe-agent", *words])
        return cli.main(), *capfd.readouterr()

    monkeypatch.setattr(service, "dial", crash)
    interrupt = signal.getsignal(signal.SIGINT)
    yield run
    signal.signal(signal.SIGINT, interrupt)


def test_pick_and_exec_go_on_with_an_untested_address(broken_agent, monkeypatch):
    status, out, err = broken_agent("pick", "127.0.0.1:1,never-dialled.invalid:1")
    assert (status, out) == (0, "never-dialled.invalid:1\n")
    assert "untested" in err
    assert "KeyError" in err

    commands = []
    monkeypatch.setattr(worker, "exec_worker", commands.append)
    broken_agent("exec", "127.0.0.1:1", "--", "worker", "{port}")
    assert commands == [["worker", "1"]]


def test_check_blames_itself_and_not_the_node(broken_agent):
    def check(*words):
        return broken_agent("check", "127.0.0.1:1", *words)[:2]

    status, out = check("--format", "json")
    assert (status, json.loads(out)["verdict"]) == (4, "incomplete")
    assert check("--fail-on", "net.no-working-address")[0] == 0
    assert check("--format", "nagios")[0] == 3
    status, out = check("--format", "health")
    assert (status, out.split()[0]) == (0, "UNKNOWN")
    assert "DialbackHealthy = true" in check("--format", "classad")[1]
