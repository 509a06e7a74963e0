"""The node's links to other nodes: which addresses to offer, and the state of interfaces and RDMA ports."""

import contextlib
import os
import socket
import struct
import sys
from typing import Dict, Iterator, List, Mapping, NamedTuple, Sequence

from probes.network.local import awkwardness, family_of
from probes.network.protocol import MAX_NETWORKS
from probes.network.records import LocalAddress

DOWN = "down"
NO_CARRIER = "no carrier"
RDMA_DEVICES = "/sys/class/infiniband"

# They lead to the node's own containers and virtual machines.
_HOST_BRIDGES = ("docker", "virbr", "podman", "cni", "lxcbr", "lxdbr")
_SIOCGIFFLAGS, _IFF_UP, _IFF_RUNNING = 0x8913, 0x1, 0x40


class RdmaPort(NamedTuple):
    name: str  # such as mlx5_0/1
    state: str  # such as "4: ACTIVE"
    rate: str  # such as "100 Gb/sec (4X EDR)"


def on_link(own: LocalAddress, address: str) -> bool:
    """Whether `address` is in the subnet of `own`."""
    try:
        ours, theirs = (socket.inet_pton(family_of(own.address), each) for each in (own.address, address))
    except (OSError, ValueError):
        return False
    return not (int.from_bytes(ours, "big") ^ int.from_bytes(theirs, "big")) >> (8 * len(ours) - own.prefix)


def leads_to_peers(own: LocalAddress, down: Mapping[str, str]) -> bool:
    is_local = own.interface == "lo" or own.interface.startswith(_HOST_BRIDGES)
    return not (is_local or own.interface in down or any(awkwardness(own.address)))


def one_per_subnet(local: Sequence[LocalAddress], down: Mapping[str, str], source: str) -> List[LocalAddress]:
    """The addresses to listen on. First comes `source`, from which the node reached the collector."""
    chosen = [own for own in local if own.address == source][:1]
    for own in local:
        if leads_to_peers(own, down) and not any(on_link(other, own.address) for other in chosen):
            chosen.append(own)
    return chosen[:MAX_NETWORKS]


def interfaces_down(local: Sequence[LocalAddress]) -> Dict[str, str]:
    """Of those that have an address."""
    if sys.platform == "win32":  # where only those that are up are listed
        return {}
    import fcntl

    down = {}
    for name in {own.interface for own in local}:
        with contextlib.suppress(OSError), socket.socket() as sock:
            reply = fcntl.ioctl(sock, _SIOCGIFFLAGS, struct.pack("40s", os.fsencode(name)))
            (flags,) = struct.unpack_from("H", reply, 16)
            if not flags & _IFF_RUNNING:
                down[name] = NO_CARRIER if flags & _IFF_UP else DOWN
    return down


def rdma_ports() -> Iterator[RdmaPort]:
    for device in _entries(RDMA_DEVICES):
        ports = f"{RDMA_DEVICES}/{device}/ports"
        for port in _entries(ports):
            yield RdmaPort(f"{device}/{port}", _line(f"{ports}/{port}/state"), _line(f"{ports}/{port}/rate"))


def _entries(folder: str) -> List[str]:
    try:
        return sorted(os.listdir(folder))[:32]
    except OSError:
        return []


def _line(path: str) -> str:
    try:
        with open(path, encoding="ascii", errors="replace") as file:
            return file.readline(80).strip()
    except OSError:  # some drivers refuse to give the rate of a port that is down
        return ""
