"""Many sockets on one thread, with generators for tasks.

Not a thread a socket, because a node at its process limit can start none. Not asyncio, whose import alone
costs more than a whole probe.
"""

import selectors
import socket
import time
from typing import Dict, Generator, Generic, Iterator, List, NamedTuple, Optional, TypeVar

from probes.platform import native

T = TypeVar("T")

READABLE = selectors.EVENT_READ
WRITABLE = selectors.EVENT_WRITE


class Wait(NamedTuple):
    """What a task yields. It is sent True when the socket is ready, and False at `until`."""

    until: float
    sock: Optional[socket.socket] = None
    ready_for: int = 0


class Loop(Generic[T]):
    def __init__(self) -> None:
        self._selector = native.Selector()
        self._new: List[Generator[Wait, bool, T]] = []
        self._waiting: Dict[Generator[Wait, bool, T], Wait] = {}

    def spawn(self, task: Generator[Wait, bool, T]) -> None:
        self._new.append(task)

    def cancel(self, task: Generator[Wait, bool, T]) -> None:
        if task in self._new:
            self._new.remove(task)
        self._unpark(task)
        task.close()

    def run(self) -> Iterator[T]:
        """Yield what each task returns, as it returns. Tasks may be spawned and cancelled meanwhile."""
        try:
            while self._new or self._waiting:
                while self._new:
                    yield from self._step(self._new.pop(0), None)
                for task, ready in self._due().items():
                    if task in self._waiting:
                        yield from self._step(task, ready)
        finally:
            for task in list(self._waiting):
                self.cancel(task)
            self._selector.close()

    def _due(self) -> Dict[Generator[Wait, bool, T], bool]:
        if not self._waiting:
            return {}
        soonest = min(wait.until for wait in self._waiting.values())
        events = self._selector.select(max(0.0, soonest - time.monotonic()))
        now = time.monotonic()
        due = {task: False for task, wait in self._waiting.items() if wait.until <= now}
        due.update((key.data, True) for key, _ in events)
        return due

    def _step(self, task: Generator[Wait, bool, T], ready: Optional[bool]) -> Iterator[T]:
        self._unpark(task)
        try:
            wait = next(task) if ready is None else task.send(ready)
        except StopIteration as finished:
            yield finished.value
        else:
            self._waiting[task] = wait
            if wait.sock is not None:
                self._selector.register(wait.sock, wait.ready_for, task)

    def _unpark(self, task: Generator[Wait, bool, T]) -> None:
        wait = self._waiting.pop(task, None)
        if wait is not None and wait.sock is not None:
            self._selector.unregister(wait.sock)
