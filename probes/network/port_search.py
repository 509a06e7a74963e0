"""Finds the part of a port range that a firewall leaves open. It dials only where the collector listens."""

import contextlib
import time
from typing import Dict, Generator, Iterable, List, NamedTuple, Sequence, Set, Tuple

from probes.context import WRAP_UP, Context, Endpoint
from probes.network import channel, local
from probes.network.attempt import attempt
from probes.network.dialer import dial_all
from probes.network.loop import Loop, Wait
from probes.network.ports import Settings
from probes.network.records import Dial, Lookup
from probes.network.resolver import look_up
from probes.platform import native

OPEN_PORTS_PATH = "/v1/open-ports"
HEAD_START = 1.0  # for the sampled ports
WAIT = 1.2  # a lost SYN is sent again after a second
PER_EDGE = 8  # ports a round
MAX_EDGES = 4
MAX_ROUNDS = 6
MAX_HOSTS = 4

Dials = Dict[Endpoint, Dial]


class PortList(NamedTuple):
    ports: Sequence[int]


class Found(NamedTuple):
    open_samples: Set[Endpoint]  # what the search went by
    dials: Sequence[Dial] = ()


def search_range(context: Context, wait: float = WAIT) -> Found:
    settings = context.plan.settings_of(Settings)
    samples = [port for port in context.plan.ports if settings.low <= port <= settings.high]
    return _search(context, samples, settings.spares, wait)


def further_dials(context: Context, dials: Sequence[Dial]) -> Sequence[Dial]:
    """Those of the search, given how the sampled ports fared in the end."""
    found = context.shared(search_range)
    asked = context.plan.settings_of(Settings)
    worked = [dial for dial in dials if dial.worked and asked.low <= dial.port <= asked.high]
    slowest = max((dial.attempts[-1].began + dial.attempts[-1].seconds for dial in worked), default=0.0)
    hosts = {dial.host for dial in found.dials} or {dial.host for dial in worked}
    missed = {Endpoint(dial.host, dial.port) for dial in worked if dial.host in hosts} - found.open_samples
    if missed and slowest > WAIT:  # on so slow a path, the search gave up too soon
        found = search_range(context, slowest + WAIT)
    return found.dials


def _search(context: Context, samples: Sequence[int], spares: Sequence[int], wait: float) -> Found:
    """Runs while the dials to dropped samples are still timing out, so that it costs no time of its own."""
    verified = [each for each in context.collector.every(HEAD_START) if not local.needs_scope(each.host)]
    passed = set(verified)
    hosts = list(dict.fromkeys(each.host for each in verified))

    def passes(host: str) -> int:
        return sum(Endpoint(host, port) in passed for port in samples)

    if len(samples) not in map(passes, hosts):
        hosts = (hosts or _hosts(context))[:MAX_HOSTS]
        # An overloaded collector is slow to answer, but its ports still open at once.
        unsure = {Endpoint(host, port) for host in hosts for port in samples} - passed
        passed |= {end for end, dial in _dial(context, unsure, wait).items() if dial.worked}
    most = max(map(passes, hosts), default=len(samples))
    if most == len(samples):
        return Found(passed)
    hosts = [host for host in hosts if passes(host) == most]
    dials = {} if most else _scan(context, hosts, spares, wait)
    hosts = [host for host in hosts if any(each.host == host for each in context.collector.verified)]
    known = {Endpoint(host, port): Endpoint(host, port) in passed for host in hosts for port in samples}
    taken: Set[int] = set()
    with contextlib.suppress(OSError):  # the collector has gone; what is known so far stands
        for _ in range(MAX_ROUNDS):
            known.update((end, dial.worked) for end, dial in dials.items())
            wanted = [end for host in hosts for end in _near_edges(host, known, taken)]
            if not wanted or context.remaining() < wait + 4 * WRAP_UP:
                break
            ports = sorted({end.port for end in wanted})[: PER_EDGE * MAX_EDGES]
            with channel.connect(context, context.collector.verified[0]) as tls:
                opened = channel.ask(tls, context.plan, OPEN_PORTS_PATH, PortList(ports), PortList).ports
            taken.update(set(ports) - set(opened))
            dials.update(_dial(context, (end for end in wanted if end.port in opened), wait))
    context.log(f"port search: {len(dials)} more dials")
    return Found(passed, [dials[end] for end in sorted(dials)])


def _hosts(context: Context) -> List[str]:
    """The login node's addresses that are worth a try."""
    loop: Loop[Lookup] = Loop()
    hosts = [address.host for address in context.plan.addresses]
    for name in hosts:
        if not local.as_address(name):
            loop.spawn(look_up(name, time.monotonic() + WAIT))
    hosts = [address for lookup in loop.run() for address in lookup.addresses] + hosts
    usable = (host for host in dict.fromkeys(hosts) if local.as_address(host) and local.source_for(host))
    return [host for host in usable if not local.is_own(host) and not local.needs_scope(host)]


def _scan(context: Context, hosts: Sequence[str], spares: Sequence[int], wait: float) -> Dials:
    """Keeps the spare ports that pass, and those beside them, at addresses where the collector answers."""
    plan, kept = context.plan, {}
    dials = _dial(context, (Endpoint(host, port) for host in hosts for port in spares), wait)
    for host in hosts:
        row = [dials[end] for end in sorted(dials) if end.host == host]
        first = [Endpoint(host, dial.port) for dial in row if dial.worked][:1]
        shown = dial_all(first, context.timeout(plan.dial_timeout), plan.certificate, 0.0, context.postpone)
        if any(isinstance(dial, Dial) and dial.worked for dial in list(shown)):
            context.collector.add(first[0])
            for at, dial in enumerate(row):
                if any(near.worked for near in row[max(0, at - 1) : at + 2]):
                    kept[Endpoint(host, dial.port)] = dial
    return kept


def _near_edges(host: str, known: Dict[Endpoint, bool], taken: Set[int]) -> List[Endpoint]:
    """Evenly spaced ports between each one that passes and its neighbour that does not."""
    row = sorted((end.port, passes) for end, passes in known.items() if end.host == host)
    edges: List[Tuple[int, int]] = [(a[0], b[0]) for a, b in zip(row, row[1:]) if a[1] != b[1]]
    ports: List[int] = []
    for low, high in edges[:MAX_EDGES]:
        free = [port for port in range(low + 1, high) if port not in taken]
        count = min(PER_EDGE, len(free))
        ports += [free[(len(free) + 1) * step // (count + 1) - 1] for step in range(1, count + 1)]
    return [Endpoint(host, port) for port in ports]


def _dial(context: Context, ends: Iterable[Endpoint], wait: float) -> Dials:
    """One try each, and no handshake."""
    interfaces = {each.address: each.interface for each in native.local_addresses()}

    def dial(host: str, port: int) -> Generator[Wait, bool, Dial]:
        source, now = local.source_for(host), time.monotonic()
        tried = yield from attempt(host, port, "", now, now + wait)
        return Dial(host, port, [tried], source, interfaces.get(source, ""), local.is_own(host))

    loop: Loop[Dial] = Loop()
    ends = sorted(ends) if context.remaining() > wait + 2 * WRAP_UP else []
    for end in ends:
        loop.spawn(dial(*end))
    with native.enough_files(len(ends) + 256):
        return {Endpoint(each.host, each.port): each for each in loop.run()}
