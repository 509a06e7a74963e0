"""Requests to the collector. The token leaves only after the peer has shown the run's certificate."""

import contextlib
import json
import socket
import time
from typing import Any, BinaryIO, Callable, Iterator, NamedTuple, Type, TypeVar

from probes.codec import CodecError, decode, encode
from probes.context import Context, Endpoint
from probes.network.busy import Busy
from probes.network.dialer import jittered
from probes.network.local import SAFE_SEGMENT, outgoing_socket, socket_address
from probes.plan import Plan

T = TypeVar("T")

LARGEST_REPLY = 1 << 20
MOST_HEADERS = 32


class Declined(OSError):
    """The collector answered, so the path to it works."""


class Reply(NamedTuple):
    status: int
    body: Any


def call(plan: Plan, endpoint: Endpoint, path: str, body: Any, timeout: float) -> Reply:
    """POST a JSON value on a new connection. Every failure to get a reply is an OSError."""
    with _connect(plan, endpoint, timeout) as tls:
        return request(tls, plan, path, body)


def connect(context: Context, endpoint: Endpoint) -> socket.socket:
    """A verified connection, for a probe."""
    plan = context.plan
    return retry_while_busy(context, lambda: _connect(plan, endpoint, context.timeout(plan.dial_timeout)))


def retry_while_busy(context: Context, work: Callable[[], T]) -> T:
    """Retry when a busy collector says to, for as long as the agent can wait."""
    while True:
        try:
            return work()
        except Busy as busy:
            pause = jittered(busy.seconds)
            if not context.postpone(pause):
                raise
        time.sleep(pause)


def _connect(plan: Plan, endpoint: Endpoint, timeout: float) -> socket.socket:
    with open_port(endpoint, timeout, SAFE_SEGMENT) as sock:
        return verified(sock, plan, timeout)


@contextlib.contextmanager
def open_port(endpoint: Endpoint, timeout: float, segment: int) -> Iterator[socket.socket]:
    with outgoing_socket(endpoint.host, segment) as sock:
        sock.settimeout(timeout)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        sock.connect(socket_address(*endpoint))
        yield sock


def verified(sock: socket.socket, plan: Plan, timeout: float) -> socket.socket:
    try:
        from probes.network.pinning import secure
    except ImportError as error:
        raise OSError("this Python has no ssl module") from error
    return secure(sock, plan.certificate, timeout)


def ask(tls: socket.socket, plan: Plan, path: str, question: Any, answer: Type[T]) -> T:
    """A request whose reply is a record. Every failure to get that record is an OSError."""
    reply = request(tls, plan, path, encode(question))
    if reply.status != 200:
        raise Declined(f"the collector declined: {reply.body.get('error')}")
    try:
        return decode(answer, reply.body)
    except CodecError as error:
        raise Declined(f"the collector's reply is unreadable: {error}") from error


def request(tls: socket.socket, plan: Plan, path: str, body: Any) -> Reply:
    # By hand, because http.client imports the email package and doubles the agent's start-up time.
    payload = json.dumps(body, separators=(",", ":")).encode("ascii")
    head = (
        f"POST {path} HTTP/1.1\r\nHost: dialback\r\nAuthorization: Bearer {plan.token}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(payload)}\r\n\r\n"
    )
    tls.sendall(head.encode("ascii") + payload)
    with tls.makefile("rb") as stream:
        try:
            return _read_reply(stream)
        except (IndexError, ValueError) as error:
            raise OSError("the collector hung up before it had replied") from error


def _read_reply(stream: BinaryIO) -> Reply:
    status = int(stream.readline(1024).split()[1])
    length = 0
    for _header in range(MOST_HEADERS):
        name, _, value = stream.readline(1024).strip().partition(b":")
        if not name:
            break
        if name.lower() == b"content-length":
            length = min(int(value), LARGEST_REPLY)
    return Reply(status, json.loads(stream.read(length).decode("utf-8")))
