"""One try at one address and port."""

import errno
import socket
import struct
import sys
import time
from typing import Generator, Optional, Tuple

from probes.network.busy import Busy
from probes.network.local import SAFE_SEGMENT, errno_name, outgoing_socket, socket_address
from probes.network.loop import WRITABLE, Wait
from probes.network.records import NO_TLS, NOTHING, PORT, TIMEOUT, Attempt, Icmp
from probes.platform import native

_RECVERR = {socket.AF_INET: (socket.IPPROTO_IP, 11), socket.AF_INET6: (socket.IPPROTO_IPV6, 25)}
_EXTENDED_ERROR = struct.Struct("=IBBBBII")  # struct sock_extended_err; the sender's address follows it
_TCP_INFO = struct.Struct("=68xI28xI")  # tcpi_rtt and tcpi_total_retrans
_FROM_ICMP, _FROM_ICMP6 = 2, 3


def attempt(
    host: str,
    port: int,
    digest: str,
    epoch: float,
    until: float,
    answer_by: float = 0.0,
    on: Optional[socket.socket] = None,
) -> Generator[Wait, bool, Attempt]:
    """Connect and, given a certificate's `digest`, check who answers. Nothing else is sent.

    A port that has opened by `until` may take until `answer_by` to show its certificate. Raises Busy if
    the collector says that it is. The socket is closed, also one that was given as `on`.
    """
    began = time.monotonic()

    def ended(reached: str, error: str, icmp: Optional[Icmp] = None) -> Attempt:
        return Attempt(round(began - epoch, 3), round(time.monotonic() - began, 5), reached, error, icmp)

    try:
        # Small segments, or an MTU black hole would look like a server that never replies.
        with on or outgoing_socket(host, SAFE_SEGMENT) as sock:
            sock.setblocking(False)
            _ask_for_icmp(sock)
            code = sock.connect_ex(socket_address(host, port))
            if code == native.CONNECTING:
                if not (yield Wait(until, sock, WRITABLE)):
                    return ended(NOTHING, TIMEOUT)
                code = sock.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
            if code:
                return ended(NOTHING, _name(code), _icmp(sock))
            if sock.getsockname() == sock.getpeername():  # a closed local port can connect to itself
                return ended(NOTHING, "ECONNREFUSED")
            opened = ended(PORT, "")
            opened = opened._replace(seconds=_round_trip(sock) or opened.seconds)
            if not digest:
                return opened
            reached, error = yield from _identify(sock, digest, max(until, answer_by))
            return opened._replace(reached=reached, error=error)
    except Busy:
        raise
    except OSError as failure:
        if failure.errno == errno.ENOTCONN:  # accepted, and reset before we could look
            return ended(PORT, "closed")
        return ended(NOTHING, _name(failure.errno or 0))


def _identify(sock: socket.socket, digest: str, until: float) -> Generator[Wait, bool, Tuple[str, str]]:
    try:
        from probes.network.pinning import identify
    except ImportError:
        return PORT, NO_TLS
    return (yield from identify(sock, digest, until))


def _round_trip(sock: socket.socket) -> float:
    """The kernel's timing of the handshake, as ours includes waits for the CPU. 0 if a SYN was lost."""
    try:
        info = sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TCP_INFO.size)
        microseconds, resent = _TCP_INFO.unpack(info)
    except (AttributeError, OSError, struct.error):
        return 0.0
    return 0.0 if resent else float(microseconds) / 1e6


def _name(code: int) -> str:
    return TIMEOUT if code == errno.ETIMEDOUT else errno_name(code)


def _ask_for_icmp(sock: socket.socket) -> None:
    """Prohibited, unreachable and dead hosts share an errno; only the ICMP message tells them apart."""
    if sys.platform == "linux":
        level, option = _RECVERR[sock.family]
        try:
            sock.setsockopt(level, option, 1)
        except OSError:
            return  # extra evidence only


def _icmp(sock: socket.socket) -> Optional[Icmp]:
    try:
        data = sock.recvmsg(1, 512, socket.MSG_ERRQUEUE)[1][0][2]
    except (AttributeError, IndexError, OSError):
        return None
    _, origin, kind, code = _EXTENDED_ERROR.unpack_from(data)[:4]
    sender = data[_EXTENDED_ERROR.size :]
    if origin == _FROM_ICMP:
        return Icmp(kind, code, socket.inet_ntop(socket.AF_INET, sender[4:8]))
    if origin == _FROM_ICMP6:
        return Icmp(kind, code, socket.inet_ntop(socket.AF_INET6, sender[8:24]))
    return None
