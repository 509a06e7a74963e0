"""Tests every link to a list of partners, while they test theirs to this node."""

import time
from typing import Dict, Generator, Iterator, List, NamedTuple, Optional, Sequence

from probes.context import Context
from probes.network.dialer import enough_files
from probes.network.interfaces import on_link
from probes.network.listening import FIRST_USER_PORT, Listener
from probes.network.loop import Loop, Wait
from probes.network.peer_client import Link, PeerClient
from probes.network.peer_server import PeerServer
from probes.network.protocol import MAX_NETWORKS, Member, node_dial_timeout
from probes.network.records import LocalAddress, Lookup
from probes.network.resolver import look_up

LATEST_START = 2.0  # after the pairs were made. Every listener stays this much longer than a dial.
SIZES_TIME = 7.0  # for a link on which packets vanish
MEASURING_TIME = 15.0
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
        self._names: Dict[str, Lookup] = {}
        self._tests_left = len(self._clients)
        self._busy = 1 + bool(self._clients)  # with the look-ups, and with the tests
        self._loop: Loop[None] = Loop()
        self._stay = self._timeout + LATEST_START
        self._until = time.monotonic() + context.timeout(self._stay + SIZES_TIME + measures * MEASURING_TIME)
        self._server = PeerServer(context.plan, own.id, self._loop, self._until)
        self._expected = {client.peer_id.encode() for client in self._clients}

    @property
    def troubled(self) -> bool:
        failed = any(client.link.failure or client.link.stall for client in self._clients)
        return failed or not self._expected <= self._server.callers

    def run(self, paired_at: float) -> List[Partner]:
        try:
            with enough_files(3 * len(self._clients)):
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
        self._tests_left -= 1
        if not self._tests_left:
            if self._measures:
                yield from self._measure()
            self._hang_up()
            self._busy -= 1

    def _measure(self) -> Generator[Wait, bool, None]:
        """One partner at a time, in the order of the schedule's rounds."""
        ready = {client.link.address: client for client in self._clients if client.ready}
        packets = int(_share(PACKETS, len(self._partners), PACKETS_PER_LINK))
        burst = int(_share(BURST, len(self._partners), BURST_PER_LINK))
        seconds = _share(SECONDS, len(ready), SECONDS_PER_LINK)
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


def _share(total: float, among: int, bounds: Sequence[float]) -> float:
    return max(bounds[0], min(bounds[1], total / max(1, among)))


def _sleep(until: float) -> Generator[Wait, bool, None]:
    yield Wait(until)
