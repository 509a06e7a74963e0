"""The tests between nodes that prove something, and the networks on which they were made."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from agent.diagnosis.network.outcome import Outcome, dial_outcome
from agent.findings.report import OK, UNTESTED
from coordinator.diagnosis.network.subnets import local_addresses, network_names, subnet_of
from coordinator.diagnosis.survey import Survey
from probes.network import peers, ports
from probes.network.peer_client import Measurement, Sizes
from probes.network.protocol import NodeEndpoint, node_dial_timeout
from probes.network.records import Dial, LocalAddress
from probes.text import clip

_CONNECTED = Outcome(OK, "", 0.0)


class Link(NamedTuple):
    caller: str
    called: str
    source: str  # the caller's address
    address: str
    port: int
    in_range: bool
    outcome: Outcome  # of the connection
    stall: Sizes | None = None
    measured: Measurement | None = None
    failure: Dial | None = None
    span_end: int = 0  # it is a second try, on the part of the range that passes from `port` to here


def links_of(survey: Survey) -> list[Link]:
    """A failure proves something only if the other end says that it was listening."""
    seen = {
        name: observation
        for name, observed in survey.answered().items()
        if (observation := observed.get(peers.Observation))
    }
    timeout = node_dial_timeout(survey.run.plan.dial_timeout)
    names = {observation.id: name for name, observation in seen.items()}
    links = list(_of_first_release(survey, seen, timeout))
    for name, observation in seen.items():
        for partner in observation.partners:
            if (called := names.get(partner.id, name)) == name:
                continue
            for source, address, port, in_range, failure, stall, measured, span_end in partner.links:
                outcome = dial_outcome(failure, timeout) if failure else _CONNECTED
                listened = not failure or any(each.id == observation.id for each in seen[called].partners)
                if listened and outcome.code != UNTESTED:
                    links.append(
                        Link(
                            name,
                            called,
                            source,
                            address,
                            port,
                            in_range,
                            outcome,
                            stall,
                            measured,
                            failure,
                            span_end,
                        )
                    )
    return links


def _of_first_release(survey: Survey, seen: dict[str, peers.Observation], timeout: float) -> Iterator[Link]:
    holders = {observation.door: name for name, observation in seen.items() if observation.door}
    span = survey.run.plan.settings_of(ports.Settings)
    for own, name in holders.items():
        for dial in seen[name].dials:
            called, outcome = holders.get(NodeEndpoint(dial.host, dial.port)), dial_outcome(dial, timeout)
            if called and outcome.code != UNTESTED and (outcome.code == OK or not seen[name].late):
                in_range = span.low <= dial.port <= span.high
                yield Link(
                    name,
                    called,
                    own.address,
                    dial.host,
                    dial.port,
                    in_range,
                    outcome,
                    failure=None if dial.worked else dial,
                )


class Networks:
    """Make it with `survey.derived(Networks)`."""

    def __init__(self, survey: Survey) -> None:
        local = {name: local_addresses(observed) for name, observed in survey.answered().items()}
        self._subnets = {name: {end.address: subnet_of(end) for end in ends} for name, ends in local.items()}
        links, subnets = survey.derived(links_of), self._subnets
        joined = [
            (subnets[link.caller].get(link.source, ""), subnets[link.called].get(link.address, ""))
            for link in links
        ]
        self._interfaces: dict[str, str] = {}
        self._names = network_names(set(joined))
        self.links: dict[str, list[Link]] = defaultdict(list)
        for link, (_, subnet) in zip(links, joined, strict=True):
            self.links[self._names.get(subnet, subnet)].append(link)
        self.ends: dict[str, dict[str, LocalAddress]] = defaultdict(dict)  # by network and node, up or down
        for name, ends in local.items():
            for end in ends:
                self.ends[self.name_at(name, end.address)].setdefault(name, end)

    def name_at(self, node: str, address: str) -> str:
        subnet = self._subnets[node].get(address, "")
        return self._names.get(subnet, subnet)

    def interface(self, network: str) -> str:
        """What most nodes call it."""
        if network not in self._interfaces:
            self._interfaces[network] = self._commonest_interface(network)
        return self._interfaces[network]

    def _commonest_interface(self, network: str) -> str:
        names = Counter(end.interface for end in self.ends[network].values()) if network else Counter()
        name = clip(min(names, key=lambda each: (-names[each], each), default="their network"), 40)
        return f"{name} (IPv6)" if ":" in network else name
