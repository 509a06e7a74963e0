"""Reads the kernel's network tables. The standard library has no getifaddrs, and /proc may be masked."""

import socket
import struct
from typing import Any, Dict, Iterator, NamedTuple, Tuple

_HEADER = struct.Struct("=IHHII")
_ATTRIBUTE = struct.Struct("=HH")
_DUMP = 0x301
_DONE = 3
_TYPE_MASK = 0x3FFF

# Not Linux, a sandbox without netlink, or an interface that has just gone.
ERRORS = (AttributeError, OSError, KeyError, ValueError)


class Table(NamedTuple):
    request: int
    fields: str  # the layout of the fixed part of a row


LINKS = Table(18, "=BxHiII")
ADDRESSES = Table(22, "=BBBBI")
ROUTES = Table(26, "=BBBBBBBBI")


def rows(table: Table, family: int = 0) -> Iterator[Tuple[Tuple[Any, ...], Dict[int, bytes]]]:
    """The fixed fields and the attributes of each row."""
    size = struct.calcsize(table.fields)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as kernel:
        kernel.settimeout(2)
        header = _HEADER.pack(_HEADER.size + size, table.request, _DUMP, 1, 0)
        kernel.send(header + bytes([family]) + bytes(size - 1))
        while True:
            data = kernel.recv(65536)
            while data:
                length, kind = _HEADER.unpack_from(data)[:2]
                if kind <= _DONE:  # or an error
                    return
                row = data[_HEADER.size : length]
                yield struct.unpack_from(table.fields, row), attributes(row[size:])
                data = data[_aligned(length) :]


def attributes(data: bytes) -> Dict[int, bytes]:
    found = {}
    while data:
        length, kind = _ATTRIBUTE.unpack_from(data)
        found[kind & _TYPE_MASK] = data[_ATTRIBUTE.size : length]
        data = data[_aligned(length) :]
    return found


def _aligned(length: int) -> int:
    return (length + 3) & ~3
