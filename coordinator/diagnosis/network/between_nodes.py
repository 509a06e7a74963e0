"""What is known of connections to the nodes, by network: from one another, and from the login node."""

from collections.abc import Mapping, Set
from typing import NamedTuple

from agent.findings.report import OK
from coordinator.diagnosis.network.faults import faults_of
from coordinator.diagnosis.network.inbound import dial_backs
from coordinator.diagnosis.network.interfaces import ends_up
from coordinator.diagnosis.network.links import Networks
from coordinator.diagnosis.survey import Survey
from probes.network.records import LocalAddress


class NodeNetwork(NamedTuple):
    """One network that nodes share, as tested on one kind of port."""

    name: str  # the subject of findings about it; the same in `InboundDial`. Subnets, separated by commas.
    in_range: bool  # the listeners were on ports of --port-range, and not on the kernel's choice
    ends: Mapping[str, LocalAddress]  # by node; only those whose link is up
    tested: Set[str]  # the nodes that were tested against another
    left_out: Set[str]  # without these, the rest passed everything; all, if no two nodes did
    speed: float = 0.0  # in bytes a second; 0 if it was not measured
    degraded: Set[str] = frozenset()  # those of `left_out` with which a job runs, but for loss or slowness


class InboundDial(NamedTuple):
    """A conclusive dial from the login node to a listener on a node."""

    network: str
    address: str  # the node's
    in_range: bool
    worked: bool


def node_networks(survey: Survey) -> list[NodeNetwork]:
    found = []
    for faults in survey.derived(faults_of):
        broken = faults.blocked.left_out | faults.stalled.left_out
        runs = any(link.caller not in broken and link.called not in broken for link in faults.links)
        found.append(
            NodeNetwork(
                faults.network,
                faults.in_range,
                ends_up(survey, survey.derived(Networks).ends[faults.network]),
                faults.tested,
                faults.left_out,
                faults.quality.speed,
                faults.left_out - broken if runs else frozenset(),
            )
        )
    return [network for network in found if network.name]


def inbound_dials(survey: Survey) -> dict[str, list[InboundDial]]:
    """By node, the best path first."""
    return {
        name: [
            InboundDial(dial.network, dial.address, dial.in_range, dial.outcome.code == OK) for dial in dials
        ]
        for name, dials in survey.derived(dial_backs).items()
        if dials
    }
