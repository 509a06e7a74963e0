"""The submit-and-poll loop, against a scheduler that is scripted to misbehave."""

import itertools
from collections import Counter

import pytest
import trio

from coordinator.engine import submitter, watcher
from coordinator.engine.driver import Driver
from coordinator.runs.folder import RunFolder
from coordinator.runs.recorder import Recorder
from coordinator.runs.records import Job, Login, Node, Run
from coordinator.schedulers.base import JobState, Pace, Scheduler
from coordinator.schedulers.commands import SchedulerDown, SchedulerRefuses
from coordinator.schedulers.job_spec import JobSpec
from probes.plan import Plan


class Killed(BaseException):
    """Stands for kill -9."""


class RefusesTooLate(SchedulerRefuses):
    """The job has been queued."""


class Scripted(Scheduler):
    title = "scripted"
    pace = Pace(window=1000, batch=250, first_pause=0.0, longest_pause=0.0)

    def __init__(self, limit=None, mishaps=(), ends=True):
        super().__init__(JobSpec(), None, "run")
        self.limit, self.mishaps, self.ends = limit, dict(mishaps), ends
        self.queue, self.accepted, self.calls, self.polls = set(), Counter(), 0, []

    def files(self, *_):
        return {}

    async def submit(self, jobs, nodes):
        self.calls += 1
        mishap = self.mishaps.get(self.calls)
        if isinstance(mishap, SchedulerRefuses) and not isinstance(mishap, RefusesTooLate):
            raise mishap
        if self.limit and len(self.queue) + len(jobs) > self.limit:
            raise SchedulerRefuses("qsub: would exceed queue generic's per-user limit")
        names = [job.name for job in jobs]
        self.queue.update(names)
        self.accepted.update(names)
        if mishap:  # after the job was accepted
            raise mishap
        return dict(zip(names, names, strict=True))

    async def find(self):
        return {name: name for name in self.queue}

    async def poll(self, jobs):
        self.polls.append(trio.current_time())
        if not self.ends:
            return {job.id: JobState("queued" if job.id in self.queue else "ended") for job in jobs}
        self.queue -= {job.id for job in jobs}
        return {job.id: JobState("ended") for job in jobs}

    async def cancel(self, jobs):
        self.queue -= {job.id for job in jobs}


@pytest.fixture
def new_run(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setattr(submitter, "SETTLING_TIME", 0)
    monkeypatch.setattr(watcher, "OUTPUT_LAG", -1)

    async def in_this_thread(function, *arguments, **_):
        return function(*arguments)

    # A virtual clock would leap ahead while a thread writes the journal.
    monkeypatch.setattr(trio.to_thread, "run_sync", in_this_thread)

    def made(size):
        names = [f"n{number}" for number in range(size)]
        plan = Plan("run", (), (), "", (), 1.0, 1.0)
        jobs = [Job(f"job-{name}", [name]) for name in names]
        run = Run(1, 0.0, 1e12, "pbs", Login("login", "alice"), plan, [Node(n, n) for n in names], jobs, 60)
        folder = RunFolder(tmp_path / "run")
        folder.create(run, {})
        return lambda: Recorder(folder, run)

    return made


async def test_ten_thousand_nodes_pass_under_a_job_limit_each_exactly_once(new_run):
    scheduler, recorder = Scripted(limit=300), new_run(10_000)()

    await Driver(recorder, scheduler, may_submit=True).drive()

    assert Counter(scheduler.accepted.values()) == {1: 10_000}


async def test_a_refused_first_job_is_the_only_one_offered(new_run):
    scheduler, recorder = Scripted(mishaps={1: SchedulerRefuses("qsub: Unknown queue")}), new_run(50)()

    await Driver(recorder, scheduler, may_submit=True).drive()

    assert scheduler.calls == 1
    assert {job.refusal for job in recorder.history.jobs.values()} == {"qsub: Unknown queue"}


async def test_a_job_that_is_queued_despite_an_error_is_followed_and_not_repeated(new_run):
    scheduler = Scripted(mishaps={1: RefusesTooLate("qsub: cannot locate new job 0.login")})

    await Driver(new_run(5)(), scheduler, may_submit=True).drive()

    assert (Counter(scheduler.accepted.values()), scheduler.queue) == ({1: 5}, set())


async def test_a_submission_whose_answer_is_lost_is_not_repeated(new_run):
    scheduler = Scripted(mishaps={2: SchedulerDown("qsub gave no answer in 60 s")})

    await Driver(new_run(5)(), scheduler, may_submit=True).drive()

    assert Counter(scheduler.accepted.values()) == {1: 5}


async def test_a_coordinator_killed_between_submitting_and_journalling_submits_nothing_twice(new_run):
    scheduler, reopen = Scripted(mishaps={2: Killed()}), new_run(400)
    with pytest.raises(Killed):
        await Driver(reopen(), scheduler, may_submit=True).drive()

    await Driver(reopen(), scheduler, may_submit=True).drive()

    assert Counter(scheduler.accepted.values()) == {1: 400}


async def test_polls_back_off_to_minutes_and_winding_down_removes_the_jobs(new_run, autojump_clock):
    scheduler = Scripted(ends=False)
    scheduler.pace = Pace(window=10, batch=1, first_pause=1.0, longest_pause=120.0)
    driver = Driver(new_run(2)(), scheduler, may_submit=True)

    with trio.move_on_after(1800):
        await driver.drive()
    pauses = [later - earlier for earlier, later in itertools.pairwise(scheduler.polls)]
    await driver.clean_up("deadline")

    assert max(pauses) >= 120
    assert len(pauses) < 45
    assert scheduler.queue == set()


async def test_a_passing_refusal_loses_no_node(new_run):
    scheduler = Scripted(mishaps={2: SchedulerRefuses("sbatch: error: something unheard of")})

    await Driver(new_run(5)(), scheduler, may_submit=True).drive()

    assert Counter(scheduler.accepted.values()) == {1: 5}


async def test_a_job_whose_fate_is_unknown_at_the_end_is_named_and_removed_later(
    new_run, monkeypatch, autojump_clock
):
    scheduler, reopen = Scripted(mishaps={1: Killed()}, ends=False), new_run(1)
    recorder = reopen()
    driver = Driver(recorder, scheduler, may_submit=True)
    with pytest.raises(Killed):
        await driver.drive()

    async def no_answer():
        raise SchedulerDown("squeue gave no answer in 60 s")

    with monkeypatch.context() as outage:
        outage.setattr(scheduler, "find", no_answer)
        await driver.clean_up("interrupted")
    assert recorder.history.finished.left_behind == ["job-n0"]

    await Driver(reopen(), scheduler, may_submit=False).clean_up("cancelled")

    assert (scheduler.queue, reopen().history.finished.left_behind) == (set(), ())
