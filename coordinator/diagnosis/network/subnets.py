"""Which network each of a node's addresses is on."""

import functools
import ipaddress
import socket
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from agent.diagnosis.observed import Observed
from probes.network import addresses
from probes.network.local import family_of
from probes.network.records import LocalAddress

MAX_NAMED = 4  # subnets in the name of a routed network


def local_addresses(observed: Observed) -> Sequence[LocalAddress]:
    seen = observed.get(addresses.Observation)
    return seen.local if seen else ()


def subnet_of(end: LocalAddress) -> str:
    """Such as 10.1.0.0/24; empty for nonsense. Not by `ipaddress`, which is too slow for every node."""
    try:
        packed = socket.inet_pton(family_of(end.address), end.address)
        host_bits = 8 * len(packed) - end.prefix
        return _spelt(int.from_bytes(packed) >> host_bits << host_bits, end.prefix, len(packed))
    except (OSError, ValueError):
        return ""


@functools.lru_cache(maxsize=1024)
def _spelt(first: int, prefix: int, size: int) -> str:
    return str(ipaddress.ip_network((first.to_bytes(size), prefix)))


def components(pairs: Iterable[tuple[str, str]]) -> list[set[str]]:
    """The sets that these pairs join."""
    neighbours = defaultdict(list)
    for one, other in pairs:
        neighbours[one].append(other)
        neighbours[other].append(one)
    found = []
    while neighbours:
        start, pending = neighbours.popitem()
        members = {start}
        while pending:
            members.add(member := pending.pop())
            pending += neighbours.pop(member, ())
        found.append(members)
    return found


def network_names(joined: Iterable[tuple[str, str]]) -> dict[str, str]:
    """By subnet. Subnets between which nodes dialled, such as those of routed racks, are one network."""
    names: dict[str, str] = {}
    for subnets in components(pair for pair in joined if all(pair) and (":" in pair[0]) == (":" in pair[1])):
        networks: list[Any] = [ipaddress.ip_network(subnet) for subnet in subnets]
        parts = list(ipaddress.collapse_addresses(networks))
        whole = parts[0]
        while parts[-1].network_address not in whole:
            whole = whole.supernet()
        names |= dict.fromkeys(subnets, ",".join(map(str, parts)) if len(parts) <= MAX_NAMED else str(whole))
    return names
