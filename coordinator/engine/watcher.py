"""Follows submitted jobs, inspects those with no result, and removes those that will never run."""

import time
from collections.abc import Mapping, Sequence

import trio

from coordinator.diagnosis import no_result
from coordinator.engine import returned_files
from coordinator.engine.launch import LaunchWatch
from coordinator.engine.removal import remove
from coordinator.runs import events
from coordinator.runs.events import ENDED, HELD
from coordinator.runs.history import JobHistory
from coordinator.runs.recorder import Recorder
from coordinator.runs.records import ABSENT
from coordinator.schedulers.base import JobState, Scheduler

FIRST_INSPECTION = 10.0
MAX_INSPECTION_PAUSE = 300.0
OUTPUT_LAG = 10.0  # a file that a node wrote takes a moment to show on NFS


class Watcher:
    def __init__(self, recorder: Recorder, scheduler: Scheduler) -> None:
        self._recorder = recorder
        self._history = recorder.history
        self._scheduler = scheduler
        self._launches = LaunchWatch(recorder)
        self._inspection_pause = FIRST_INSPECTION
        self._next_inspection = trio.current_time() + FIRST_INSPECTION
        self._closed: set[str] = set()  # ended jobs about which there is nothing more to learn

    @property
    def idle(self) -> bool:
        """Whether no submitted job can still change."""
        return not self._live() and not self._just_ended()

    async def poll(self) -> bool:
        """Say whether any job changed its phase."""
        changed = await self._poll()
        await self._close_ended(wait_for_output=True)
        if trio.current_time() >= self._next_inspection:
            self._inspection_pause = min(1.5 * self._inspection_pause, MAX_INSPECTION_PAUSE)
            self._next_inspection = trio.current_time() + self._inspection_pause
            await self._inspect(
                [job for job in self._without_result() if time.time() - job.tried > FIRST_INSPECTION / 2]
            )
        stuck = [job for job in self._live() if self._will_never_run(job)]
        stuck += await self._launches.give_up_on()
        await remove(self._recorder, self._scheduler, stuck)
        return changed or bool(stuck)

    def until_inspection(self) -> float:
        return max(0.0, min(self._next_inspection, self._launches.next_look) - trio.current_time())

    async def final_poll(self) -> None:
        """The scheduler's reasons are gone once a job is removed, so they are saved first."""
        await self._poll()
        await self._close_ended(wait_for_output=False)
        await self._inspect(self._without_result())

    def _live(self) -> list[JobHistory]:
        return [job for job in self._history.jobs.values() if job.live]

    def _without_result(self) -> list[JobHistory]:
        return [job for job in self._live() if not self._recorder.results_by_job[job.job.name]]

    def _will_never_run(self, job: JobHistory) -> bool:
        if self._recorder.results_by_job[job.job.name]:
            return job.phase == HELD  # its output could not be copied
        return no_result.is_hopeless(self._recorder.run, self._history, job)

    def _just_ended(self) -> list[JobHistory]:
        return [
            job for name, job in self._history.jobs.items() if job.phase == ENDED and name not in self._closed
        ]

    async def _poll(self) -> bool:
        live = self._live()
        return await self._note(await self._scheduler.poll(live) if live else {})

    async def _note(self, states: Mapping[str, JobState]) -> bool:
        now, jobs = time.time(), self._history.jobs
        moved = any(state.phase != jobs[name].phase for name, state in states.items())
        await self._recorder.record(
            *(
                events.JobSeen(now, name, *state)
                for name, state in states.items()
                if state.phase != jobs[name].phase or not state.facts.items() <= jobs[name].facts.items()
            )
        )
        return moved

    async def _close_ended(self, wait_for_output: bool) -> None:
        ended = self._just_ended()
        await self._recorder.collect_files({job.job.name for job in ended})
        ready = [
            job for job in ended if job.outputs or not wait_for_output or time.time() - job.since > OUTPUT_LAG
        ]
        incomplete = [
            job for job in ready if not (job.outputs and self._recorder.results_by_job[job.job.name])
        ]
        await self._inspect(incomplete)
        await returned_files.collect(self._recorder, {job.job.name for job in ready})
        self._closed.update(job.job.name for job in ready)

    async def _inspect(self, jobs: Sequence[JobHistory]) -> None:
        if not jobs:
            return
        known = self._history.nodes
        names = [name for job in jobs for name in job.job.nodes]
        # An empty list is what a collector gives just after a restart, so it shows no node to have vanished.
        if names and (listed := await self._scheduler.list_nodes()):
            by_host = {node.host: node for node in listed}
            if any(known[name].host not in by_host for name in names):  # the reply may have been cut short
                by_host |= {node.host: node for node in await self._scheduler.list_nodes() or ()}
            current = [by_host.get(known[name].host, known[name]._replace(state=ABSENT)) for name in names]
            changed = [
                node._replace(name=name)
                for name, node in zip(names, current, strict=True)
                if (node.state, node.words) != (known[name].state, known[name].words)
            ]
            if changed:
                await self._recorder.record(events.NodesSeen(time.time(), changed))
        await self._note(await self._scheduler.inspect(jobs, known))
