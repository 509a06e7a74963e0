"""What is known of connections to the nodes, by network: from one another, and from the login node."""

from collections.abc import Mapping, Set
from typing import NamedTuple

from agent.findings.report import OK
from coordinator.diagnosis.network.faults import Faults, faults_of, within_span
from coordinator.diagnosis.network.inbound import dial_backs
from coordinator.diagnosis.network.interfaces import ends_up
from coordinator.diagnosis.network.links import Networks
from coordinator.diagnosis.network.open_span import Span, common_span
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
    span: Span | None = (
        None  # all this holds only for that part of the range; it is the same throughout a run
    )
    degraded: bool = False  # some node that is not left out is lossy or slow


class InboundDial(NamedTuple):
    """A conclusive dial from the login node to a listener on a node."""

    network: str
    address: str  # the node's
    in_range: bool
    worked: bool
    span: Span | None = None  # it worked only on that part of the range


def node_networks(survey: Survey) -> list[NodeNetwork]:
    found = []
    for faults in survey.derived(faults_of):
        narrowed = within_span(survey, faults)
        best, span = (narrowed, survey.derived(common_span)) if narrowed else (faults, None)
        ends = ends_up(survey, survey.derived(Networks).ends[best.network])
        left_out, quality = _left_out(best), best.quality
        degraded = not quality.left_out <= left_out
        found.append(
            NodeNetwork(
                best.network, best.in_range, ends, best.tested, left_out, quality.speed, span, degraded
            )
        )
    return [network for network in found if network.name]


def _left_out(faults: Faults) -> Set[str]:
    """A job still runs on lossy or slow links, so those are kept where nothing would otherwise remain."""
    broken = faults.blocked.left_out | faults.stalled.left_out
    runs = any(link.caller not in broken and link.called not in broken for link in faults.links)
    return broken if runs and faults.left_out == faults.tested else faults.left_out


def inbound_dials(survey: Survey) -> dict[str, list[InboundDial]]:
    """By node, the best path first."""
    span = survey.derived(common_span)
    return {
        name: [
            InboundDial(
                *dial[:3], dial.outcome.code == OK or dial.span_passes, span if dial.span_passes else None
            )
            for dial in dials
        ]
        for name, dials in survey.derived(dial_backs).items()
        if dials
    }
