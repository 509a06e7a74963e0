"""What became of each advertised address, over all its ports."""

from collections import defaultdict
from typing import Dict, List, NamedTuple, Optional, Sequence, Tuple

from agent.diagnosis.network.outcome import COLLECTOR_BUSY, Outcome, dial_outcomes
from agent.diagnosis.observed import Observed
from agent.findings.causes import addresses as causes
from agent.findings.causes.paths import DNS_SLOW
from agent.findings.finding import CONFIRMED
from agent.findings.report import OK, UNTESTED
from probes.network import addresses, mtu
from probes.network.local import as_address, awkwardness, is_loopback, needs_scope
from probes.network.records import TIMEOUT, Dial, Lookup
from probes.plan import Address

COLLECTOR_DOWN = "the collector was not known to be listening"
SLOW_TO_OPEN = 1.6  # longer than one lost packet costs; Ray may give up from here on

# Of several outcomes of one address, the earliest here is reported.
_MOST_INFORMATIVE = (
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
_PRECEDENCE = {outcome: position for position, outcome in enumerate(_MOST_INFORMATIVE)}
_NOT_DIALLED = Outcome(UNTESTED, "not dialled", 0.0)


class Path(NamedTuple):
    """The dials to one IP address."""

    ip: str
    outcome: Outcome
    dial: Dial  # the one whose outcome is reported
    ports: Dict[int, Outcome]
    open_ports: Tuple[int, ...]
    stalls: bool = False  # it connects, and then large packets vanish
    is_slow: bool = False  # every connection took seconds to open


class Reach(NamedTuple):
    """An advertised address or name, and the paths that it leads to."""

    address: Address
    outcome: Outcome
    path: Optional[Path]  # the best; None for a name that leads nowhere
    lookup: Optional[Lookup] = None  # None for an address
    paths: Sequence[Path] = ()

    @property
    def works(self) -> bool:
        return self.outcome.code == OK

    @property
    def is_usable(self) -> bool:
        """A link-local address needs each node's own name for the link, so workers cannot be given it."""
        return self.works and not (self.path and needs_scope(self.path.ip) and "%" not in self.address.host)

    @property
    def stalls(self) -> bool:
        return self.path is not None and self.path.stalls

    @property
    def is_slow(self) -> bool:
        return self.path is not None and self.path.is_slow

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
    ports_down = observed.ports_down and observed.ports_down - {dial.port for dial in dials if dial.worked}
    outcomes = dial_outcomes(dials, observed.plan.dial_timeout)
    if ports_down or observed.overloaded:
        outcomes = [
            _with_doubts(outcome, dial.port in ports_down, observed.overloaded)
            for dial, outcome in zip(dials, outcomes)
        ]
    paths = paths_of(dials, outcomes)
    if observed.overloaded:  # a full listen queue drops first packets too
        paths = {ip: path._replace(is_slow=False) for ip, path in paths.items()}
    for sizes in observed.derived(black_holes):
        if sizes.host in paths:
            paths[sizes.host] = paths[sizes.host]._replace(stalls=True)
    lookups = {lookup.name: lookup for lookup in observation.lookups}
    return [reach_of(address, paths, lookups) for address in observed.plan.addresses]


def best_reach(observed: Observed) -> Optional[Reach]:
    """The working address to give to a worker on this node."""
    working = [reach for reach in observed.derived(reaches_of) if reach.is_usable]
    return min(working, key=preference, default=None)


def chosen_reach(observed: Observed) -> Optional[Reach]:
    """The address that a run's remedy gives to this node, which may not be the node's own best."""
    chosen = (
        reach for reach in observed.derived(reaches_of) if reach.address.host == observed.chosen_address
    )
    return next(chosen, None) or observed.derived(best_reach)


def black_holes(observed: Observed) -> List[mtu.Sizes]:
    observation = observed.get(mtu.Observation)
    if observation is None or observed.overloaded:  # a collector that stalls looks much the same
        return []
    return [sizes for sizes in observation.paths if sizes.vanishes]


def preference(reach: Reach) -> Tuple[int, ...]:
    """Lower is better. An address beats a name, which some tools reject and DNS can break."""
    ip = reach.path.ip if reach.path else ""
    faults = (reach.stalls, *awkwardness(ip), -len(reach.open_ports), reach.is_slow)
    return (*faults, reach.lookup is not None, ":" in ip)


def paths_of(dials: Sequence[Dial], outcomes: Sequence[Outcome]) -> Dict[str, Path]:
    by_host: Dict[str, List[Tuple[Dial, Outcome]]] = defaultdict(list)
    for dialled in zip(dials, outcomes):
        by_host[dialled[0].host].append(dialled)
    return {host: _path(host, dialled) for host, dialled in by_host.items()}


def _path(ip: str, dialled: Sequence[Tuple[Dial, Outcome]]) -> Path:
    speaker, telling = dialled[0]
    ports: Dict[int, Outcome] = {}
    for dial, outcome in dialled:
        if _says_more(outcome, telling):
            speaker, telling = dial, outcome
        earlier = ports.get(dial.port)  # a link-local address is dialled on each link
        if earlier is None or _says_more(outcome, earlier):
            ports[dial.port] = outcome
    open_ports = sorted([port for port, outcome in ports.items() if outcome.code == OK])
    is_slow = telling.code == OK and telling.seconds >= SLOW_TO_OPEN
    is_slow = is_slow and all(ports[port].seconds >= SLOW_TO_OPEN for port in open_ports)
    return Path(ip, telling, speaker, ports, tuple(open_ports), is_slow=is_slow)


def _says_more(outcome: Outcome, other: Outcome) -> bool:
    if outcome.code == other.code:
        return outcome.certainty == CONFIRMED != other.certainty
    return _PRECEDENCE[outcome.code] < _PRECEDENCE[other.code]


def _with_doubts(outcome: Outcome, ports_down: bool, overloaded: bool) -> Outcome:
    if ports_down and (
        outcome.silent or outcome.code in (causes.NET_REFUSED.code, causes.NET_WRONG_PEER.code)
    ):
        return Outcome(UNTESTED, COLLECTOR_DOWN, outcome.seconds)
    if overloaded and outcome.silent:
        return Outcome(UNTESTED, COLLECTOR_BUSY, outcome.seconds)
    return outcome


def reach_of(address: Address, paths: Dict[str, Path], lookups: Dict[str, Lookup]) -> Reach:
    lookup = lookups.get(address.host)
    if lookup is None:
        path = paths.get(address.host) or paths.get(as_address(address.host) or "")
        return (
            Reach(address, path.outcome, path, None, (path,)) if path else Reach(address, _NOT_DIALLED, None)
        )
    found = [paths[ip] for ip in lookup.addresses if ip in paths]
    if not found:
        if lookup.error == TIMEOUT:
            return Reach(
                address, Outcome(DNS_SLOW.code, "the resolver did not answer", lookup.seconds), None, lookup
            )
        return Reach(address, Outcome(causes.DNS_UNRESOLVED.code, lookup.error, lookup.seconds), None, lookup)
    best = min(found, key=lambda path: (_PRECEDENCE[path.outcome.code] > 0, is_loopback(path.ip)))
    outcome = best.outcome
    if outcome.code != OK and is_loopback(best.ip):
        outcome = Outcome(causes.DNS_LOOPBACK.code, f"on the node it resolves to {best.ip}", outcome.seconds)
    return Reach(address, outcome, best, lookup, found)
