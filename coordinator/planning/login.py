"""The login node's own addresses and names."""

import contextlib
import getpass
import ipaddress
import os
import re
import socket
from collections.abc import Sequence

import trio

from coordinator.errors import BadInput
from coordinator.runs.hosts import Host
from coordinator.runs.records import Login
from probes.network.local import as_address, is_loopback
from probes.network.routing import routing_of
from probes.plan import Address
from probes.platform import native

LOOKUP_TIMEOUT = 3.0
LOOPBACK = Address("127.0.0.1", "lo")
_HOST_NAME = re.compile(r"(?![\d.]*$)\w[\w-]{0,62}(\.\w[\w-]{0,62})*\.?", re.ASCII)


async def describe(named: Sequence[str], loopback_only: bool) -> tuple[Login, list[Address]]:
    """The login node, and what it advertises: the `named` hosts, or else all that it has."""
    hostname = socket.gethostname()
    local = native.local_addresses()
    routing = routing_of(local)
    default_address = Host(hostname, local, routing).default_address()
    login = Login(hostname, _user(), "", default_address, local, routing)
    if loopback_only and not named:
        return login, [LOOPBACK]
    interfaces = _interfaces()
    if named:
        hosts = dict.fromkeys(map(checked_host, named))
        return login, [Address(host, interfaces.get(host, ""), named=True) for host in hosts]
    full_name, resolved = await look_up(hostname)
    # The name's own address first: of equally good addresses, the earliest is recommended.
    hosts_first = sorted(
        (host for host in interfaces if not is_loopback(host)),
        key=lambda host: (host not in resolved, ":" in host),
    )
    names = [name for name in dict.fromkeys((hostname, full_name)) if _HOST_NAME.fullmatch(name)]
    addresses = [Address(host, interfaces[host]) for host in hosts_first] + [Address(name) for name in names]
    loopback_name = resolved[0] if resolved and is_loopback(resolved[0]) else ""
    return login._replace(loopback_name=loopback_name), addresses or [LOOPBACK]


def checked_host(host: str, option: str = "--address") -> str:
    host = host.strip()
    address = as_address(host.removeprefix("[").removesuffix("]"))
    if address and (
        ipaddress.ip_address(address).is_unspecified or ipaddress.ip_address(address).is_multicast
    ):
        raise BadInput(f"{option} {host} is not the address of a host")
    if not address and not (len(host) <= 253 and _HOST_NAME.fullmatch(host)):
        raise BadInput(f"{option} {host!r} is neither an IP address nor a host name")
    return address or host


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return str(os.getuid())


def _interfaces() -> dict[str, str]:
    """The name of each address's interface."""
    import netifaces

    found = {}
    for interface in netifaces.interfaces():
        with contextlib.suppress(ValueError):  # it has just gone, as containers' do
            families = netifaces.ifaddresses(interface)
            for entry in (*families.get(netifaces.AF_INET, ()), *families.get(netifaces.AF_INET6, ())):
                address = as_address(entry["addr"])
                # A host with containers has one of these for each, and no node is on those links.
                if address and not (address.startswith("fe80:") and interface.startswith("veth")):
                    found[address] = interface
    return found


async def look_up(hostname: str) -> tuple[str, list[str]]:
    """Its full name, and its addresses."""
    with trio.move_on_after(LOOKUP_TIMEOUT), contextlib.suppress(OSError, UnicodeError):
        found = await trio.socket.getaddrinfo(
            hostname, None, type=socket.SOCK_STREAM, flags=socket.AI_CANONNAME
        )
        full_name = (
            found[0][3] if "." in found[0][3] and not found[0][3].startswith("localhost") else hostname
        )
        return full_name, [str(entry[4][0]).partition("%")[0] for entry in found]
    return hostname, []
