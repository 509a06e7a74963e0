"""Feeds a run's jobs to the scheduler through a sliding window, and never sends one twice."""

import time
from collections import deque

import trio

from coordinator.runs import events
from coordinator.runs.history import JobHistory
from coordinator.runs.recorder import Recorder
from coordinator.schedulers import codes
from coordinator.schedulers.base import Scheduler
from coordinator.schedulers.commands import SchedulerRefuses

SETTLING_TIME = 5.0  # a submit command that outlived its coordinator, or its timeout, may still get through
MAX_NODE_REFUSALS = 3  # for one kind of node
MAX_UNPLACED_JOBS = 16
MAX_BURST = 5.0  # of submissions, before the jobs already sent are polled
UNKNOWN_ID = "unknown"
UNREFUSABLE = ("export", "inherited")  # routes that need no option


class Submitter:
    def __init__(self, recorder: Recorder, scheduler: Scheduler, is_takeover: bool) -> None:
        self._recorder = recorder
        self._history = recorder.history
        self._scheduler = scheduler
        self._window = self._history.limited.window if self._history.limited else scheduler.pace.window
        self._batch = scheduler.pace.batch
        scheduler.refused_routes = tuple(self._history.refused_routes)
        self._refused_once: set[str] = set()
        self._may_have_lost_records = is_takeover
        self._any_accepted = any(job.id for job in self._history.jobs.values())

    @property
    def is_sure(self) -> bool:
        """Whether a job that the journal shows as unsent really is."""
        return not (self._may_have_lost_records and any(job.unsent for job in self._history.jobs.values()))

    async def fill_window(self) -> bool:
        """Submit what there is room for, and say whether the scheduler accepted any."""
        jobs = self._history.jobs.values()
        unsent = deque(job for job in jobs if job.unsent)
        live = before = sum(job.live for job in jobs)
        pause_at = trio.current_time() + MAX_BURST
        while unsent and live < self._window and trio.current_time() < pause_at:
            # One job goes first, so that a bad option is refused once.
            size = min(self._batch if self._any_accepted else 1, self._window - live, len(unsent))
            batch = [unsent.popleft() for _ in range(size)]
            try:
                await self._submit(batch)
            except SchedulerRefuses as refusal:
                await self._handle_refusal(batch, str(refusal), live)
                return live > before or not batch[0].unsent
            live += size
        return live > before

    async def resolve_unanswered(self) -> None:
        """Learn what became of a submission that got no answer, or whose record may have been lost."""
        names = self._history.in_doubt
        if names:
            await trio.sleep(max(0.0, min(SETTLING_TIME, self._history.now + SETTLING_TIME - time.time())))
        if self._may_have_lost_records:
            names = [*names, *_names([job for job in self._history.jobs.values() if job.unsent])]
        if not names:
            return
        known = await self._scheduler.find()
        await self._recorder.collect_files(set(names))
        # A scheduler with no history forgets a job that has ended, but not what the job left behind.
        ended = [
            name
            for name in names
            if name not in known and (self._history.jobs[name].outputs or self._recorder.results_by_job[name])
        ]
        ids = {name: known[name] for name in names if name in known} | dict.fromkeys(ended, UNKNOWN_ID)
        self._any_accepted = self._any_accepted or bool(ids)
        self._may_have_lost_records = False
        now = time.time()
        await self._recorder.record(
            events.Submitted(now, ids), *(events.JobSeen(now, name, events.ENDED, "", {}) for name in ended)
        )

    async def _submit(self, batch: list[JobHistory], placed: bool = True) -> None:
        await self._recorder.record(events.Submitting(time.time(), _names(batch)))
        jobs = [job.job if placed else job.job._replace(nodes=()) for job in batch]
        try:
            ids = await self._scheduler.submit(jobs, self._history.nodes)
        except SchedulerRefuses as refusal:
            # A site's wrapper, or a faulty server, can fail after the job has been queued.
            is_unknown = codes.codes_of(self._scheduler.name).refusal(str(refusal)).vague
            known = await self._scheduler.find() if is_unknown else {}
            ids = {name: known[name] for name in _names(batch) if name in known}
            if not ids:
                await self._recorder.record(events.Submitted(time.time(), {}))
                raise
        self._any_accepted = True
        await self._recorder.record(events.Submitted(time.time(), ids))

    async def _handle_refusal(self, batch: list[JobHistory], message: str, live: int) -> None:
        kind = codes.codes_of(self._scheduler.name).refusal(message).retry
        unsent = [job for job in self._history.jobs.values() if job.unsent]
        if self._any_accepted and kind == codes.LIMIT:
            await self._shrink(len(batch), live, message)
        elif kind == codes.NODE:
            await self._refuse(self._with_same_outcome(batch[0]), message)
        elif self._any_accepted:
            # Jobs like it were accepted, so this may have been a temporary fault.
            await self._refuse([job for job in batch if job.job.name in self._refused_once], message)
            self._refused_once.update(_names(batch))
        elif not await self._retry_simplified(unsent, kind, message):
            await self._refuse(unsent, message)

    async def _shrink(self, refused: int, live: int, message: str) -> None:
        if refused > 1:  # the limit may be on one submission, or lie anywhere within this one
            self._batch = refused // 2
            return
        self._window, self._batch = max(1, live), self._scheduler.pace.batch
        if not self._history.limited or self._history.limited.window != self._window:
            await self._recorder.record(events.Limited(time.time(), self._window, message))

    async def _retry_simplified(self, unsent: list[JobHistory], kind: str, message: str) -> bool:
        """Retry the first job without what only dialback wanted: its test variables, and its named node."""
        # Words that nobody knows may be of a passing fault, which must not be taken for a rule of the site.
        unchanged = [(True, ())] if codes.codes_of(self._scheduler.name).refusal(message).vague else []
        for placed, routes in [*unchanged, *self._simplifications(kind, has_node=bool(unsent[0].job.nodes))]:
            self._scheduler.refused_routes = routes
            try:
                await self._submit(unsent[:1], placed)
            except SchedulerRefuses:
                continue
            now = time.time()
            if routes:
                await self._recorder.record(events.RoutesRefused(now, routes, message))
            if not placed:
                await self._recorder.record(events.Unplaced(now, _names(unsent[:MAX_UNPLACED_JOBS]), message))
            return True
        return False

    def _simplifications(self, kind: str, has_node: bool) -> list[tuple[bool, tuple[str, ...]]]:
        """The smallest first. The route that inherits everything is the likeliest to be banned."""
        routes = tuple(
            route for route in reversed(list(self._scheduler.spec.carried)) if route not in UNREFUSABLE
        )
        fewer = list(dict.fromkeys([*((route,) for route in routes), *([routes] if routes else [])]))
        without_routes = [(True, dropped) for dropped in fewer]
        without_node = [(False, dropped) for dropped in [(), *fewer[-1:]]] if has_node else []
        if kind == codes.ROUTE:
            return without_routes + without_node[1:]
        return without_node[:1] + without_routes + without_node[1:] if kind == codes.PLACEMENT else []

    async def _refuse(self, jobs: list[JobHistory], message: str) -> None:
        if jobs:
            await self._recorder.record(events.Refused(time.time(), _names(jobs), message))

    def _with_same_outcome(self, refused: JobHistory) -> list[JobHistory]:
        """The job; and the rest for its kind of node, once it is clear that no such node will do."""
        similar = [job for job in self._history.jobs.values() if self._kind(job) == self._kind(refused)]
        is_clear = sum(bool(job.refusal) for job in similar) + 1 >= MAX_NODE_REFUSALS and not any(
            job.id for job in similar
        )
        return [job for job in similar if job.unsent] if is_clear else [refused]

    def _kind(self, job: JobHistory) -> list[tuple[str, str]]:
        return [(self._history.nodes[name].kind, self._history.nodes[name].queue) for name in job.job.nodes]


def _names(jobs: list[JobHistory]) -> list[str]:
    return [job.job.name for job in jobs]
