"""What a host's kernel would do with an IPv4 packet, worked out from its recorded tables."""

import socket
from collections.abc import Sequence
from typing import NamedTuple

from probes.network.records import LocalAddress
from probes.network.routing import Interface, Route, Routing


def within(address: str, network: str, prefix: int) -> bool:
    """False for anything but IPv4."""
    try:
        one, other = (int.from_bytes(socket.inet_pton(socket.AF_INET, each)) for each in (address, network))
    except (OSError, ValueError):
        return False
    return 0 <= prefix <= 32 and (one ^ other) >> (32 - prefix) == 0


def covers(local: LocalAddress, address: str) -> bool:
    return within(address, local.address, local.prefix)


class Host(NamedTuple):
    name: str
    local: Sequence[LocalAddress]
    routing: Routing

    def holding(self, address: str) -> LocalAddress | None:
        """A network card's, if a bridge or tunnel has the same address."""
        held = (each for each in self.local if each.address == address)
        return min(held, key=lambda each: self.interface(each.interface).kind, default=None)

    def interface(self, name: str) -> Interface:
        return next((each for each in self.routing.interfaces if each.name == name), Interface(name))

    def route_to(self, address: str, without: str | None = None) -> Route | None:
        """The route that wins, leaving out those of the interface `without`. None if packets are lost."""
        routes = (
            route
            for route in self.routing.routes
            if within(address, route.network, route.prefix) and route.interface != without
        )
        best = max(routes, key=lambda route: route.prefix, default=None)
        return best if best and best.interface else None

    def source_of(self, route: Route) -> str:
        ipv4 = [each for each in self.local if each.interface == route.interface and "." in each.address]
        nearest = max(ipv4, key=lambda each: covers(each, route.gateway or route.network), default=None)
        return route.source or (nearest.address if nearest else "")

    def default_address(self) -> str:
        return next((self.source_of(route) for route in self.routing.routes if not route.prefix), "")
