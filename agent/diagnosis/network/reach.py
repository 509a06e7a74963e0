"""What became of each advertised address, over all its ports."""

from typing import Dict, List, NamedTuple, Optional, Sequence, Tuple

from agent.diagnosis.causes import addresses as causes
from agent.diagnosis.causes.paths import DNS_SLOW
from agent.diagnosis.finding import LIKELY
from agent.diagnosis.network.fate import Fate, fate_of
from agent.diagnosis.observed import Observed
from agent.diagnosis.report import OK, UNTESTED
from probes.network import addresses
from probes.network.local import as_address, is_loopback, needs_scope
from probes.network.records import TIMEOUT, Dial, Lookup
from probes.plan import Address

COLLECTOR_DOWN = "the collector was not known to be listening"
COLLECTOR_BUSY = "the collector was too busy to answer"
ICMP_BURST = 6  # errors that Linux sends to one host before it limits their rate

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
    ports: Dict[int, Fate]
    dial: Optional[Dial]  # the one whose fate speaks for it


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
    def open_ports(self) -> Tuple[int, ...]:
        ports = self.path.ports if self.path else {}
        return tuple(sorted(port for port, fate in ports.items() if fate.outcome == OK))

    @property
    def label(self) -> str:
        host, interface = self.address.host, self.address.interface
        return f"{host} ({interface})" if interface else host


def reaches_of(observed: Observed) -> List[Reach]:
    observation = observed.get(addresses.Observation)
    if observation is None:
        return []
    paths = _paths(observed, observation.dials)
    lookups = {lookup.name: lookup for lookup in observation.lookups}
    return [_reach(address, paths, lookups) for address in observed.plan.addresses]


def best_reach(observed: Observed) -> Optional[Reach]:
    """The working address to give to a worker on this node."""
    working = [reach for reach in observed.derived(reaches_of) if reach.works]
    return min(working, key=preference, default=None)


def preference(reach: Reach) -> Tuple[int, ...]:
    """Lower is better. An address beats a name, which some tools reject and DNS can break."""
    ip = reach.path.ip if reach.path else ""
    link_local = needs_scope(ip) or ip.startswith("169.254.")
    return (is_loopback(ip), link_local, -len(reach.open_ports), reach.lookup is not None, ":" in ip)


def _paths(observed: Observed, dials: Sequence[Dial]) -> Dict[str, Path]:
    # A port that was verified at any address was listening, whatever the run folder can vouch for.
    unheard = observed.unheard and observed.unheard - {dial.port for dial in dials if dial.worked}
    fates = [fate_of(dial, observed.plan.dial_timeout) for dial in dials]
    rejections = sum(fate.outcome == causes.NET_PROHIBITED.code for fate in fates)
    paths: Dict[str, Path] = {}
    for dial, fate in zip(dials, fates):
        if fate.outcome != OK:
            fate = _with_doubts(fate, dial.port in unheard, observed.crowded, rejections >= ICMP_BURST)
        path = paths.get(dial.host)
        if path is None or _PRECEDENCE[fate.outcome] < _PRECEDENCE[path.fate.outcome]:
            path = paths[dial.host] = Path(dial.host, fate, path.ports if path else {}, dial)
        earlier = path.ports.get(dial.port)  # a link-local address is dialled on each link
        if earlier is None or _PRECEDENCE[fate.outcome] < _PRECEDENCE[earlier.outcome]:
            path.ports[dial.port] = fate
    return paths


def _with_doubts(fate: Fate, unheard: bool, crowded: bool, icmp_spent: bool) -> Fate:
    if unheard and (fate.silent or fate.outcome in (causes.NET_REFUSED.code, causes.NET_WRONG_PEER.code)):
        return Fate(UNTESTED, COLLECTOR_DOWN, fate.seconds)
    if crowded and fate.silent:
        return Fate(UNTESTED, COLLECTOR_BUSY, fate.seconds)
    if icmp_spent and fate.outcome == causes.NET_DROPPED.code:
        return fate._replace(certainty=LIKELY, detail=fate.detail + " (or a rejection lost to a rate limit)")
    return fate


def _reach(address: Address, paths: Dict[str, Path], lookups: Dict[str, Lookup]) -> Reach:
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
