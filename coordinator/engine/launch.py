"""Watches the launcher of a job that spans nodes, so that a hang is not left to the walltime."""

import math
import time

import trio

from coordinator.diagnosis.no_result import launch
from coordinator.runs import events
from coordinator.runs.history import JobHistory
from coordinator.runs.recorder import Recorder

PAUSE = 4.0


class LaunchWatch:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._jobs = [job for job in recorder.history.jobs.values() if job.job.size > 1]
        self._began: dict[str, float] = {}
        self.next_look = math.inf

    async def give_up_on(self) -> list[JobHistory]:
        """The jobs whose launch hangs, once the agents that did start have finished."""
        recorder, now = self._recorder, trio.current_time()
        running = [job for job in self._jobs if job.live and job.phase == events.RUNNING]
        if now < self.next_look < math.inf and running:
            return []
        self.next_look = now + PAUSE if running else math.inf
        if running:
            await recorder.collect_files({job.job.name for job in running})
        hung, timeout = [], launch.timeout_of(recorder.run)
        for job in running:
            name, seen = job.job.name, launch.launch_of(job)
            if max(len(seen.reached) if seen else 0, recorder.results_by_job[name]) >= job.job.size:
                self._jobs.remove(job)
            elif seen is None:
                # Its prologue may be slow, or the run folder out of its reach.
                self.next_look = now + max(PAUSE, (time.time() - job.since) / 4)
            elif (waited := now - self._began.setdefault(name, now)) >= timeout and not seen.working:
                facts = {launch.WAITED: str(int(waited)), launch.PRINTED: seen.printed}
                await recorder.record(events.JobSeen(time.time(), name, job.phase, "", facts))
                hung.append(job)
        return hung
