"""NCCL's sockets, which it needs to start even where RDMA carries the data."""

from coordinator.workloads.base import Lines, Peers, Setting, Setup, Workload
from coordinator.workloads.remarks import shell_prelude
from probes.text import listing


def settings(setup: Setup) -> Lines:
    nodes = setup.nodes
    if not nodes.interfaces:
        yield "The run does not show which interface the nodes should use."
        return
    if nodes.names_clash:
        yield f"The nodes use {listing(nodes.interfaces)} for different networks, so no one value fits all."
        return
    if not (nodes.one_address_each or nodes.is_ipv6):
        yield "The interface has several addresses, and NCCL may take one that was not tested."
    yield from shell_prelude(setup)
    yield "The second = asks for an exact name, not a prefix."
    yield Setting(f"export NCCL_SOCKET_IFNAME=={','.join(nodes.interfaces)}")
    if nodes.is_ipv6:
        yield Setting("export NCCL_SOCKET_FAMILY=AF_INET6")


# It takes one interface, by an order that a run cannot see, so a fault on any may be its own.
WORKLOAD = Workload("NCCL", settings, peers=Peers.EVERY, variables=("NCCL_", "MASTER_"))
