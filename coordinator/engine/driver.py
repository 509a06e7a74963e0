"""The loop that submits and polls, and the clean-up after it."""

import contextlib
import time

import trio

from coordinator.engine import returned_files
from coordinator.engine.removal import Leftovers, Removal
from coordinator.engine.submitter import Submitter
from coordinator.engine.watcher import Watcher
from coordinator.errors import BadInput
from coordinator.runs import events
from coordinator.runs.recorder import Recorder
from coordinator.schedulers.base import Scheduler
from coordinator.schedulers.commands import SchedulerDown

BACKOFF = 1.5
FINAL_POLL_TIMEOUT = 15.0


class Driver:
    def __init__(
        self, recorder: Recorder, scheduler: Scheduler, may_submit: bool, is_takeover: bool = False
    ) -> None:
        """After a takeover, the journal may lack jobs that the scheduler has."""
        self._recorder = recorder
        self._history = recorder.history
        self._pace = scheduler.pace
        self._may_submit = may_submit
        self._submitter = Submitter(recorder, scheduler, is_takeover)
        self._removal = Removal(recorder, scheduler)
        self._watcher = Watcher(recorder, scheduler)

    async def drive(self) -> None:
        """Return when every job has reported or ended. Polls grow rarer while nothing changes."""
        pause = self._pace.first_pause
        while True:
            self._recorder.arrival = trio.Event()
            changed = await self._step()
            if self._done():
                return
            pause = self._pace.first_pause if changed else min(BACKOFF * pause, self._pace.longest_pause)
            await trio.sleep(self._pace.first_pause)
            until_inspection = self._watcher.until_inspection() or pause
            with trio.move_on_after(max(0.0, min(pause - self._pace.first_pause, until_inspection))):
                await self._recorder.arrival.wait()
                pause = self._pace.first_pause  # a job that has reported is about to end

    async def clean_up(self, reason: str, trust_records: bool = True) -> Leftovers:
        """Remove whatever jobs remain, even if the run folder can no longer be written."""
        self._recorder.best_effort = True
        with contextlib.suppress(SchedulerDown, BadInput), trio.move_on_after(FINAL_POLL_TIMEOUT):
            await self._submitter.resolve_unanswered()
            await self._watcher.final_poll()
            await self._note_outage("")
        leftovers = await self._removal.remove_all(trust_records=trust_records and self._submitter.is_sure)
        await returned_files.collect(self._recorder)
        await self._recorder.collect_files()
        await self._recorder.record(events.Finished(time.time(), reason, leftovers.jobs))
        return leftovers

    async def _step(self) -> bool:
        try:
            await self._submitter.resolve_unanswered()
            changed = await self._watcher.poll()
            if self._may_submit:
                changed |= await self._submitter.fill_window()
            outage = ""
        except SchedulerDown as error:
            changed, outage = False, str(error)
            await self._recorder.collect_files()
        await self._note_outage(outage)
        return changed

    async def _note_outage(self, words: str) -> None:
        if bool(words) != bool(self._history.outage):
            await self._recorder.record(events.Outage(time.time(), words))

    def _done(self) -> bool:
        jobs = self._history.jobs.values()
        if self._history.outage:  # then only the results can tell
            return all(self._recorder.results_by_job[job.job.name] >= job.job.size for job in jobs)
        return self._watcher.idle and not (self._may_submit and any(job.unsent for job in jobs))
