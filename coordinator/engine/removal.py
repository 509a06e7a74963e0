"""Removes a run's jobs, and believes that they have gone only when the scheduler says so."""

import time
from collections.abc import Awaitable, Sequence
from typing import NamedTuple, TypeVar

import trio

from coordinator.errors import BadInput
from coordinator.runs import events
from coordinator.runs.history import JobHistory
from coordinator.runs.recorder import Recorder
from coordinator.schedulers.base import Scheduler, job_prefix
from coordinator.schedulers.commands import SchedulerDown
from probes.text import clip, duration

T = TypeVar("T")

REMOVAL_TIMEOUT = 30.0
FIRST_TIMEOUT = 8.0  # doubled when it is missed: neither a hung command nor a slow server defeats removal


class Leftovers(NamedTuple):
    jobs: Sequence[str] = ()  # ids, or names where no id is known
    problem: str = ""  # why they stay, or why the scheduler could not be asked

    def __str__(self) -> str:
        return f"{clip(' '.join(self.jobs), 400)} ({self.problem})"


async def remove(recorder: Recorder, scheduler: Scheduler, jobs: Sequence[JobHistory]) -> str:
    """Ask once. Returns the scheduler's complaint, if it has one."""
    if not jobs:
        return ""
    known = recorder.history.jobs
    try:
        if names := [name for job in jobs if (name := job.job.name) in known and not known[name].removed]:
            await recorder.record(events.Removed(time.time(), names))
    finally:  # even with a full disk
        complaint = await scheduler.cancel(jobs)
    return complaint


class Removal:
    def __init__(self, recorder: Recorder, scheduler: Scheduler) -> None:
        self._recorder = recorder
        self._scheduler = scheduler
        self._timeout = FIRST_TIMEOUT
        self._problem = ""

    async def remove_all(self, *, trust_records: bool) -> Leftovers:
        """With `trust_records`, a scheduler that cannot be asked is not waited for if they show no job."""
        history = self._recorder.history
        left = [job for job in history.jobs.values() if job.id and job.phase != events.ENDED]
        unnamed = history.in_doubt or ([] if trust_records else [f"{job_prefix(self._scheduler.run)}*"])
        with trio.move_on_after(REMOVAL_TIMEOUT):
            asked, pause = False, 0.1
            while True:
                if (listed := await self._attempt(self._scheduler.remaining(left))) is None:
                    pause = max(pause, 1.0)
                elif not listed:
                    return Leftovers()
                else:
                    left, unnamed = listed, []
                if not left and not unnamed:
                    break
                if not asked or pause >= 1.0:  # PBS forgets a request for a job that it then requeues
                    complaint = await self._attempt(remove(self._recorder, self._scheduler, left))
                    asked, self._problem = True, complaint or self._problem
                await trio.sleep(pause)
                pause = min(2 * pause, 4.0)
        slow = f"still listed {duration(REMOVAL_TIMEOUT)} after the request to remove them"
        return Leftovers([*(job.id for job in left), *unnamed], self._problem or slow)

    async def _attempt(self, call: Awaitable[T]) -> T | None:
        try:
            with trio.fail_after(self._timeout):
                return await call
        except trio.TooSlowError:
            self._problem = f"{self._scheduler.title} gave no answer in {duration(self._timeout)}"
            self._timeout *= 2
        except (SchedulerDown, BadInput) as error:  # the latter: a command is not on PATH
            self._problem = str(error)
        return None
