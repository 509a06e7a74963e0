"""How many connections the collector holds, which it drops to make room, and which it rejects."""

import contextlib
import enum
import resource
import socket
import time

import trio

from coordinator.collector.retry_after import RetrySchedule
from probes.network import busy

MAX_CONNECTIONS = 800
SPARE_FILES = 200  # for journals, listeners, dials to nodes and scheduler commands
HANDSHAKES_PER_TURN = 16  # so that the listeners are soon polled again
MAX_QUEUE = 256  # connections that wait for their handshake


class PeerState(enum.Enum):
    """Of a connection on which we wait for the peer. The value is how long we wait when room is needed."""

    SILENT = 0.0  # it has sent nothing
    NO_TOKEN = 5.0  # it has shown no token
    AUTHENTICATED = 10.0


class Admission:
    def __init__(self, digest: str) -> None:
        files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        self._capacity = min(MAX_CONNECTIONS, max(files // 2, files - SPARE_FILES) if files > 0 else 1 << 20)
        self._digest = digest
        self._open = 0
        self._awaited: dict[PeerState, dict[trio.CancelScope, float]] = {each: {} for each in PeerState}
        self._turns = trio.Semaphore(HANDSHAKES_PER_TURN)
        self._queued = 0
        self._retries = RetrySchedule()
        self.overloaded = False  # a possible agent was not served; whoever reads this resets it

    @property
    def has_room(self) -> bool:
        return self._open < self._capacity and not self.queue_is_full

    @property
    def queue_is_full(self) -> bool:
        return self._queued >= MAX_QUEUE

    async def make_room(self) -> None:
        """Keep an eighth of the capacity free, by dropping the peers that we have waited for longest."""
        wanted = excess = self._open - self._capacity * 7 // 8
        for state, awaited in self._awaited.items():
            while excess > 0 and awaited:
                scope, since = next(iter(awaited.items()))
                if time.monotonic() - since < state.value:
                    break
                del awaited[scope]
                scope.cancel()
                excess -= 1
                self.overloaded |= state is not PeerState.SILENT
        if excess < wanted:
            await trio.lowlevel.checkpoint()

    def enter(self) -> trio.CancelScope:
        """Count a new connection, which must run inside the scope that is returned."""
        self._open += 1
        return trio.CancelScope()

    def leave(self, scope: trio.CancelScope) -> None:
        self.serving(scope)
        self._open -= 1

    def awaiting(self, scope: trio.CancelScope, state: PeerState) -> None:
        self.serving(scope)
        self._awaited[state][scope] = time.monotonic()

    def serving(self, scope: trio.CancelScope) -> None:
        """The peer is waiting for us, so this connection is not dropped."""
        for awaited in self._awaited.values():
            awaited.pop(scope, None)

    async def take_turn(self) -> None:
        """For a handshake. Each round of the event loop lets only a few through."""
        self._queued += 1
        try:
            await self._turns.acquire()
            self._turns.release()
            self._retries.served()
        finally:
            self._queued -= 1

    def reject(self, sock: socket.socket) -> None:
        now = time.monotonic()
        with sock:
            with contextlib.suppress(OSError):
                if sock.recv(4096, socket.MSG_DONTWAIT):  # a flood of silent connections delays nobody
                    self._retries.reserve(now)
                    self.overloaded = True
            with contextlib.suppress(OSError):
                sock.send(busy.notice(self._digest, self._retries.wait(now)), socket.MSG_DONTWAIT)
