"""Tests every link to a list of partners, while they test theirs to this node."""

import time
from typing import Dict, Generator, Iterator, List, NamedTuple, Optional, Sequence, Tuple

from probes.context import Context
from probes.network.attempt import attempt
from probes.network.interfaces import on_link
from probes.network.listening import FIRST_USER_PORT, Listener, longest_run
from probes.network.loop import Loop, Wait
from probes.network.peer_client import Link, PeerClient
from probes.network.peer_server import PeerServer
from probes.network.peer_stream import HAS_COUNTERS
from probes.network.protocol import MAX_NETWORKS, MAX_SAMPLE, Member, node_dial_timeout
from probes.network.records import LocalAddress, Lookup
from probes.network.resolver import look_up
from probes.platform import native

LATEST_START = 2.0  # after the pairs were made. Every listener stays this much longer than a dial.
SIZES_TIME = 7.0  # for a link on which packets vanish
MEASURING_TIME = 15.0
SAMPLE_TIME = 1.2  # two tries of each port
MAX_SAMPLED = 2  # partners on one network whose range is searched
LOOKUP_TIME, ASKED_LOOKUP_TIME = 0.5, 3.0

# What a node sends on one network is shared among its partners, within these bounds for each.
PACKETS, PACKETS_PER_LINK = 2000, (32, 400)
BURST, BURST_PER_LINK = 8 << 20, (128 << 10, 2 << 20)
SECONDS, SECONDS_PER_LINK = 6.0, (0.1, 1.5)


class Partner(NamedTuple):
    id: str
    links: Sequence[Link]
    name: Optional[Lookup] = None  # of its host name, on this node


class Self(NamedTuple):
    id: str
    local: Sequence[LocalAddress]
    ends: Sequence[LocalAddress]  # those at which it listens
    source: str  # the one that the collector has seen, if any
    listeners: Sequence[Listener]


def links_to(own: Self, partner: Member) -> Iterator[Link]:
    """What may be dialled: addresses in this node's own subnets, and one that the collector has seen."""
    offers = partner.offers[:MAX_NETWORKS]
    shared = {}
    for end in sorted(own.ends, key=lambda end: end.prefix):
        shared.update({offer.address: end.address for offer in offers if on_link(end, offer.address)})
    if partner.routed and own.source and own.source not in shared.values():
        shared.setdefault(partner.routed, own.source)
    held = {each.address for each in own.local}
    for offer in offers:
        for port, in_range in ((offer.port, False), (offer.range_port, True)):
            if offer.address in shared and offer.address not in held and FIRST_USER_PORT <= port <= 65535:
                yield Link(shared[offer.address], offer.address, port, in_range)


class Round:
    def __init__(self, context: Context, own: Self, partners: Sequence[Member], measures: bool) -> None:
        self._context = context
        self._own = own
        self._partners = partners
        self._measures = measures
        self._timeout = node_dial_timeout(context.plan.dial_timeout)
        self._clients = [
            PeerClient(context.plan, own.id, partner.id, link)
            for partner in partners
            for link in links_to(own, partner)
        ]
        self._searched: List[str] = []
        self._names: Dict[str, Lookup] = {}
        self._tests_left = len(self._clients)
        self._busy = 1 + bool(self._clients)  # with the look-ups, and with the tests
        self._loop: Loop[None] = Loop()
        self._samples = {
            offer.address: offer.sample[:MAX_SAMPLE] for partner in partners for offer in partner.offers
        }
        self._stay = self._timeout + LATEST_START + SAMPLE_TIME * any(self._samples.values())
        self._until = time.monotonic() + context.timeout(self._stay + SIZES_TIME + measures * MEASURING_TIME)
        self._server = PeerServer(context.plan, own.id, self._loop, self._until)
        self._expected = {client.peer_id.encode() for client in self._clients}

    @property
    def troubled(self) -> bool:
        failed = any(client.link.failure or client.link.stall for client in self._clients)
        return failed or not self._expected <= self._server.callers

    def run(self, paired_at: float) -> List[Partner]:
        try:
            with native.enough_files(
                3 * len(self._clients) + 2 * MAX_SAMPLED * MAX_SAMPLE * len(self._own.ends)
            ):
                self._run(paired_at)
        finally:
            self._hang_up()
        return [
            Partner(
                partner.id,
                [each.link for each in self._clients if each.peer_id == partner.id and each.conclusive],
                self._names.get(partner.id),
            )
            for partner in self._partners
        ]

    def _run(self, paired_at: float) -> None:
        """All connections start at once, so that dropped ones cost one timeout between them."""
        loop, server, leaves = self._loop, self._server, time.monotonic() + self._stay
        for listener in self._own.listeners:
            loop.spawn(server.accept(listener.sock))
        for client in self._clients:
            loop.spawn(self._test(client, paired_at + self._stay))
        loop.spawn(self._look_up_names())
        loop.spawn(_sleep(leaves))
        for _ in loop.run():
            all_came = self._expected <= server.callers or time.monotonic() >= leaves
            if (all_came and not self._busy and not server.open) or time.monotonic() >= self._until:
                break

    def _test(self, client: PeerClient, listens_until: float) -> Generator[Wait, bool, None]:
        yield from client.test(self._timeout, listens_until, self._until)
        link = client.link
        if link.failure and link.in_range and self._searched.count(link.source) < MAX_SAMPLED:
            self._searched.append(link.source)
            yield from self._search_range(client, listens_until)
        self._tests_left -= 1
        if not self._tests_left:
            if self._measures and HAS_COUNTERS:
                yield from self._measure()
            self._hang_up()
            self._busy -= 1

    def _search_range(self, blocked: PeerClient, listens_until: float) -> Generator[Wait, bool, None]:
        """Finds a span of the range that opens, and puts its first port to the usual tests."""
        link, now = blocked.link, time.monotonic()
        sample = [port for port in self._samples[link.address] if FIRST_USER_PORT <= port <= 65535]
        errors: Dict[int, str] = {}

        def dial(port: int) -> Generator[Wait, bool, None]:
            errors[port] = (yield from attempt(link.address, port, "", now, now + SAMPLE_TIME)).error

        for port in set(sample):
            self._loop.spawn(dial(port))
        while len(errors) < len(set(sample)):
            yield Wait(time.monotonic() + 0.05)
        run = longest_run(sample, [port for port in errors if not errors[port]])
        if run:
            found = Link(link.source, link.address, run[0], True, span_end=run[-1])
            self._clients.append(PeerClient(self._context.plan, self._own.id, blocked.peer_id, found))
            yield from self._clients[-1].test(self._timeout, listens_until, self._until)

    def _measure(self) -> Generator[Wait, bool, None]:
        """One partner at a time, in the order of the schedule's rounds."""
        ready = {client.link.address: client for client in self._clients if client.ready}
        packets, burst, seconds = allowance(len(self._partners), len(ready))
        for client in ready.values():
            yield from client.measure(packets, burst, seconds, self._until)

    def _look_up_names(self) -> Generator[Wait, bool, None]:
        until = time.monotonic() + (ASKED_LOOKUP_TIME if self._measures else LOOKUP_TIME)
        for partner in self._partners:
            if time.monotonic() < until:
                self._names[partner.id] = yield from look_up(partner.hostname, until)
        self._busy -= 1

    def _hang_up(self) -> None:
        for client in self._clients:
            client.close()


def allowance(partners: int, links: int) -> Tuple[int, int, float]:
    """The small packets, the bytes of the burst and the seconds for measuring one link."""
    packets, burst = _share(PACKETS, partners, PACKETS_PER_LINK), _share(BURST, partners, BURST_PER_LINK)
    return int(packets), int(burst), _share(SECONDS, links, SECONDS_PER_LINK)


def _share(total: float, among: int, bounds: Sequence[float]) -> float:
    return max(bounds[0], min(bounds[1], total / max(1, among)))


def _sleep(until: float) -> Generator[Wait, bool, None]:
    yield Wait(until)
