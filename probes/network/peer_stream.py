"""What two agents say on a connection between them, and what the kernel knows of it.

The caller greets and the listener answers, each with proof of the run's keys. After that the caller sends
messages, a length and that many zeros, and the listener acknowledges each with one byte. An empty message
asks for the listener's undivided attention, for a measurement.
"""

import hmac
import socket
import struct
import time
from typing import Generator, NamedTuple

from probes.network.loop import READABLE, WRITABLE, Wait
from probes.network.protocol import ID_LENGTH
from probes.plan import Plan

PROOF_LENGTH = 16
GREETING_LENGTH = ID_LENGTH + PROOF_LENGTH
HEADER = struct.Struct("!I")
CHUNK = 1 << 17
HAS_COUNTERS = hasattr(socket, "TCP_INFO")  # without them, as on Windows, only connections are tested

_ZEROS = memoryview(bytes(CHUNK))
_TCP_INFO = struct.Struct("=2xB2xB10xI4xI40xI28xI16xQ28xIQ48xI")


class Counters(NamedTuple):
    """From struct tcp_info. Older kernels leave the later ones at 0."""

    timeouts: int  # of the oldest packet that is still unacknowledged
    options: int
    segment: int
    unacknowledged: int  # packets
    round_trip: int  # in microseconds
    resent: int
    bytes_acknowledged: int  # since Linux 4.1
    packets: int  # 4.6
    delivery_rate: int  # 4.9
    resent_needlessly: int  # 4.19
    is_whole: bool

    @property
    def lost(self) -> int:
        return self.resent - self.resent_needlessly


def counters(sock: socket.socket) -> Counters:
    info = sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TCP_INFO.size) if HAS_COUNTERS else b""
    return Counters._make((*_TCP_INFO.unpack(info.ljust(_TCP_INFO.size, b"\0")), len(info) == _TCP_INFO.size))


def greeting(plan: Plan, caller: bytes) -> bytes:
    """No byte of it is chosen by whoever named the address."""
    return caller + proof(plan, caller)


def proof(plan: Plan, *ids: bytes) -> bytes:
    return hmac.new((plan.token + plan.job_key).encode(), b" ".join(ids), "sha256").digest()[:PROOF_LENGTH]


def receive(sock: socket.socket, size: int, until: float) -> Generator[Wait, bool, bytes]:
    """Raises socket.timeout at `until`, and another OSError if the peer hangs up."""
    data = b""
    while len(data) < size:
        if not (yield Wait(until, sock, READABLE)):
            raise socket.timeout
        more = sock.recv(size - len(data))
        if not more:
            raise ConnectionResetError
        data += more
    return data


def send_message(sock: socket.socket, size: int, piece: int, until: float) -> Generator[Wait, bool, None]:
    """`size` bytes with the header, written `piece` at a time. Returns once they are acknowledged."""
    left = size - sock.send(HEADER.pack(size - HEADER.size) + _ZEROS[HEADER.size : min(size, piece)])
    while left:
        try:
            left -= sock.send(_ZEROS[: min(left, piece)])
        except BlockingIOError:
            if time.monotonic() > until or not (yield Wait(until, sock, WRITABLE)):
                raise socket.timeout from None
    yield from receive(sock, 1, until)


def drop_unsent(sock: socket.socket) -> None:
    """On closing. Otherwise the peer would not hear of the close until they had arrived."""
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
