"""Puts agents that run at the same time in small groups, whose members dial one another.

Groups do not overlap, so the cost grows with the number of nodes and not with its square. Only the
members of a group that is still filling hold a connection.
"""

from collections import Counter
from dataclasses import dataclass, field

import trio

from coordinator.collector.dial_back import check_endpoint
from coordinator.collector.http import Refusal
from coordinator.runs.events import ENDED, HELD
from coordinator.runs.history import JobHistory
from coordinator.runs.recorder import Recorder
from probes.network.protocol import Company, Door, Guest

GROUP_SIZE = 4
POLL_INTERVAL = 0.1  # for whether more jobs can still arrive
MAX_STARTS = 4  # of one job on one node, as a scheduler may run it again


@dataclass(slots=True)
class _OpenGroup:
    endpoints: list[Door] = field(default_factory=list)
    formed: trio.Event = field(default_factory=trio.Event)


class PeerGroups:
    def __init__(self, recorder: Recorder, wait: float) -> None:
        self._recorder = recorder
        self._wait = wait
        self._arrived: Counter[str] = Counter()
        self._awaited = list(recorder.history.jobs)
        self._open_groups: dict[tuple[str, ...], _OpenGroup] = {}

    async def join(self, request: Guest, source: str, login_address: str) -> Company:
        job = self._recorder.history.jobs.get(request.job)
        if job is None or self._arrived[request.job] >= MAX_STARTS * job.job.size:
            raise Refusal(403, "only the run's own jobs may join a peer group")
        if request.door:
            check_endpoint(request.door, source)
        self._arrived[request.job] += 1
        if request.door is None or (not request.site and self._site_is_unknown(job)):
            return Company()
        began = trio.current_time()
        # Nodes that came to different addresses may share no network, and then are no use to each other.
        endpoints = await self._gather((job.job.group, request.site, login_address), request.door)
        return Company(
            [endpoint for endpoint in endpoints if endpoint.address != source], trio.current_time() - began
        )

    async def _gather(self, place: tuple[str, ...], endpoint: Door) -> list[Door]:
        group = self._open_groups.setdefault(place, _OpenGroup())
        group.endpoints.append(endpoint)
        with trio.move_on_after(self._wait):
            while not group.formed.is_set() and not self._is_complete(group):
                with trio.move_on_after(POLL_INTERVAL):
                    await group.formed.wait()
        if not group.formed.is_set():
            del self._open_groups[place]
            group.formed.set()
        return group.endpoints

    def _is_complete(self, group: _OpenGroup) -> bool:
        expected = self._still_expected()
        # A full group keeps a place for the very last agent, which would otherwise be alone.
        return not expected or len(group.endpoints) >= GROUP_SIZE + (expected == 1)

    def _still_expected(self) -> int:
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
        return max(0, job.job.size - max(self._arrived[name], self._recorder.results_by_job[name]))

    def _site_is_unknown(self, job: JobHistory) -> bool:
        """A glidein's slot, whose site is not known. No agent is sent to dial another site."""
        nodes = self._recorder.history.nodes
        return not job.job.group and any(nodes[name].pilot for name in job.job.nodes[:1] if name in nodes)
