"""Accepts connections, and gives each a bounded share of time and memory."""

import contextlib
import socket
import ssl
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import h11
import trio

from coordinator.collector import sockets
from coordinator.collector.admission import Admission, PeerState
from coordinator.collector.calls import Call, Route
from coordinator.collector.http import Exchange, Refusal, announced_size, header
from coordinator.collector.routes import Routes
from coordinator.collector.stream import Stream

HEAD_DEADLINE = 15.0  # for the handshake and a request's head
BODY_DEADLINE = 30.0  # for its body, and again for the reply
ACCEPT_PAUSE = 0.1
SMALL_BODY = 32 * 1024
MAX_LARGE_BODIES = 16  # in memory at once; the others wait in the kernel


class Collector:
    def __init__(self, certificate: Path, digest: str, routes: Routes) -> None:
        self.admission = Admission(digest)
        self.overflowed = False  # the kernel may have dropped connections; whoever reads this resets it
        self._routes = routes
        self._large_bodies = trio.CapacityLimiter(MAX_LARGE_BODIES)
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._tls.load_cert_chain(certificate)
        self._tls.set_ecdh_curve("prime256v1")  # what agents offer; another would cost a round trip
        self._tls.num_tickets = 0  # no agent resumes a session

    async def serve(self, listeners: Sequence[socket.socket]) -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._routes.probes.serve_folder)
            nursery.start_soon(self._routes.probes.serve_tunnels)
            for listener in listeners:
                nursery.start_soon(self._accept, listener, nursery)

    async def _accept(self, listener: socket.socket, nursery: trio.Nursery) -> None:
        """Empty the kernel's queue each time: once it is full, the collector looks like a firewall."""
        longest_queue = sockets.longest_queue()
        listener.setblocking(False)
        with listener:
            while True:
                await trio.lowlevel.wait_readable(listener)
                await self.admission.make_room()
                for _ in range(longest_queue):
                    try:
                        self._receive(*listener.accept(), nursery)
                    except BlockingIOError:
                        break
                    except ConnectionError:  # reset in the queue
                        continue
                    except OSError:  # out of files
                        self.admission.overloaded = True
                        await trio.sleep(ACCEPT_PAUSE)
                else:
                    self.overflowed = True

    def _receive(self, sock: socket.socket, peer: Any, nursery: trio.Nursery) -> None:
        if self.admission.has_room:
            call = Call(b"", peer[0].partition("%")[0], sock.getsockname()[0], nursery)
            nursery.start_soon(self._handle, sock, call, self.admission.enter())
        else:
            self.admission.reject(sock)

    async def _handle(self, sock: socket.socket, call: Call, scope: trio.CancelScope) -> None:
        admission = self.admission
        try:
            with scope, contextlib.suppress(OSError, h11.LocalProtocolError):
                scope.relative_deadline = HEAD_DEADLINE
                admission.awaiting(scope, PeerState.SILENT)
                await trio.lowlevel.wait_readable(sock)
                admission.serving(scope)
                if not admission.queue_is_full:
                    await admission.take_turn()
                    with contextlib.closing(Stream(sock, self._tls)) as stream:
                        stream.answer_hello()
                        admission.awaiting(scope, PeerState.NO_TOKEN)
                        await self._serve_requests(stream, call, scope)
        finally:
            if sock.fileno() != -1:  # no stream took it over
                admission.reject(sock)
            admission.leave(scope)

    async def _serve_requests(self, stream: Stream, call: Call, scope: trio.CancelScope) -> None:
        first = await stream.receive()
        if not first:  # most agents only want to see the certificate
            return
        exchange = Exchange(stream, first)
        try:
            while await self._answer(exchange, call, scope):
                scope.relative_deadline = HEAD_DEADLINE
            return
        except Refusal as refusal:
            status, reason = refusal.status, str(refusal)  # the exception itself holds on to the body
        self.admission.awaiting(scope, PeerState.NO_TOKEN)
        await exchange.reply(status, {"error": reason}, closing=True)
        await stream.linger()

    async def _answer(self, exchange: Exchange, call: Call, scope: trio.CancelScope) -> bool:
        request = await exchange.head()
        if request is None:
            return False
        route = self._routes.admit(request.method, request.target, header(request, b"authorization"))
        is_large = announced_size(request, route.max_body) > SMALL_BODY
        self.admission.awaiting(scope, PeerState.AUTHENTICATED)
        scope.relative_deadline = BODY_DEADLINE
        async with self._large_bodies if is_large else contextlib.nullcontext():
            status, answer = await self._outcome(exchange, route, call, scope)
        self.admission.awaiting(scope, PeerState.AUTHENTICATED)
        return await exchange.reply(status, answer)

    async def _outcome(
        self, exchange: Exchange, route: Route, call: Call, scope: trio.CancelScope
    ) -> tuple[int, Any]:
        body = await exchange.body(route.max_body)
        self.admission.serving(scope)
        scope.relative_deadline = BODY_DEADLINE + route.waits
        try:
            return 200, await route.answer(call._replace(body=body))
        except Refusal as refusal:
            if refusal.closing:
                raise
            return refusal.status, {"error": str(refusal)}
