"""Accepts connections, and gives each a bounded share of time."""

import contextlib
import socket
import ssl
from collections.abc import Sequence
from pathlib import Path

import h11
import trio

from coordinator.collector.admission import Admission
from coordinator.collector.calls import Call
from coordinator.collector.http import Exchange, Refusal, header
from coordinator.collector.routes import Routes

HEAD_DEADLINE = 15.0  # for the handshake and a request's head
BODY_DEADLINE = 30.0  # for its body, and again for the reply
ACCEPT_PAUSE = 0.1
LINGER = 0.5


class Collector:
    def __init__(self, certificate: Path, routes: Routes) -> None:
        self.admission = Admission()
        self._routes = routes
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._tls.load_cert_chain(certificate)
        self._tls.num_tickets = 0  # no agent resumes a session

    async def serve(self, sockets: Sequence[socket.socket]) -> None:
        async with trio.open_nursery() as nursery:
            for sock in sockets:
                nursery.start_soon(self._accept, trio.socket.from_stdlib_socket(sock), nursery)

    async def _accept(self, listener: trio.socket.SocketType, nursery: trio.Nursery) -> None:
        with listener:
            while True:
                await trio.lowlevel.wait_readable(listener)
                await self.admission.make_room()
                try:
                    sock, peer = await listener.accept()
                except OSError:  # out of files, or a connection that was reset in the queue
                    await trio.sleep(ACCEPT_PAUSE)
                else:
                    call = Call(None, peer[0].partition("%")[0], sock.getsockname()[0], nursery)
                    nursery.start_soon(self._attend, sock, call, self.admission.enter())

    async def _attend(self, sock: trio.socket.SocketType, call: Call, scope: trio.CancelScope) -> None:
        try:
            with sock, scope, contextlib.suppress(OSError, trio.BrokenResourceError, h11.LocalProtocolError):
                stream = trio.SSLStream(
                    trio.SocketStream(sock), self._tls, server_side=True, https_compatible=True
                )
                exchange = Exchange(stream)
                try:
                    while await self._answer(exchange, call, scope):
                        pass
                except Refusal as refusal:
                    await exchange.reply(refusal.status, {"error": str(refusal)}, closing=True)
                    await _linger(sock)
        finally:
            self.admission.leave(scope)

    async def _answer(self, exchange: Exchange, call: Call, scope: trio.CancelScope) -> bool:
        scope.relative_deadline = HEAD_DEADLINE
        request = await exchange.head()
        if request is None:
            return False
        route = self._routes.admit(request.method, request.target, header(request, b"authorization"))
        self.admission.trust(scope)
        scope.relative_deadline = BODY_DEADLINE
        body = await exchange.body(request, route.largest_body)
        scope.relative_deadline = BODY_DEADLINE + route.waits
        try:
            answer = await route.answer(call._replace(body=body))
        except Refusal as refusal:
            if refusal.closing:
                raise
            return await exchange.reply(refusal.status, {"error": str(refusal)})
        return await exchange.reply(200, answer)


async def _linger(sock: trio.socket.SocketType) -> None:
    """Closing with unread data sends a reset, which can destroy the refusal before the peer reads it."""
    with trio.move_on_after(LINGER):
        while await sock.recv(65536):
            pass
