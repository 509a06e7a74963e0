"""Writes events and results to a run folder. Only the coordinator that owns the run has one."""

import contextlib
import time
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

import trio

from coordinator.errors import StorageFailed
from coordinator.runs import result_files
from coordinator.runs.contents import read_history
from coordinator.runs.decoding import decode
from coordinator.runs.events import NETWORK, Delivery, Event
from coordinator.runs.folder import RunFolder, read_lines
from coordinator.runs.journal import Journal, as_line
from coordinator.runs.records import Run
from probes.codec import CodecError, encode

BATCH_WAIT = 0.02  # seconds; a burst then costs a shared filesystem at most 50 fsyncs a second


class _OfJob(NamedTuple):
    job: str


class _Stored(NamedTuple):
    """As much of a delivery as is needed to count it."""

    id: str
    via: str
    result: _OfJob | None


class Recorder:
    def __init__(self, folder: RunFolder, run: Run) -> None:
        self.folder = folder
        self.run = run
        self.history = read_history(folder, run)
        self.results_by_job: Counter[str] = Counter()
        self.arrival = trio.Event()  # set by a new result; whoever waits on it replaces it
        self._job_names = {job.name for job in run.jobs}
        self._methods: dict[str, tuple[str, ...]] = {}
        for line in read_lines(folder.results):
            with contextlib.suppress(CodecError):
                stored = decode(_Stored, line)
                self._count(stored.id, stored.via, stored.result.job if stored.result else None)
        self._events = Journal(folder.events)
        self._results = Journal(folder.results)
        self.best_effort = False  # set while jobs are removed, which a failed write must not stop
        self.failure: StorageFailed | None = None  # the first that was passed over

    @property
    def result_count(self) -> int:
        return len(self._methods)

    @property
    def result_bytes(self) -> int:
        return self._results.size

    async def record(self, *events: Event) -> None:
        # In memory first: with a full disk, the jobs that were submitted must still be known, to be removed.
        for event in events:
            self.history.apply(event)
        if events:
            lines = (as_line({"event": type(event).__name__, **encode(event)}) for event in events)
            await self._append(self._events, *lines)

    async def store(self, *deliveries: Delivery) -> None:
        """Return once these are on disk. A result is stored once, and never replaced."""
        new = [
            delivery._replace(result=None) if delivery.id in self._methods else delivery
            for delivery in deliveries
            if delivery.via not in self._methods.get(delivery.id, ())
        ]
        if new and await self._append(self._results, *(as_line(encode(delivery)) for delivery in new)):
            for delivery in new:
                self._count(delivery.id, delivery.via, delivery.result["job"] if delivery.result else None)

    async def store_posted(self, identifier: str, job: str, source: str, text: bytes) -> None:
        """Like `store`, for a result that is still JSON text, and has been checked."""
        delivery = Delivery(time.time(), identifier, NETWORK, source)
        if identifier in self._methods:
            await self.store(delivery)
            return
        # Valid JSON has line breaks only where a space will do.
        before, _, after = as_line(delivery._asdict()).rpartition(b"null")
        line = before + text.replace(b"\n", b" ").replace(b"\r", b" ") + after
        with self.folder.storage.writing(self.folder.results):
            await self._results.append(line, wait=BATCH_WAIT)
        self._count(identifier, NETWORK, job)

    async def collect_files(self, jobs: Collection[str] | None = None) -> None:
        """Store what is in the inbox, and in the output of these jobs (by default, of all)."""
        run = self.run.plan.run
        now = time.time()  # not a file's time, which is set by another machine's clock
        shared = await trio.to_thread.run_sync(lambda: list(result_files.read_inbox(self.folder, run)))
        await self.store(*(delivery._replace(time=now) for delivery in shared))
        for delivery in shared:
            if delivery.id in self._methods:
                with contextlib.suppress(OSError):  # it is then read again, and still counts once
                    (self.folder.inbox / delivery.source).unlink()
        if jobs is not None and not jobs:
            return
        sizes = await trio.to_thread.run_sync(result_files.output_sizes, self.folder)
        wanted = {
            name: size for name, size in sizes.items() if jobs is None or name.partition(".")[0] in jobs
        }
        found = await trio.to_thread.run_sync(
            lambda: list(result_files.read_outputs(self.folder, run, wanted, self.history.outputs))
        )
        now = time.time()
        await self.store(*(delivery._replace(time=now) for _, deliveries in found for delivery in deliveries))
        await self.record(*(output._replace(time=now) for output, _ in found))

    async def _append(self, journal: Journal, *lines: bytes) -> bool:
        try:
            with self.folder.storage.writing(journal.path):
                await journal.append(*lines)
        except StorageFailed as error:
            if not self.best_effort:
                raise
            self.failure = self.failure or error
            return False
        return True

    def _count(self, identifier: str, via: str, job: str | None) -> None:
        if identifier not in self._methods:
            if job is None:
                return  # the line that carried the result was lost
            self.results_by_job[job if job in self._job_names else ""] += 1
            self.arrival.set()
        self._methods[identifier] = (*self._methods.get(identifier, ()), via)
