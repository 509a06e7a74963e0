"""Fails each scheduler command and each write of a run in turn, on a virtual clock.

Whatever fails, no job remains, no healthy node is blamed, and the real cause is named. A seeded sample runs
by default, and `--all-faults` runs the whole list.
"""

import contextlib
import errno
import functools
import itertools
import json
import os
import random
import re
import shutil
import socket
import sys
import time
from collections import Counter

import pytest
import trio
import trio.testing

from coordinator.cli import main
from coordinator.engine.ownership import OwnedRun
from coordinator.runs import owner
from coordinator.runs.folder import RunFolder, as_json
from coordinator.runs.storage import Storage
from coordinator.schedulers import commands
from coordinator.schedulers.commands import Reply
from coordinator.schedulers.job_spec import SPEC_FILE, JobSpec
from tests.contract.support import RUNS
from tests.coordinator.engine import simulated

SCHEDULERS = {
    "slurm": ("slurm", simulated.Slurm),
    "pbs": ("openpbs", simulated.Pbs),
    "torque": ("openpbs", simulated.Pbs),
    "condor": ("condor", simulated.Condor),
}
SAMPLE = 12  # for each scheduler, of commands and of writes
HEALTHY = {"n1": "ok", "n2": "untested"}

# What a message must hold to name each fault. A command may have done its work before its reply is spoilt.
NAMED = {
    "error": ("gremlins",),
    "empty": ("empty reply", "gave no job id", "still listed"),
    "garbage": ("<html>", "still listed"),
    "cut": ("cannot be read", "not JSON", "gave no job id", "empty reply", "still listed"),
    "hang": ("gave no answer",),
}
WRITE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EIO)


class Site:
    """One run of two jobs, with the faults that it is to meet."""

    def __init__(self, scheduler, path, capsys):
        recorded, kind = SCHEDULERS[scheduler]
        run = RunFolder(RUNS / recorded).read_run()
        probes = [name for name in run.plan.probes if name != "transfer"]
        run = run._replace(plan=run.plan._replace(probes=probes))
        login = run.login._replace(hostname=socket.gethostname())
        run = run._replace(scheduler=scheduler, login=login, expires=2e10, nodes=run.nodes[:2])
        self.process = 0
        self.folder, self._capsys = RunFolder(path), capsys
        self.folder.create(run, {SPEC_FILE: as_json(JobSpec(command_timeout=5)), "job.sub": ""})
        outputs = {file.name: file.read_text() for file in (RUNS / recorded / "output").glob("*-1.*")}
        self.scheduler = kind(self.folder, outputs)
        self.scheduler.has_room = lambda: not self._is_full
        self.calls, self.writes, self._is_full = [], [], False
        self.mend()

    def mend(self):
        self.command_fault = self.write_fault = lambda _: None
        self._is_full = False

    def coordinator(self, command, *options):
        self.process += 1
        sys.argv[:] = ["coordinator", command, str(self.folder.path), *options]
        status, (out, err) = main(), self._capsys.readouterr()
        assert status != 4, err
        return status, out if "json" in options else re.sub(r"\s+", " ", err + out).strip()

    def run(self):
        return self.coordinator("resume", "--timeout", "30", "--full")

    def report(self):
        return json.loads(self.coordinator("report", "--format", "json")[1])

    def left(self):
        assert simulated.STRANGERS_JOB in self.scheduler.queued()
        return self.scheduler.queued()[1:]

    async def communicate(self, words, stdin, *_):
        await trio.sleep(0.01)
        self.calls.append(words[0])
        fault, takes_effect = self.command_fault(self.calls) or (None, True)
        reply = self.scheduler.answer(words, stdin) if takes_effect else Reply(0, "", "")
        if fault == "hang":
            await trio.sleep_forever()
        return {
            None: reply,
            "error": Reply(1, "", f"{words[0]}: gremlins\n"),
            "empty": Reply(0, "", ""),
            "garbage": Reply(0, "<html>502|Bad|Gateway|\\xff|</html>\n", ""),
            "cut": Reply(0, reply.out[: len(reply.out) // 2].rstrip(), ""),
        }[fault]

    def write(self, path):
        self.writes.append(path.name)
        number = self.write_fault(self.writes)
        self._is_full = bool(number)
        if number:
            raise OSError(number, os.strerror(number))


@pytest.fixture
def new_site(tmp_path, monkeypatch, capsys):
    for client in ("sbatch", "qsub", "condor_submit"):
        (tmp_path / client).touch(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setattr(sys, "argv", [])
    clock, start, current = trio.testing.MockClock(autojump_threshold=0), time.time(), []

    async def in_this_thread(function, *arguments, **_):  # the clock would leap ahead of a thread
        return function(*arguments)

    @contextlib.contextmanager
    def writing(storage, path, real=Storage.writing):
        with real(storage, path):
            if current:
                current[0].write(path)
            yield

    async def listen(*_, **__):
        """Results come by job output alone."""

    monkeypatch.setattr(trio, "run", functools.partial(trio.run, clock=clock))
    monkeypatch.setattr(time, "time", lambda: start + clock.current_time())
    monkeypatch.setattr(trio.to_thread, "run_sync", in_this_thread)
    monkeypatch.setattr(os, "fsync", lambda _: None)
    monkeypatch.setattr(owner, "drops", lambda *_: None)
    monkeypatch.setattr(owner, "identity", lambda _: str(current[0].process))  # each command is a new one
    monkeypatch.setattr(OwnedRun, "listen", listen)
    monkeypatch.setattr(Storage, "writing", writing)
    monkeypatch.setattr(commands, "_communicate", lambda *arguments: current[0].communicate(*arguments))

    def made(scheduler):
        current.clear()
        shutil.rmtree(tmp_path / "run", ignore_errors=True)
        current.append(Site(scheduler, tmp_path / "run", capsys))
        return current[0]

    return made


@pytest.fixture
def check_each(request):
    def checked(check, *choices):
        cases = list(itertools.product(*choices))
        if not request.config.getoption("--all-faults"):
            cases = random.Random(request.node.name).sample(cases, SAMPLE)
        failures = []
        for case in cases:
            try:
                check(*case)
            except AssertionError as error:
                failures.append(f"{case}: {str(error)[:700]}")
        if failures:
            pytest.fail(f"{len(failures)} of {len(cases)}:\n" + "\n".join(failures), pytrace=False)

    return checked


def states(report):
    return {name: node["state"] for name, node in report["nodes"].items()}


def codes(report):
    return {finding["code"] for finding in report["findings"]}


def undisturbed(site):
    assert (site.run()[0], site.left(), states(site.report())) == (3, [], HEALTHY)
    assert not [code for code in codes(site.report()) if code.startswith("run.")]
    return site


def assert_no_harm(site):
    """Once the fault has passed."""
    assert "failed" not in states(site.report()).values()
    assert site.coordinator("cancel") == (0, f"No job of {site.folder} remains.")
    assert site.left() == []
    assert max(Counter(job.name for job in site.scheduler.jobs.values()).values()) == 1


@pytest.mark.parametrize("scheduler", SCHEDULERS)
def test_a_command_fails(new_site, check_each, scheduler):
    calls = undisturbed(new_site(scheduler)).calls

    def check(position, fault, lasting, takes_effect):
        def command_fault(made):
            is_due = (
                len(made) > position and made[-1] == calls[position] if lasting else len(made) == position + 1
            )
            return (fault, takes_effect) if is_due else None

        site = new_site(scheduler)
        site.command_fault = command_fault
        _, said = site.run()
        report = site.report()

        if site.left():
            assert (lasting, "may remain" in said) == (True, True), said
        if site.left() or states(report) != HEALTHY or "sched.busy" not in codes(report):
            assert (lasting, any(words in said for words in NAMED[fault])) == (True, True), said
        site.mend()
        assert_no_harm(site)

    check_each(check, range(len(calls)), NAMED, (False, True), (False, True))


@pytest.mark.parametrize("scheduler", SCHEDULERS)
def test_a_write_fails(new_site, check_each, scheduler):
    writes = undisturbed(new_site(scheduler)).writes

    def check(position, lasting, then):
        number = WRITE_ERRORS[position % len(WRITE_ERRORS)]
        site = new_site(scheduler)
        site.write_fault = lambda made: (
            (len(made) > position if lasting else len(made) == position + 1) and number
        )
        _, said = site.run()

        assert (os.strerror(number) in said, site.left()) == (True, []), said
        site.mend()
        _, said = site.run() if then == "resume" else site.coordinator("report")
        assert os.strerror(number) in said, said
        assert "run.damaged" in codes(site.report())
        assert_no_harm(site)

    check_each(check, range(len(writes)), (False, True), ("resume", "report"))


class Killed(BaseException):
    """Stands for kill -9."""


def killed_with_a_job_queued(site):
    def kill(_):
        if len(site.scheduler.jobs) == 3 and site.writes.count("events.jsonl") > 5:
            raise Killed

    site.command_fault = kill
    with pytest.raises(Killed):
        site.run()
    site.mend()
    assert site.left()
    return site


@pytest.mark.parametrize("scheduler", SCHEDULERS)
@pytest.mark.parametrize("command", ["cancel", "resume"])
@pytest.mark.parametrize("kept", [0, 0.4])
def test_jobs_are_found_by_name_when_the_journal_has_lost_them(new_site, scheduler, command, kept):
    site = killed_with_a_job_queued(new_site(scheduler))
    os.truncate(site.folder.events, int(kept * site.folder.events.stat().st_size))

    site.run() if command == "resume" else site.coordinator("cancel")

    assert site.left() == []
    assert_no_harm(site)


@pytest.mark.parametrize("scheduler", SCHEDULERS)
@pytest.mark.parametrize("fault", ["empty", "garbage"])
def test_cancel_takes_no_comfort_from_a_scheduler_that_cannot_be_heard(new_site, scheduler, fault):
    site = killed_with_a_job_queued(new_site(scheduler))
    assert "run.interrupted" in codes(site.report())
    site.folder.events.write_text("")
    site.command_fault = lambda _: (fault, False)

    status, said = site.coordinator("cancel")

    assert (status, NAMED[fault][0] in said) == (1, True), said
    site.mend()
    assert_no_harm(site)


@pytest.mark.parametrize("scheduler", SCHEDULERS)
def test_cancel_needs_neither_room_nor_the_private_files(new_site, scheduler):
    site = killed_with_a_job_queued(new_site(scheduler))
    shutil.rmtree(site.folder.private)
    site.write_fault = lambda _: errno.ENOSPC

    status, said = site.coordinator("cancel")

    assert (status, site.left(), "No space left" in said) == (0, [], True), said
