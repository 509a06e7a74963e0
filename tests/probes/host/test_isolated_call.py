"""Work that runs in a process of its own."""

import os
import time

import pytest

from probes.host import isolated_call
from probes.host.files import text_of
from tests.lab.machine import wait_until

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def square_unless_negative(number):
    if number < 0:
        time.sleep(3600)
    return number * number


def test_a_hang_costs_only_its_own_answer():
    assert isolated_call.each_isolated(square_unless_negative, [2, -1, 3], int, 1.5) == {0: 4, 1: None, 2: 9}


def test_what_was_never_tried_is_not_said_to_hang(monkeypatch):
    monkeypatch.setattr(isolated_call, "MOST_PROCESSES", 1)

    assert isolated_call.each_isolated(square_unless_negative, [-1, 3], int, 0.05) == {0: None}


def test_the_process_is_gone_afterwards():
    pid = isolated_call.isolated(os.getpid, int, 60)

    assert pid != os.getpid()
    wait_until(lambda: not text_of(f"/proc/{pid}/cmdline"), "the process to end")


def test_a_crash_is_raised_in_its_own_words():
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        isolated_call.isolated(lambda: 1 // 0, int, 60)


def test_the_process_holds_none_of_the_agents_files(tmp_path):
    def held():
        return " ".join(os.path.realpath(f"/proc/self/fd/{name}") for name in os.listdir("/proc/self/fd"))

    with (tmp_path / "job-output").open("w"):
        assert "job-output" in held()
        assert "job-output" not in isolated_call.isolated(held, str, 60)
