"""How many connections the collector holds, and which one gives way."""

import resource
import time

import trio

MOST_CONNECTIONS = 800
SPARE_FILES = 200  # for journals, listeners and scheduler commands
# An honest agent shows its token well within this, so a stranger that has not may be closed to make room.
GRACE = 1.0


class Admission:
    def __init__(self) -> None:
        files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        self._capacity = min(MOST_CONNECTIONS, max(files // 2, files - SPARE_FILES) if files > 0 else 1 << 20)
        self._open = 0
        self._strangers: dict[trio.CancelScope, float] = {}  # oldest first
        self._vacancy = trio.Event()
        self._full_since = 0.0

    async def make_room(self) -> None:
        while self._open >= self._capacity:
            self._full_since = self._full_since or time.time()
            oldest = next(iter(self._strangers), None)
            if oldest and trio.current_time() - self._strangers[oldest] >= GRACE:
                del self._strangers[oldest]
                oldest.cancel()
            if self._vacancy.is_set():
                self._vacancy = trio.Event()
            with trio.move_on_after(GRACE / 10):
                await self._vacancy.wait()

    def enter(self) -> trio.CancelScope:
        """Count a new connection, which must run inside the scope that is returned."""
        scope = trio.CancelScope()
        self._open += 1
        self._strangers[scope] = trio.current_time()
        return scope

    def trust(self, scope: trio.CancelScope) -> None:
        self._strangers.pop(scope, None)

    def leave(self, scope: trio.CancelScope) -> None:
        self._strangers.pop(scope, None)
        self._open -= 1
        self._vacancy.set()

    def take_full_since(self) -> float:
        """When the collector first became full since this was last asked; 0 if it has not."""
        since, self._full_since = self._full_since, 0.0
        return since
