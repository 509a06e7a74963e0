"""The run's hosts side by side: who holds which address, and which connections worked."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property

from agent.diagnosis.network.reach import reaches_of
from agent.findings.report import OK
from coordinator.diagnosis.network.links import links_of
from coordinator.diagnosis.network.subnets import subnet_of
from coordinator.diagnosis.survey import Survey
from coordinator.runs.hosts import Host, covers, within
from probes.network import addresses, hello
from probes.network.local import as_address, awkwardness
from probes.network.records import LocalAddress
from probes.network.routing import Drops, Routing

LOGIN = "the login node"  # no node's name has spaces


def cards_of(host: Host) -> Iterator[LocalAddress]:
    """Its IPv4 addresses on networks that other hosts can be on."""
    for local in host.local:
        is_ipv4 = ":" not in local.address and as_address(local.address) and 0 <= local.prefix <= 32
        if is_ipv4 and not any(awkwardness(local.address)) and not host.interface(local.interface).kind:
            yield local


def card_with(host: Host, address: str) -> LocalAddress | None:
    return next((local for local in cards_of(host) if local.address == address), None)


class Site:
    """Each index is built when first needed, so that a healthy run pays for none."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self.login = Host(LOGIN, survey.run.login.local, survey.run.login.routing or Routing())

    def node(self, name: str) -> Host:
        seen = self._survey.answered()[name].get(addresses.Observation)
        return Host(name, seen.local, seen.routing or Routing()) if seen else Host(name, (), Routing())

    def drops(self, host: Host) -> Drops | None:
        """While nodes dialled the login node."""
        if host is not self.login:
            seen = self._survey.answered()[host.name].get(addresses.Observation)
            return seen.drops if seen else None
        counts = [owner.drops for owner in self._survey.contents.owners if owner.drops]
        return Drops(*map(sum, zip(*counts, strict=True))) if counts else None

    @cached_property
    def worked(self) -> set[tuple[str, str]]:
        """The source and destination of each connection that opened."""
        links = self._survey.derived(links_of)
        return {(link.source, link.address) for link in links if link.outcome.code == OK} | {
            (path.dial.source, path.ip)
            for observed in self._survey.answered().values()
            for reach in observed.derived(reaches_of)
            for path in reach.paths
            if path.outcome.code == OK and not path.dial.own
        }

    @cached_property
    def in_use(self) -> set[str]:
        """The addresses at either end of those."""
        return {address for ends in self.worked for address in ends}

    @cached_property
    def has_nat(self) -> bool:
        seen = (observed.get(hello.Observation) for observed in self._survey.answered().values())
        return any(each and each.source != each.seen_as for each in seen)

    def holders(self, address: str) -> dict[str, str]:
        """The nodes whose network cards have this address, by hardware address."""
        return self._holders.get(address, {})

    @cached_property
    def _holders(self) -> dict[str, dict[str, str]]:
        found: dict[str, dict[str, str]] = defaultdict(dict)
        own = {each.hardware for each in self.login.routing.interfaces}  # a job may run on the login node
        for host in map(self.node, self._survey.answered()):
            for local in cards_of(host):
                if (hardware := host.interface(local.interface).hardware) and hardware not in own:
                    found[local.address][hardware] = host.name
        return found

    def usual_prefix(self, host: Host, local: LocalAddress) -> int | None:
        """That of most other hosts that take this address for a neighbour's, and that work."""
        votes: Counter[int] = Counter()
        for (network, prefix), hosts in self._subnets.items():
            if within(local.address, network, prefix):
                votes[prefix] += len(hosts) - (host.name in hosts)
        return max(+votes, key=lambda prefix: (votes[prefix], prefix == local.prefix), default=None)

    @cached_property
    def _subnets(self) -> dict[tuple[str, int], set[str]]:
        found = defaultdict(set)
        for host in (self.login, *map(self.node, self._survey.answered())):
            for local in cards_of(host):
                if host is self.login or local.address in self.in_use:
                    network = subnet_of(local).partition("/")[0]
                    found[network, local.prefix].add(host.name)
        return found


def are_neighbours(one: LocalAddress, other: LocalAddress) -> bool:
    return covers(one, other.address) and covers(other, one.address)
