"""The node's addresses, from GetAdaptersAddresses."""

import ctypes
import socket
import sys
from ctypes import c_int, c_ubyte, c_uint32, c_uint64, c_void_p, c_wchar_p
from typing import Any, Iterator, List, Tuple

from probes.network.records import LocalAddress

assert sys.platform == "win32"

_UNICAST_ONLY = 0x2 | 0x4 | 0x8
_BUFFER_OVERFLOW = 111
_LOOPBACK, _UP = 24, 1


class _Unicast(ctypes.Structure):
    class _SocketAddress(ctypes.Structure):
        _fields_ = (("data", c_void_p), ("length", c_int))

    _fields_ = (
        ("header", c_uint64),
        ("next", c_void_p),
        ("address", _SocketAddress),
        ("origins_and_lifetimes", c_uint32 * 6),
        ("prefix", c_ubyte),
    )


class _Adapter(ctypes.Structure):
    _fields_ = (
        ("header", c_uint64),
        ("next", c_void_p),
        ("id", c_void_p),
        ("unicast", c_void_p),
        ("other_lists_and_texts", c_void_p * 5),
        ("name", c_wchar_p),  # as ipconfig and psutil give it
        ("hardware_flags_and_mtu", c_uint32 * 5),
        ("type", c_uint32),
        ("state", c_uint32),
        ("ipv6_index", c_uint32),
    )


def addresses() -> List[Tuple[LocalAddress, int]]:
    """Those of the adapters that are up, each with its adapter's IPv6 index. The loopback is named lo."""
    ask, size = ctypes.WinDLL("iphlpapi").GetAdaptersAddresses, c_uint32(1 << 15)
    for _ in range(3):
        buffer = ctypes.create_string_buffer(size.value)
        error = ask(socket.AF_UNSPEC, _UNICAST_ONLY, None, buffer, ctypes.byref(size))
        if error != _BUFFER_OVERFLOW:
            break
    return [
        (LocalAddress("lo" if each.type == _LOOPBACK else each.name, _text(own), own.prefix), each.ipv6_index)
        for each in _linked(_Adapter, 0 if error else ctypes.addressof(buffer))
        if each.state == _UP
        for own in _linked(_Unicast, each.unicast)
    ]


def _linked(kind: Any, place: int) -> Iterator[Any]:
    while place:
        item = kind.from_address(place)
        yield item
        place = item.next


def _text(own: _Unicast) -> str:
    data = ctypes.string_at(own.address.data, own.address.length)
    if data[0] == socket.AF_INET:
        return socket.inet_ntop(socket.AF_INET, data[4:8])
    return socket.inet_ntop(socket.AF_INET6, data[8:24])
