"""Dials back to agents. It connects and hangs up, and only ever to the address that asked."""

import hmac
import time
from collections import Counter
from dataclasses import dataclass, field

import trio

from coordinator.collector.http import Refusal
from probes.network.attempt import attempt
from probes.network.listening import FIRST_USER_PORT
from probes.network.local import needs_scope
from probes.network.protocol import MAX_SAMPLE, SAMPLE_WAIT, DialBack, DialRequest, NodeEndpoint
from probes.network.records import Attempt

MAX_AT_ONCE = 100  # within the files that admission keeps spare
MAX_PER_SOURCE = 16  # so that a leaked token cannot scan the ports of a NAT gateway
MAX_SAMPLES_AT_ONCE = 2
SAMPLE_TIMEOUT = 0.3
REPLY_WAIT = 0.2  # how long a request waits for the outcome; after that the agent must ask again


def check_endpoint(endpoint: NodeEndpoint, source: str) -> None:
    if endpoint.address != source or needs_scope(source):
        raise Refusal(403, "only the address from which a request comes can be dialled")
    if not FIRST_USER_PORT <= endpoint.port <= 65535:
        raise Refusal(403, f"only ports from {FIRST_USER_PORT} to 65535 can be dialled")


@dataclass(slots=True)
class _Dial:
    ended: trio.Event = field(default_factory=trio.Event)
    attempt: Attempt | None = None


class DialBacks:
    def __init__(self, timeout: float, job_key: str = "") -> None:
        self._timeout = timeout
        self._job_key = job_key
        self._sampled: set[str] = set()
        self._sampling = trio.CapacityLimiter(MAX_SAMPLES_AT_ONCE)
        self._unclaimed: dict[NodeEndpoint, _Dial] = {}
        self._by_source: Counter[str] = Counter()
        self._running = 0

    async def outcome(self, endpoint: NodeEndpoint, source: str, nursery: trio.Nursery) -> DialBack:
        """Start a dial, or tell how the one that was started has ended."""
        check_endpoint(endpoint, source)
        dial = self._unclaimed.get(endpoint) or self._start(endpoint, nursery)
        with trio.move_on_after(REPLY_WAIT):
            await dial.ended.wait()
        if dial.attempt:
            self._unclaimed.pop(endpoint, None)
        return DialBack(dial.attempt)

    async def sample(self, request: DialRequest, source: str) -> DialBack:
        """Which of these ports open. Once for an address, and only for the run's own jobs."""
        endpoints = [NodeEndpoint(request.address, port) for port in request.sample[:MAX_SAMPLE]]
        for endpoint in endpoints:
            check_endpoint(endpoint, source)
        if not (
            self._job_key
            and hmac.compare_digest(request.key.encode(errors="replace"), self._job_key.encode())
        ):
            raise Refusal(403, "only the run's own jobs may have a sample of ports dialled")
        if source in self._sampled:
            raise Refusal(429, "this address has reached its limit of dials", closing=False)
        self._sampled.add(source)
        opened = []

        async def dial(endpoint: NodeEndpoint) -> None:
            if not (await _connect(endpoint, SAMPLE_TIMEOUT)).error:
                opened.append(endpoint.port)

        with trio.move_on_after(SAMPLE_WAIT):
            async with self._sampling, trio.open_nursery() as nursery:
                for endpoint in endpoints:
                    nursery.start_soon(dial, endpoint)
        return DialBack(opened=opened)

    def _start(self, endpoint: NodeEndpoint, nursery: trio.Nursery) -> _Dial:
        if self._by_source[endpoint.address] >= MAX_PER_SOURCE:
            raise Refusal(429, "this address has reached its limit of dials", closing=False)
        if self._running >= MAX_AT_ONCE:
            raise Refusal(503, "too many dials are under way", closing=False)
        self._by_source[endpoint.address] += 1
        self._running += 1
        dial = self._unclaimed[endpoint] = _Dial()
        nursery.start_soon(self._dial, endpoint, dial)
        return dial

    async def _dial(self, endpoint: NodeEndpoint, dial: _Dial) -> None:
        try:
            dial.attempt = await _connect(endpoint, self._timeout)
        finally:
            self._running -= 1
            dial.ended.set()


async def _connect(endpoint: NodeEndpoint, timeout: float) -> Attempt:
    now = time.monotonic()
    steps = attempt(endpoint.address, endpoint.port, "", now, now + timeout)
    try:
        while True:
            sock = next(steps).sock
            assert sock is not None  # with no certificate to check, its one wait is for the connection
            with trio.move_on_after(timeout) as waiting:
                await trio.lowlevel.wait_writable(sock)
            steps.send(not waiting.cancelled_caught)
    except StopIteration as finished:
        outcome: Attempt = finished.value
        return outcome
    finally:
        steps.close()
