"""Tools whose processes connect to one another. For them, reaching the login node is only a hint."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from coordinator.workloads.between import Ends, Knock, dials_from, listening_range, only_within, peer_dials
from coordinator.workloads.route import Lines, Route, Setting, is_alone, locals_of, subnet
from probes.network.local import is_loopback
from probes.text import count, listing

Span = tuple[int, int] | None  # the only ports on which the nodes were seen to reach one another


def openmpi(route: Route) -> Lines:
    return _advice(route, _for_openmpi)


def nccl(route: Route) -> Lines:
    return _advice(route, _for_nccl)


def _for_openmpi(ends: Ends, span: Span) -> Lines:
    names = {end.interface for _, end in ends}
    subnets = {subnet(end) for _, end in ends}
    if "" in subnets:
        yield "These nodes connected over IPv6, which Open MPI is usually built without."
        return
    by_name = len(names) == 1 and all(is_alone(member, end) for member, end in ends)
    value = ",".join(sorted(names if by_name else subnets))
    yield f"The same as `mpirun --mca btl_tcp_if_include {value}`; it concerns only the TCP transport."
    yield Setting(f"export OMPI_MCA_btl_tcp_if_include={value}")
    if span:
        low, high = span
        yield "These keep the ranks' ports there, one for each rank on a node. They do not bind mpirun's own."
        yield Setting(f"export OMPI_MCA_btl_tcp_port_min_v4={low}")
        yield Setting(f"export OMPI_MCA_btl_tcp_port_range_v4={high - low + 1}")


def _for_nccl(ends: Ends, span: Span) -> Lines:
    names = {end.interface for _, end in ends}
    if any({each.interface for each in locals_of(member)} & names != {end.interface} for member, end in ends):
        yield f"The nodes use {listing(sorted(names))} for different networks, so no one value fits them all."
        return
    if not all(is_alone(member, end) for member, end in ends if ":" not in end.address):
        yield "The interface has several addresses, and NCCL may take one that was not tested."
    if span:
        yield (
            "NCCL has no setting for its ports: the kernel picks them from net.ipv4.ip_local_port_range, "
            "which only the site can change. Those were NOT TESTED; a run without --port-range tests them."
        )
    yield "The second = asks for an exact name, not a prefix."
    yield Setting(f"export NCCL_SOCKET_IFNAME=={','.join(sorted(names))}")
    if all(":" in end.address for _, end in ends):
        yield Setting("export NCCL_SOCKET_FAMILY=AF_INET6")


class _Network(NamedTuple):
    ends: Ends
    dials: Sequence[Knock]  # between nodes
    diallers: int

    @property
    def outcomes(self) -> list[bool]:
        return [dial.worked for dial in self.dials]


def _advice(route: Route, settings_for: Callable[[Ends, Span], Lines]) -> Lines:
    # One that passed between nodes, or else one that nothing speaks against.
    network = min(
        _networks(route), key=lambda each: (not all(each.outcomes), not each.outcomes), default=None
    )
    if network is None:
        yield "The run saw no network between nodes."
        return
    ends, outcomes, diallers = network.ends, network.outcomes, network.diallers
    names, connections = (
        listing(sorted({end.interface for _, end in ends})),
        count(len(outcomes), "connection"),
    )
    if not all(outcomes):
        yield (
            f"Node-to-node TCP FAILED on {names}, in {outcomes.count(False)} of {connections}. To test "
            "another network, name the login node's address on it: "
            "`coordinator run --address HOST --probes peers`"
        )
        return
    if outcomes:
        yield f"Node-to-node TCP passed on {names}, in a sample of {connections}."
    if span := listening_range(route, network.dials):
        yield only_within(span)
    if diallers < len(ends):
        others = f" from {count(len(ends) - diallers, 'other node')}" if diallers else ""
        yield (
            f"Node-to-node traffic, which this tool needs, was NOT TESTED on {names}{others}; it was only "
            f"seen to reach the login node. To test it: `coordinator run --address {route.address} "
            "--probes peers`"
        )
    yield from settings_for(ends, span)


def _networks(route: Route) -> Iterator[_Network]:
    """The one that leads to the login node, and any other on which every node dialled a peer."""
    dials = peer_dials(route)
    for ends in (route.node_ends, *(_ends_on(route, name) for name in sorted({name for _, name in dials}))):
        by_node = dials_from(ends, dials)
        known = ends is route.node_ends or len(by_node) == len(ends)
        if ends and known and not any(is_loopback(end.address) for _, end in ends):
            yield _Network(ends, [dial for own in by_node for dial in own], len(by_node))


def _ends_on(route: Route, interface: str) -> Ends:
    """Empty unless every node has the interface, with one IPv4 address."""
    ends = [
        (member, end)
        for member in route.members
        for end in locals_of(member)
        if end.interface == interface and is_alone(member, end)
    ]
    return ends if len(ends) == len(route.members) else []
