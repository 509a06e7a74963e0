"""The node's own side of a connection: its addresses and routes. Nothing here sends a packet."""

import contextlib
import socket
import struct
from typing import Any, Iterator, List, Optional, Tuple

from probes.network.records import LocalAddress

# Every path carries segments of this size, so they cross an MTU black hole.
SAFE_SEGMENT = 536

_RTM_NEWADDR, _RTM_GETADDR = 20, 22
_DUMP_REQUEST = 0x301
_IFA_ADDRESS, _IFA_LOCAL = 1, 2
_MESSAGE = struct.Struct("=IHHII")
_ADDRESS = struct.Struct("=BBBBI")
_ATTRIBUTE = struct.Struct("=HH")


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
    with contextlib.suppress(OSError):  # some kernels allow a limit only on a connected socket
        # So that our own connections keep no port from a listener, or from the probe that looks for one.
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if segment:
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, segment)
    return sock


def socket_address(host: str, port: int) -> Tuple[Any, ...]:
    address, _, scope = host.partition("%")
    return (address, port, 0, socket.if_nametoindex(scope)) if scope else (address, port)


def source_for(host: str) -> str:
    """The address from which the kernel would reach `host`; empty when it has no route."""
    try:
        with socket.socket(family_of(host), socket.SOCK_DGRAM) as unsent:
            unsent.connect(socket_address(host, 9))
            return str(unsent.getsockname()[0]).partition("%")[0]
    except OSError:
        return ""


def arp_unanswered(address: str) -> bool:
    try:
        with open("/proc/net/arp", encoding="ascii", errors="replace") as table:
            return any(row[0] == address and row[2] == "0x0" for row in map(str.split, table))
    except OSError:
        return False


def local_addresses() -> List[LocalAddress]:
    """Asked over netlink, as the standard library has no getifaddrs and /proc may be masked."""
    try:
        with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as kernel:
            kernel.settimeout(2)
            size = _MESSAGE.size + _ADDRESS.size
            kernel.send(_MESSAGE.pack(size, _RTM_GETADDR, _DUMP_REQUEST, 1, 0) + bytes(_ADDRESS.size))
            return [_parse(body) for body in _replies(kernel)]
    except (AttributeError, OSError, KeyError, ValueError):  # not Linux, or a sandbox without netlink
        return []


def _replies(kernel: socket.socket) -> Iterator[bytes]:
    while True:
        data = kernel.recv(65536)
        while data:
            length, kind = _MESSAGE.unpack_from(data)[:2]
            if kind != _RTM_NEWADDR:
                return
            yield data[_MESSAGE.size : length]
            data = data[_aligned(length) :]


def _parse(body: bytes) -> LocalAddress:
    family, prefix, _, _, index = _ADDRESS.unpack_from(body)
    attributes = {}
    rest = body[_ADDRESS.size :]
    while rest:
        length, kind = _ATTRIBUTE.unpack_from(rest)
        attributes[kind] = rest[_ATTRIBUTE.size : length]
        rest = rest[_aligned(length) :]
    # On a point-to-point link IFA_ADDRESS is the far end.
    packed = attributes.get(_IFA_LOCAL) or attributes[_IFA_ADDRESS]
    return LocalAddress(socket.if_indextoname(index), socket.inet_ntop(family, packed), prefix)


def _aligned(length: int) -> int:
    return (length + 3) & ~3
