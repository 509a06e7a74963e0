"""What is known of connections to the nodes of one group: from one another, and on which ports."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from agent.diagnosis.observed import Observed
from agent.findings.report import OK
from coordinator.diagnosis.network.peers import links_of
from coordinator.workloads.route import Route, local_end
from probes.network import ports
from probes.network.records import LocalAddress

Ends = Sequence[tuple[Observed, LocalAddress]]
FIRST_UNPRIVILEGED_PORT = 1024


class Knock(NamedTuple):
    """A dial to a listener on a node."""

    port: int
    worked: bool


PeerDials = dict[tuple[int, str], list[Knock]]


def peer_dials(route: Route) -> PeerDials:
    """By the dialling node and its interface. A node outside the group is no peer of these."""
    answered, members = route.survey.answered(), set(map(id, route.members))
    dials = defaultdict(list)
    for link in route.survey.derived(links_of):
        caller, called = answered[link.caller], answered[link.called]
        if {id(caller), id(called)} <= members and (end := local_end(caller, link.source)):
            dials[id(caller), end.interface].append(Knock(link.door.port, link.outcome.code == OK))
    return dials


def dials_from(ends: Ends, dials: PeerDials) -> list[list[Knock]]:
    """One list for each node that dialled from its end."""
    return list(filter(None, (dials.get((id(member), end.interface)) for member, end in ends)))


def listening_range(route: Route, knocks: Sequence[Knock]) -> tuple[int, int] | None:
    """The run's --port-range, if nodes were reached inside it and nowhere else."""
    asked = route.survey.run.plan.settings_of(ports.Settings)
    low = max(asked.low, FIRST_UNPRIVILEGED_PORT)
    reached = [knock.port for knock in knocks if knock.worked]
    return (low, asked.high) if reached and all(low <= port <= asked.high for port in reached) else None


def only_within(span: tuple[int, int]) -> str:
    return "The nodes listened on the first free ports of {}-{}, so what passed holds only there.".format(
        *span
    )
