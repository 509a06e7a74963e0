"""The listening end of the tests between nodes."""

import contextlib
import hmac
import socket
import time
from typing import Any, Generator, Optional, Set

from probes.network import peer_stream as stream
from probes.network.loop import READABLE, Loop, Wait
from probes.network.protocol import ID_LENGTH
from probes.plan import Plan

MAX_CONNECTIONS = 256  # to one listener, in one round
MAX_MESSAGE = 4 << 20
MAX_TURN = 2.5  # after this, a caller that has gone silent keeps nobody waiting
TURN_POLL = 0.005


class PeerServer:
    def __init__(self, plan: Plan, own_id: str, loop: Loop[Any], until: float) -> None:
        self._plan = plan
        self._id = own_id.encode()
        self._loop = loop
        self._until = until
        self._measuring: Optional[socket.socket] = None
        self._turn_ends = 0.0
        self._buffer = bytearray(stream.CHUNK)
        self.callers: Set[bytes] = set()  # the ids of those that have proved themselves
        self.open = 0  # their connections. A caller keeps these until it has made all its tests.

    def accept(self, listener: socket.socket) -> Generator[Wait, bool, None]:
        listener.setblocking(False)
        for _ in range(MAX_CONNECTIONS):
            if not (yield Wait(self._until, listener, READABLE)):
                return
            with contextlib.suppress(OSError):
                self._loop.spawn(self._serve(listener.accept()[0]))

    def _serve(self, sock: socket.socket) -> Generator[Wait, bool, None]:
        with sock, contextlib.suppress(OSError):
            sock.setblocking(False)
            said = yield from stream.receive(sock, stream.GREETING_LENGTH, self._until)
            caller = said[:ID_LENGTH]
            if not hmac.compare_digest(said, stream.greeting(self._plan, caller)):
                return
            _notice_a_dead_peer(sock)
            sock.send(stream.proof(self._plan, caller, self._id))
            self.callers.add(caller)
            self.open += 1
            try:
                while (yield from self._take_message(sock)):
                    sock.send(b".")
            finally:
                self.open -= 1
                if self._measuring is sock:
                    self._turn_ends = 0.0

    def _take_message(self, sock: socket.socket) -> Generator[Wait, bool, bool]:
        (left,) = stream.HEADER.unpack((yield from stream.receive(sock, stream.HEADER.size, self._until)))
        if not left:
            while time.monotonic() < self._turn_ends:
                yield Wait(time.monotonic() + TURN_POLL)
            self._measuring, self._turn_ends = sock, time.monotonic() + MAX_TURN
        while 0 < left <= MAX_MESSAGE:
            try:
                received = sock.recv_into(self._buffer, min(left, stream.CHUNK))
            except BlockingIOError:
                if (yield Wait(self._until, sock, READABLE)):
                    continue
                received = 0
            if not received:
                break
            left -= received
        return not left


def _notice_a_dead_peer(sock: socket.socket) -> None:
    """Within seconds, and also one whose reset was lost."""
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    with contextlib.suppress(AttributeError, OSError):  # Windows has these only since 2017
        for option in (socket.TCP_KEEPIDLE, socket.TCP_KEEPINTVL):
            sock.setsockopt(socket.IPPROTO_TCP, option, 1)
