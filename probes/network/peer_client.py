"""The calling end of the tests between nodes: a connection, a full-sized packet, then loss and speed."""

import contextlib
import socket
import time
from typing import Generator, List, NamedTuple, Optional

from probes.network import local
from probes.network import peer_stream as stream
from probes.network.attempt import attempt
from probes.network.loop import Wait
from probes.network.records import TIMEOUT, WRONG_PEER, Attempt, Dial
from probes.plan import Plan

STALL = 1.6  # TCP has by then sent a packet four times, unless its handshake lost one
SMALLER_PACKETS = (1500, 1280)
TRAIN, TRAIN_PACKET = 8, 256  # so few and small that the slowest link's queue holds them
TAIL_PROBE = 0.002  # the least time after which TCP resends the last packet of a train
BURST_PART = 256 << 10
TURN_WAIT = 3.0
_TIMESTAMPS = 1


class Sizes(NamedTuple):
    """Of IP packets, in bytes."""

    passes: int  # 0 if only the greeting did
    vanishes: int


class Measurement(NamedTuple):
    packets: int
    lost: int
    round_trip: float
    speed: int  # in bytes a second


class Link(NamedTuple):
    """A conclusive test of one of a peer's listeners."""

    source: str  # this node's address on that network
    address: str
    port: int
    in_range: bool
    failure: Optional[Dial] = None
    stall: Optional[Sizes] = None
    measured: Optional[Measurement] = None
    span_end: int = 0  # where the first port of the range was blocked, a sample passed from `port` to here


class PeerClient:
    def __init__(self, plan: Plan, own_id: str, peer_id: str, link: Link) -> None:
        self._greeting = stream.greeting(plan, own_id.encode())
        self._answer = stream.proof(plan, own_id.encode(), peer_id.encode())
        self._sockets: List[socket.socket] = []
        self._was_resent = False  # a packet that vanished
        self.peer_id = peer_id
        self.link = link
        self.conclusive = False
        self.ready: Optional[socket.socket] = None  # a connection that has passed

    def test(self, timeout: float, listens_until: float, until: float) -> Generator[Wait, bool, None]:
        """A failure proves something only if it ended while the peer was sure to be listening."""
        link = self.link
        with contextlib.suppress(OSError):  # the peer is slow or gone, or this node is out of sockets
            dialled = yield from self._connect(0, timeout, min(until, listens_until + timeout))
            if not dialled.error:
                self.conclusive = True
                yield from self._try_sizes(timeout, until)
            elif time.monotonic() < listens_until:
                hardware = local.neighbour(link.address)
                failure = Dial(
                    link.address,
                    link.port,
                    [dialled],
                    local.source_for(link.address),
                    no_neighbour=dialled.error == TIMEOUT and hardware == "",
                    neighbour=hardware or "",
                )
                self.link, self.conclusive = link._replace(failure=failure), True

    def close(self) -> None:
        for sock in self._sockets:
            sock.close()

    def _connect(self, segment: int, timeout: float, answer_by: float) -> Generator[Wait, bool, Attempt]:
        sock = local.outgoing_socket(self.link.address, segment)
        self._sockets.append(sock)
        sock.setblocking(False)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        now = time.monotonic()
        dialled = yield from attempt(self.link.address, self.link.port, "", now, now + timeout, on=sock.dup())
        if dialled.error:
            return dialled
        sock.send(self._greeting)
        if (yield from stream.receive(sock, stream.PROOF_LENGTH, answer_by)) != self._answer:
            return dialled._replace(reached=WRONG_PEER, error="not the peer")
        return dialled

    def _try_sizes(self, timeout: float, until: float) -> Generator[Wait, bool, None]:
        """A stall counts only if it happens again, after smaller packets have been tried."""
        full = yield from self._size_that_vanishes()
        if not full:
            return
        passes = 0
        for size in SMALLER_PACKETS:
            if size < full and not passes and not (yield from self._retry(size, timeout, until)):
                passes = size
        vanishes = yield from self._retry(0, timeout, until)
        if vanishes and not self._was_resent:  # a lossy link may lose two packets by chance
            vanishes = yield from self._retry(0, timeout, until)
        if vanishes:
            self.link, self.ready = self.link._replace(stall=Sizes(passes, full)), None
        self.conclusive = True

    def _retry(self, size: int, timeout: float, until: float) -> Generator[Wait, bool, int]:
        self.conclusive = False
        if (yield from self._connect(size and size - self._headers(), timeout, until)).error:
            raise ConnectionError
        return (yield from self._size_that_vanishes())

    def _size_that_vanishes(self) -> Generator[Wait, bool, int]:
        """One segment alone, as several would cross a virtual link in one piece, whatever its MTU."""
        sock = self._sockets[-1]
        segment = stream.counters(sock).segment or local.SAFE_SEGMENT  # a sandbox may not say
        try:
            yield from stream.send_message(sock, segment, segment, time.monotonic() + STALL)
            self.ready = sock
        except socket.timeout:
            stream.drop_unsent(sock)
            seen = stream.counters(sock)
            if seen.unacknowledged:  # or else the peer's kernel has it, and its agent is slow
                self._was_resent = self._was_resent or bool(seen.timeouts)
                return segment + self._headers() + 12 * (seen.options & _TIMESTAMPS)
        return 0

    def _headers(self) -> int:
        return 60 if ":" in self.link.address else 40

    def measure(self, packets: int, burst: int, seconds: float, until: float) -> Generator[Wait, bool, None]:
        """Small packets for loss, then a burst for speed, each for at most `seconds`."""
        sock = self.ready
        assert sock is not None
        with contextlib.suppress(OSError):
            stream.drop_unsent(sock)
            size = stream.HEADER.size
            yield from stream.send_message(sock, size, size, min(until, time.monotonic() + TURN_WAIT))
            before, written, late, speed = stream.counters(sock), 0, 0, 0
            with contextlib.suppress(socket.timeout):
                ends = time.monotonic() + seconds
                while written < packets and time.monotonic() < ends:
                    written, began = written + TRAIN, time.monotonic()
                    yield from stream.send_message(sock, TRAIN * TRAIN_PACKET, TRAIN_PACKET, ends + STALL / 2)
                    late += time.monotonic() - began > TAIL_PROBE
                speed = burst
            after = stream.counters(sock)
            # A busy peer acknowledges late, and TCP then resends the last packet of a train in vain.
            # Older kernels do not count those, so the late trains stand in for them.
            lost = max(0, after.lost - before.lost - (0 if after.is_whole else late))
            if speed:
                speed = yield from _speed(sock, burst, min(seconds, STALL / 2))
            sent = after.packets - before.packets or written
            self.link = self.link._replace(measured=Measurement(sent, lost, after.round_trip / 1e6, speed))
        sock.close()


def _speed(sock: socket.socket, burst: int, seconds: float) -> Generator[Wait, bool, int]:
    """Of the burst's fastest part, by our timing or the kernel's: a wait for the CPU only ever slows one."""
    best, ends, size = 0, time.monotonic() + seconds, min(burst, BURST_PART)
    start = stream.counters(sock)
    for _ in range(burst // size):
        began = time.monotonic()
        try:
            yield from stream.send_message(sock, size, stream.CHUNK, ends)
        except socket.timeout:
            delivered = stream.counters(sock).bytes_acknowledged - start.bytes_acknowledged
            return best or (delivered and max(int(delivered / seconds), _kernel_speed(sock, start)))
        best = max(best, int(size / (time.monotonic() - began)), _kernel_speed(sock, start))
    return best


def _kernel_speed(sock: socket.socket, start: stream.Counters) -> int:
    """0 after a loss: the kernel may then time a lone packet, which a rate limit lets through at once."""
    now = stream.counters(sock)
    return 0 if now.lost > start.lost else now.delivery_rate
