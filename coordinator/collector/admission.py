"""How many connections the collector holds, which give way, and which are turned away."""

import contextlib
import enum
import resource
import socket
import time

import trio

from coordinator.collector.retry_after import Bookings
from probes.network import busy

MOST_CONNECTIONS = 800
SPARE_FILES = 200  # for journals, listeners, dials to nodes and scheduler commands
HANDSHAKES_A_TURN = 16  # so that the listeners are soon looked at again
LONGEST_LINE = 256  # of connections that wait for their handshake


class Standing(enum.Enum):
    """Of a connection whose peer is awaited. The value is how long that may last when room is needed."""

    MUTE = 0.0  # it has sent nothing
    STRANGER = 5.0  # it has shown no token
    KNOWN = 10.0


class Admission:
    def __init__(self, digest: str) -> None:
        files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        self._capacity = min(MOST_CONNECTIONS, max(files // 2, files - SPARE_FILES) if files > 0 else 1 << 20)
        self._digest = digest
        self._open = 0
        self._awaited: dict[Standing, dict[trio.CancelScope, float]] = {each: {} for each in Standing}
        self._turns = trio.Semaphore(HANDSHAKES_A_TURN)
        self._line = 0
        self._bookings = Bookings()
        self.crowded = False  # somebody who may be an agent was not served; whoever reads this resets it

    @property
    def has_room(self) -> bool:
        return self._open < self._capacity and not self.line_is_long

    @property
    def line_is_long(self) -> bool:
        return self._line >= LONGEST_LINE

    async def make_room(self) -> None:
        """Keep an eighth of the places free, at the cost of the peers that have kept us waiting longest."""
        wanted = excess = self._open - self._capacity * 7 // 8
        for standing, awaited in self._awaited.items():
            while excess > 0 and awaited:
                scope, since = next(iter(awaited.items()))
                if time.monotonic() - since < standing.value:
                    break
                del awaited[scope]
                scope.cancel()
                excess -= 1
                self.crowded |= standing is not Standing.MUTE
        if excess < wanted:
            await trio.lowlevel.checkpoint()

    def enter(self) -> trio.CancelScope:
        """Count a new connection, which must run inside the scope that is returned."""
        self._open += 1
        return trio.CancelScope()

    def leave(self, scope: trio.CancelScope) -> None:
        self.serving(scope)
        self._open -= 1

    def awaiting(self, scope: trio.CancelScope, standing: Standing) -> None:
        self.serving(scope)
        self._awaited[standing][scope] = time.monotonic()

    def serving(self, scope: trio.CancelScope) -> None:
        """The next move is ours, so this connection does not give way."""
        for awaited in self._awaited.values():
            awaited.pop(scope, None)

    async def take_turn(self) -> None:
        """For a handshake. Each round of the event loop lets only a few through."""
        self._line += 1
        try:
            await self._turns.acquire()
            self._turns.release()
            self._bookings.served()
        finally:
            self._line -= 1

    def turn_away(self, sock: socket.socket) -> None:
        now = time.monotonic()
        with sock:
            with contextlib.suppress(OSError):
                if sock.recv(4096, socket.MSG_DONTWAIT):  # a flood of mute connections delays nobody
                    self._bookings.book(now)
                    self.crowded = True
            with contextlib.suppress(OSError):
                sock.send(busy.notice(self._digest, self._bookings.wait(now)), socket.MSG_DONTWAIT)
