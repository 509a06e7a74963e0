"""Requests to the collector. The token leaves only after the peer has shown the run's certificate."""

import contextlib
import json
import socket
from typing import Any, BinaryIO, Iterator, NamedTuple

from probes.context import Endpoint
from probes.network.local import family_of, socket_address
from probes.plan import Plan

# Every path carries packets of this size, so requests cross an MTU black hole.
SAFE_SEGMENT = 536
LARGEST_REPLY = 1 << 20
MOST_HEADERS = 32


class Reply(NamedTuple):
    status: int
    body: Any


def call(plan: Plan, endpoint: Endpoint, path: str, body: Any, timeout: float) -> Reply:
    """POST a JSON value on a new connection. Every failure to get a reply is an OSError."""
    with connect(plan, endpoint, timeout) as tls:
        return request(tls, plan, path, body)


@contextlib.contextmanager
def connect(
    plan: Plan, endpoint: Endpoint, timeout: float, segment: int = SAFE_SEGMENT
) -> Iterator[socket.socket]:
    """A verified connection. A `segment` of 0 leaves the size of packets to the kernel."""
    try:
        from probes.network.pinning import client_context, is_pinned
    except ImportError as error:
        raise OSError("this Python has no ssl module") from error
    with socket.socket(family_of(endpoint.host), socket.SOCK_STREAM) as sock:
        sock.settimeout(timeout)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if segment:
            with contextlib.suppress(OSError):  # some kernels allow it only on a connected socket
                sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, segment)
        sock.connect(socket_address(*endpoint))
        with client_context().wrap_socket(sock) as tls:
            if not is_pinned(tls, plan.certificate):
                raise OSError("the peer showed another certificate")
            yield tls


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
