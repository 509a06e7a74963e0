"""How a host routes and filters IPv4 packets. It is read at both ends, and sends nothing."""

import contextlib
import socket
import sys
from typing import Dict, Iterator, List, NamedTuple, Optional, Sequence

from probes.network import netlink
from probes.network.local import neighbour
from probes.network.records import LocalAddress

BRIDGE = "bridge"  # one for containers or virtual machines: no network card is plugged into it
TUNNEL = "tunnel"
MAX_ROUTES = 64

_TUNNELS = ("tun", "wireguard", "ppp", "ovpn", "ovpn-dco", "xfrm", "vti")
_GUEST_PORTS = ("veth", "tun", "dummy")
_IFLA_ADDRESS, _IFLA_IFNAME, _IFLA_MASTER, _IFLA_LINKINFO, _IFLA_INFO_KIND = 1, 3, 10, 18, 1
_RTA_DST, _RTA_OIF, _RTA_GATEWAY, _RTA_PREFSRC = 1, 4, 5, 7
_MAIN, _LOCAL = 254, 255
_UNICAST = 1


class Interface(NamedTuple):
    name: str
    hardware: str = ""
    kind: str = ""  # BRIDGE, TUNNEL, or empty for any other
    rp_filter: int = 0  # in effect: 1 is strict, and 2 loose


class Route(NamedTuple):
    network: str
    prefix: int
    interface: str  # empty for a route that discards packets
    gateway: str = ""
    source: str = ""  # if the route names one


class Routing(NamedTuple):
    interfaces: Sequence[Interface] = ()
    routes: Sequence[Route] = ()  # of the main table; of equal prefixes the first wins
    complete: bool = False  # these routes alone decide where a packet goes
    gateway_hardware: Sequence[str] = ()


class Drops(NamedTuple):
    """The kernel's counts of packets that routing cost this host."""

    filtered: int  # by rp_filter
    no_route: int


def routing_of(local: Sequence[LocalAddress]) -> Routing:
    routes: List[Route] = []
    complete = True
    try:
        for (_, prefix, _, _, table, _, _, kind, _), found in netlink.rows(netlink.ROUTES, socket.AF_INET):
            index = int.from_bytes(found.get(_RTA_OIF, b""), sys.byteorder)
            # Another table means policy routing, and no interface means several next hops.
            if table == _MAIN and (index or kind != _UNICAST) and len(routes) < MAX_ROUTES:
                network, gateway, source = (
                    socket.inet_ntoa(found[key]) if key in found else ""
                    for key in (_RTA_DST, _RTA_GATEWAY, _RTA_PREFSRC)
                )
                interface = socket.if_indextoname(index) if kind == _UNICAST else ""
                routes.append(Route(network or "0.0.0.0", prefix, interface, gateway, source))
            elif table != _LOCAL:
                complete = False
        interfaces = list(_interfaces([each.interface for each in local]))
    except netlink.ERRORS:
        return Routing()
    gateways = {neighbour(gateway) for gateway in {route.gateway for route in routes} if gateway}
    return Routing(interfaces, routes, complete, sorted(filter(None, gateways)))


def _interfaces(addressed: Sequence[str]) -> Iterator[Interface]:
    """Those with an address, and the members of bonds and bridges, which may answer ARP for them."""
    links = [(fields[2], found, _kind(found)) for fields, found in netlink.rows(netlink.LINKS)]
    masters = {
        index: int.from_bytes(found.get(_IFLA_MASTER, b""), sys.byteorder) for index, found, _ in links
    }
    uplinked = {masters[index] for index, _, kind in links if kind not in _GUEST_PORTS}
    for index, found, kind in links:
        name = found[_IFLA_IFNAME].rstrip(b"\0").decode("utf-8", "replace")
        if masters[index] and kind in _GUEST_PORTS:
            continue
        if masters[index] or name in addressed:
            is_bridge = kind == BRIDGE and index not in uplinked
            yield Interface(
                name,
                ":".join(f"{byte:02x}" for byte in found.get(_IFLA_ADDRESS, b"")),
                BRIDGE if is_bridge else TUNNEL if kind in _TUNNELS else "",
                max(_rp_filter("all"), _rp_filter(name)),
            )


def _kind(link: Dict[int, bytes]) -> str:
    kind = netlink.attributes(link.get(_IFLA_LINKINFO, b"")).get(_IFLA_INFO_KIND, b"")
    return kind.rstrip(b"\0").decode("ascii", "replace")


def _rp_filter(interface: str) -> int:
    with contextlib.suppress(OSError), open(f"/proc/sys/net/ipv4/conf/{interface}/rp_filter", "rb") as value:
        return int(value.read())
    return 0


def drops(since: Optional[Drops] = None) -> Optional[Drops]:
    """None where the kernel does not tell."""
    try:
        now = Drops(_counter("netstat", b"IPReversePathFilter"), _counter("snmp", b"OutNoRoutes"))
    except (OSError, ValueError):
        return None
    return Drops(now.filtered - since.filtered, now.no_route - since.no_route) if since else now


def _counter(file: str, name: bytes) -> int:
    with open(f"/proc/net/{file}", "rb") as table:
        for names in map(bytes.split, table):
            if name in names:
                return int(next(table).split()[names.index(name)])
    raise ValueError(name)
