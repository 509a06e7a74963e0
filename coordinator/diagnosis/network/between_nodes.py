"""What is known of connections to the nodes, by network: from one another, and from the login node."""

import ipaddress
from collections import defaultdict
from collections.abc import Mapping, Set
from typing import NamedTuple

from agent.diagnosis.observed import Observed
from agent.findings.report import OK, UNTESTED
from coordinator.diagnosis.network.inbound import outcomes_by_node
from coordinator.diagnosis.network.peers import links_of, suspects
from coordinator.diagnosis.survey import Survey
from probes.network import addresses, inbound, ports
from probes.network.records import LocalAddress


class NodeNetwork(NamedTuple):
    """One network that nodes share, as tested on one kind of port."""

    name: str  # the subject of findings about it; the same in `InboundDial`
    in_range: bool  # the listeners were on ports of --port-range, and not on the kernel's choice
    ends: Mapping[str, LocalAddress]  # by node
    tested: Set[str]  # the nodes that were tested against another
    left_out: Set[str]  # without these, the rest passed everything; all, if no two nodes did
    speed: float = 0.0  # in bytes a second; 0 if it was not measured


class InboundDial(NamedTuple):
    """A conclusive dial from the login node to a listener on a node."""

    network: str
    address: str  # the node's
    in_range: bool
    worked: bool


def node_networks(survey: Survey) -> list[NodeNetwork]:
    by_network = defaultdict(list)
    for link in survey.derived(links_of):
        if end := local_address(survey.answered()[link.called], link.door.address):
            by_network[network_name(end), _in_range(survey, link.door.port)].append(link)
    ends: dict[str, dict[str, LocalAddress]] = defaultdict(dict)
    for name, observed in survey.answered().items() if by_network else ():
        seen = observed.get(addresses.Observation)
        for end in seen.local if seen else ():
            ends[network_name(end)].setdefault(name, end)
    return [
        NodeNetwork(
            name,
            in_range,
            ends[name],
            {node for link in links for node in (link.caller, link.called)},
            suspects(survey, [link for link in links if link.outcome.code != OK]),
        )
        for (name, in_range), links in by_network.items()
    ]


def inbound_dials(survey: Survey) -> dict[str, list[InboundDial]]:
    """By node."""
    found = {}
    for name, outcome in survey.derived(outcomes_by_node).items():
        observed = survey.answered()[name]
        seen = observed.get(inbound.Observation)
        end = seen and seen.dial and local_address(observed, seen.dial.host)
        if seen and seen.dial and end and outcome.code != UNTESTED:
            in_range = _in_range(survey, seen.dial.port)
            found[name] = [InboundDial(network_name(end), end.address, in_range, outcome.code == OK)]
    return found


def local_address(observed: Observed, address: str) -> LocalAddress | None:
    seen = observed.get(addresses.Observation)
    return next((end for end in seen.local if end.address == address), None) if seen else None


def network_name(end: LocalAddress) -> str:
    try:
        return str(ipaddress.ip_network((end.address, end.prefix), strict=False))
    except ValueError:
        return ""


def _in_range(survey: Survey, port: int) -> bool:
    asked = survey.run.plan.settings_of(ports.Settings)
    return asked.low <= port <= asked.high
