"""Records when the collector may have left agents unanswered, so that their nodes are not blamed."""

import contextlib
import time

import trio

from coordinator.collector.server import Collector
from coordinator.errors import StorageFailed
from coordinator.runs import events
from coordinator.runs.owner import Ownership, Spell
from coordinator.runs.recorder import Recorder

STALL = 2.0  # a look that is this late means that the collector was not answering either


class CrowdWatch:
    def __init__(self, collector: Collector, ownership: Ownership, recorder: Recorder) -> None:
        self._collector = collector
        self._ownership = ownership
        self._recorder = recorder
        self._last_two_looks = (time.time(), time.time())

    async def look(self) -> None:
        collector = self._collector
        now, (earlier, previous) = time.time(), self._last_two_looks
        self._last_two_looks = (previous, now)
        overflowed, crowded = collector.overflowed, collector.admission.crowded
        collector.overflowed = collector.admission.crowded = False
        # After a stall, a look can come before the listeners have had theirs.
        since = earlier if overflowed else previous
        if overflowed:
            self._ownership.overflowed(Spell(since, now))
            await trio.to_thread.run_sync(self._ownership.beat)
        if overflowed or crowded or now - previous > STALL:
            with contextlib.suppress(StorageFailed):
                await self._recorder.record(events.Crowded(now, since))
