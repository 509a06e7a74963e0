"""torch.distributed with the gloo backend, whose rank 0 runs on the job's first node."""

from coordinator.workloads.base import Lines, Peers, Setting, Setup, Workload
from coordinator.workloads.remarks import shell_prelude
from probes.text import listing

_ADDRESS_OF = "ip -o -{family} addr show dev {interface} scope global | awk -F '[ /]+' '{{print $4; exit}}'"


def settings(setup: Setup) -> Lines:
    nodes = setup.nodes
    if not nodes.interfaces:
        yield "The run does not show which interface the nodes should use."
        return
    yield from shell_prelude(setup)
    if len(nodes.interfaces) == 1:
        yield Setting(f"export GLOO_SOCKET_IFNAME={nodes.interfaces[0]}")
    else:
        yield f"The nodes call this network {listing(nodes.interfaces)}, so each must run this line itself."
        yield Setting(f"export GLOO_SOCKET_IFNAME=$({nodes.address_listing} | awk '{{print $2; exit}}')")
    yield "Run this one on the job's first node, where a job script runs, and pass its value to the others."
    address = _ADDRESS_OF.format(family=6 if nodes.is_ipv6 else 4, interface='"$GLOO_SOCKET_IFNAME"')
    yield Setting(f"export MASTER_ADDR=$({address})")


WORKLOAD = Workload("torch (gloo)", settings, peers=Peers.OWN_NAME, variables=("GLOO_", "TP_", "MASTER_"))
