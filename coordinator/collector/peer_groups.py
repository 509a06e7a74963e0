"""Brings together agents that run at the same time, in small companies whose members dial one another.

Companies do not overlap, so the cost grows with the number of nodes and not with its square. Only the
members of a company that is still filling hold a connection.
"""

from collections import Counter
from dataclasses import dataclass, field

import trio

from coordinator.collector.dialling import check_door
from coordinator.collector.http import Refusal
from coordinator.runs.events import ENDED, HELD
from coordinator.runs.history import JobHistory
from coordinator.runs.recorder import Recorder
from probes.network.protocol import Company, Door, Guest

FULL = 4
GLANCE = 0.1  # at whether the jobs that are awaited can still come
MOST_STARTS = 4  # of one job on one node, as a scheduler may run it again


@dataclass(slots=True)
class _Forming:
    doors: list[Door] = field(default_factory=list)
    formed: trio.Event = field(default_factory=trio.Event)


class Meetings:
    def __init__(self, recorder: Recorder, wait: float) -> None:
        self._recorder = recorder
        self._wait = wait
        self._came: Counter[str] = Counter()
        self._awaited = list(recorder.history.jobs)
        self._forming: dict[tuple[str, ...], _Forming] = {}

    async def join(self, guest: Guest, source: str, login_address: str) -> Company:
        job = self._recorder.history.jobs.get(guest.job)
        if job is None or self._came[guest.job] >= MOST_STARTS * job.job.size:
            raise Refusal(403, "only the run's own jobs meet peers")
        if guest.door:
            check_door(guest.door, source)
        self._came[guest.job] += 1
        if guest.door is None or (not guest.site and self._may_be_anywhere(job)):
            return Company()
        began = trio.current_time()
        # Nodes that came to different addresses may share no network, and then are no use to each other.
        doors = await self._gather((job.job.group, guest.site, login_address), guest.door)
        return Company([door for door in doors if door.address != source], trio.current_time() - began)

    async def _gather(self, place: tuple[str, ...], door: Door) -> list[Door]:
        company = self._forming.setdefault(place, _Forming())
        company.doors.append(door)
        with trio.move_on_after(self._wait):
            while not company.formed.is_set() and not self._is_complete(company):
                with trio.move_on_after(GLANCE):
                    await company.formed.wait()
        if not company.formed.is_set():
            del self._forming[place]
            company.formed.set()
        return company.doors

    def _is_complete(self, company: _Forming) -> bool:
        to_come = self._still_to_come()
        # A full company keeps a place for the very last agent, which would otherwise be alone.
        return not to_come or len(company.doors) >= FULL + (to_come == 1)

    def _still_to_come(self) -> int:
        """Counted only as far as two."""
        history = self._recorder.history
        if history.limited and history.limited.window == 1 and self._recorder.run.jobs[0].size == 1:
            return 0  # the site runs one job at a time
        found = 0
        for position in reversed(range(len(self._awaited))):
            job = history.jobs.get(self._awaited[position])
            missing = self._missing(job) if job else 0
            if not missing:
                del self._awaited[position]
            if (found := found + missing) >= 2:
                break
        return found

    def _missing(self, job: JobHistory) -> int:
        if job.refusal or job.removed or job.phase in (ENDED, HELD):
            return 0
        name = job.job.name
        return max(0, job.job.size - max(self._came[name], self._recorder.results_by_job[name]))

    def _may_be_anywhere(self, job: JobHistory) -> bool:
        """A glidein's slot, whose site is not known. No agent is sent to dial another site."""
        nodes = self._recorder.history.nodes
        return not job.job.group and any(nodes[name].pilot for name in job.job.nodes[:1] if name in nodes)
