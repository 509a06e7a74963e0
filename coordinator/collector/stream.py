"""TLS straight on a non-blocking socket. trio.SSLStream adds copies, locks and rounds of the event loop."""

import contextlib
import socket
import ssl
from collections.abc import Callable
from typing import TypeVar

import trio

T = TypeVar("T")

CHUNK = 16 * 1024  # the most that a TLS record holds
LINGER = 0.5


class Stream:
    def __init__(self, sock: socket.socket, context: ssl.SSLContext) -> None:
        sock.setblocking(False)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._tls = context.wrap_socket(sock, server_side=True, do_handshake_on_connect=False)

    def close(self) -> None:
        self._tls.close()

    def answer_hello(self) -> None:
        """The costly part of the handshake. Reading does the rest."""
        with contextlib.suppress(ssl.SSLWantReadError, ssl.SSLWantWriteError):
            self._tls.do_handshake()

    async def receive(self) -> bytes:
        # Waiting first lets other connections have a turn, however fast this peer sends.
        if not self._tls.pending():
            await trio.lowlevel.wait_readable(self._tls)
        return await self._when_ready(lambda: self._tls.recv(CHUNK))

    async def send(self, data: bytes) -> None:
        while data:
            data = data[await self._when_ready(lambda: self._tls.send(data)) :]  # noqa: B023

    async def linger(self) -> None:
        """Closing with unread data sends a reset, which can destroy a refusal before the peer reads it."""
        with trio.move_on_after(LINGER):
            while await self.receive():
                pass

    async def _when_ready(self, operation: Callable[[], T]) -> T:
        while True:
            try:
                return operation()
            except ssl.SSLWantReadError:
                wait = trio.lowlevel.wait_readable
            except ssl.SSLWantWriteError:
                wait = trio.lowlevel.wait_writable
            await wait(self._tls)
