"""The node's own side of a connection: its addresses and routes. Nothing here sends a packet."""

import contextlib
import errno
import socket
from typing import Any, Optional, Tuple

from probes.platform import native

# Every path carries segments of this size, so they cross an MTU black hole.
SAFE_SEGMENT = 536


def errno_name(code: int) -> str:
    """Such as ECONNREFUSED, also for Winsock's WSAECONNREFUSED."""
    return errno.errorcode.get(code, str(code)).replace("WSA", "")


def family_of(address: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in address else socket.AF_INET


def as_address(host: str) -> Optional[str]:
    """The one spelling of an address, without its scope; None for a name."""
    family = family_of(host)
    try:
        return socket.inet_ntop(family, socket.inet_pton(family, host.partition("%")[0]))
    except (OSError, ValueError):
        return None


def is_loopback(address: str) -> bool:
    return address.startswith(("127.", "::ffff:127.")) or address == "::1"


def needs_scope(address: str) -> bool:
    return address.startswith("fe80:")


def is_own(address: str) -> bool:
    return is_loopback(address) or source_for(address) == address.partition("%")[0]


def awkwardness(address: str) -> Tuple[bool, bool]:
    """Sorts last the addresses that mean something else on another host or link."""
    return is_loopback(address), needs_scope(address) or address.startswith("169.254.")


def outgoing_socket(host: str, segment: int) -> socket.socket:
    """`segment` limits packets in both directions; 0 leaves their size to the kernel."""
    sock = socket.socket(family_of(host), socket.SOCK_STREAM)
    with contextlib.suppress(OSError, AttributeError):  # some systems allow no limit, or not yet
        # So that our own connections keep no port from a listener, or from the probe that looks for one.
        native.reuse_port(sock)
        if segment:
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, segment)
    return sock


def socket_address(host: str, port: int) -> Tuple[Any, ...]:
    address, _, scope = host.partition("%")
    return (address, port, 0, native.interface_index(scope)) if scope else (address, port)


def source_for(host: str) -> str:
    """The address from which the kernel would reach `host`; empty when it has no route."""
    try:
        with socket.socket(family_of(host), socket.SOCK_DGRAM) as unsent:
            unsent.connect(socket_address(host, 9))
            return str(unsent.getsockname()[0]).partition("%")[0]
    except OSError:
        return ""


def neighbour(address: str) -> Optional[str]:
    """The hardware address that answered ARP for it: empty if none did, and None if nobody was asked."""
    with contextlib.suppress(OSError), open("/proc/net/arp", encoding="ascii", errors="replace") as table:
        for row in map(str.split, table):
            if row[0] == address:
                return "" if row[2] == "0x0" else row[3]
    return None
