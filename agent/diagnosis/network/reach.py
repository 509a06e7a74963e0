"""What became of each advertised address, over all its ports."""

from collections import defaultdict
from typing import Dict, List, NamedTuple, Optional, Sequence, Tuple

from agent.diagnosis.causes import addresses as causes
from agent.diagnosis.causes.paths import DNS_SLOW
from agent.diagnosis.finding import CONFIRMED
from agent.diagnosis.network.fate import COLLECTOR_BUSY, Fate, fates_of
from agent.diagnosis.observed import Observed
from agent.diagnosis.report import OK, UNTESTED
from probes.network import addresses, mtu
from probes.network.local import as_address, awkwardness, is_loopback
from probes.network.records import TIMEOUT, Dial, Lookup
from probes.plan import Address

COLLECTOR_DOWN = "the collector was not known to be listening"

# Of several fates of one address, the earliest here speaks for it.
_TELLING = (
    OK,
    causes.NET_OWN_ADDRESS.code,
    causes.NET_PROHIBITED.code,
    causes.NET_REFUSED.code,
    causes.NET_WRONG_PEER.code,
    causes.NET_HOST_DOWN.code,
    causes.NET_NO_ROUTE.code,
    causes.NET_DROPPED.code,
    UNTESTED,
)
_PRECEDENCE = {outcome: position for position, outcome in enumerate(_TELLING)}
_NOT_DIALLED = Fate(UNTESTED, "not dialled", 0.0)


class Path(NamedTuple):
    """The dials to one IP address."""

    ip: str
    fate: Fate
    dial: Dial  # the one whose fate speaks for it
    ports: Dict[int, Fate]
    open_ports: Tuple[int, ...]
    stalls: bool = False  # it connects, and then large packets vanish


class Reach(NamedTuple):
    """An advertised address or name, and the paths that it leads to."""

    address: Address
    fate: Fate
    path: Optional[Path]  # the best; None for a name that leads nowhere
    lookup: Optional[Lookup] = None  # None for an address
    paths: Sequence[Path] = ()

    @property
    def works(self) -> bool:
        return self.fate.outcome == OK

    @property
    def stalls(self) -> bool:
        return self.path is not None and self.path.stalls

    @property
    def open_ports(self) -> Tuple[int, ...]:
        return self.path.open_ports if self.path else ()

    @property
    def label(self) -> str:
        host, interface = self.address.host, self.address.interface
        return f"{host} ({interface})" if interface else host


def reaches_of(observed: Observed) -> List[Reach]:
    observation = observed.get(addresses.Observation)
    if observation is None:
        return []
    dials = observation.dials
    # A port that was verified at any address was listening, whatever the run folder can vouch for.
    unheard = observed.unheard and observed.unheard - {dial.port for dial in dials if dial.worked}
    fates = fates_of(dials, observed.plan.dial_timeout)
    if unheard or observed.crowded:
        fates = [
            _with_doubts(fate, dial.port in unheard, observed.crowded) for dial, fate in zip(dials, fates)
        ]
    paths = paths_of(dials, fates)
    for sizes in observed.derived(black_holes):
        if sizes.host in paths:
            paths[sizes.host] = paths[sizes.host]._replace(stalls=True)
    lookups = {lookup.name: lookup for lookup in observation.lookups}
    return [reach_of(address, paths, lookups) for address in observed.plan.addresses]


def best_reach(observed: Observed) -> Optional[Reach]:
    """The working address to give to a worker on this node."""
    working = [reach for reach in observed.derived(reaches_of) if reach.works]
    return min(working, key=preference, default=None)


def black_holes(observed: Observed) -> List[mtu.Sizes]:
    observation = observed.get(mtu.Observation)
    if observation is None or observed.crowded:  # a collector that stalls looks much the same
        return []
    return [sizes for sizes in observation.paths if sizes.vanishes]


def preference(reach: Reach) -> Tuple[int, ...]:
    """Lower is better. An address beats a name, which some tools reject and DNS can break."""
    ip = reach.path.ip if reach.path else ""
    return (reach.stalls, *awkwardness(ip), -len(reach.open_ports), reach.lookup is not None, ":" in ip)


def paths_of(dials: Sequence[Dial], fates: Sequence[Fate]) -> Dict[str, Path]:
    by_host: Dict[str, List[Tuple[Dial, Fate]]] = defaultdict(list)
    for dialled in zip(dials, fates):
        by_host[dialled[0].host].append(dialled)
    return {host: _path(host, dialled) for host, dialled in by_host.items()}


def _path(ip: str, dialled: Sequence[Tuple[Dial, Fate]]) -> Path:
    speaker, telling = dialled[0]
    ports: Dict[int, Fate] = {}
    for dial, fate in dialled:
        if _says_more(fate, telling):
            speaker, telling = dial, fate
        earlier = ports.get(dial.port)  # a link-local address is dialled on each link
        if earlier is None or _says_more(fate, earlier):
            ports[dial.port] = fate
    open_ports = sorted([port for port, fate in ports.items() if fate.outcome == OK])
    return Path(ip, telling, speaker, ports, tuple(open_ports))


def _says_more(fate: Fate, other: Fate) -> bool:
    if fate.outcome == other.outcome:
        return fate.certainty == CONFIRMED != other.certainty
    return _PRECEDENCE[fate.outcome] < _PRECEDENCE[other.outcome]


def _with_doubts(fate: Fate, unheard: bool, crowded: bool) -> Fate:
    if unheard and (fate.silent or fate.outcome in (causes.NET_REFUSED.code, causes.NET_WRONG_PEER.code)):
        return Fate(UNTESTED, COLLECTOR_DOWN, fate.seconds)
    if crowded and fate.silent:
        return Fate(UNTESTED, COLLECTOR_BUSY, fate.seconds)
    return fate


def reach_of(address: Address, paths: Dict[str, Path], lookups: Dict[str, Lookup]) -> Reach:
    lookup = lookups.get(address.host)
    if lookup is None:
        path = paths.get(address.host) or paths.get(as_address(address.host) or "")
        return Reach(address, path.fate, path, None, (path,)) if path else Reach(address, _NOT_DIALLED, None)
    found = [paths[ip] for ip in lookup.addresses if ip in paths]
    if not found:
        if lookup.error == TIMEOUT:
            return Reach(
                address, Fate(DNS_SLOW.code, "the resolver did not answer", lookup.seconds), None, lookup
            )
        return Reach(address, Fate(causes.DNS_UNRESOLVED.code, lookup.error, lookup.seconds), None, lookup)
    best = min(found, key=lambda path: (_PRECEDENCE[path.fate.outcome] > 0, is_loopback(path.ip)))
    fate = best.fate
    if fate.outcome != OK and is_loopback(best.ip):
        fate = Fate(causes.DNS_LOOPBACK.code, f"on the node it resolves to {best.ip}", fate.seconds)
    return Reach(address, fate, best, lookup, found)
