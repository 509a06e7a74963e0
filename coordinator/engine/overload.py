"""Records when the collector may have left agents unanswered, so that their nodes are not blamed."""

import contextlib
import time

import trio

from coordinator.collector.server import Collector
from coordinator.errors import StorageFailed
from coordinator.runs import events
from coordinator.runs.owner import Interval, Ownership
from coordinator.runs.recorder import Recorder

STALL = 2.0  # a poll that is this late means that the collector was not answering either


class OverloadMonitor:
    def __init__(self, collector: Collector, ownership: Ownership, recorder: Recorder) -> None:
        self._collector = collector
        self._ownership = ownership
        self._recorder = recorder
        self._last_two_polls = (time.time(), time.time())

    async def poll(self) -> None:
        collector = self._collector
        now, (earlier, previous) = time.time(), self._last_two_polls
        self._last_two_polls = (previous, now)
        overflowed, overloaded = collector.overflowed, collector.admission.overloaded
        collector.overflowed = collector.admission.overloaded = False
        # After a stall, this poll can run before the listeners have been served.
        since = earlier if overflowed else previous
        if overflowed:
            self._ownership.overflowed(Interval(since, now))
            await trio.to_thread.run_sync(self._ownership.beat)
        if overflowed or overloaded or now - previous > STALL:
            with contextlib.suppress(StorageFailed):
                await self._recorder.record(events.Crowded(now, since))
