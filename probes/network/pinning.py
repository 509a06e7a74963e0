"""TLS that trusts one certificate, by its digest. Imported on demand: some Pythons have no ssl module."""

import contextlib
import functools
import hashlib
import selectors
import socket
import ssl
import time
from typing import Generator, Iterator, Tuple

from probes.network import busy
from probes.network.loop import READABLE, WRITABLE, Wait
from probes.network.records import COLLECTOR, PORT, TIMEOUT, WRONG_PEER


@functools.lru_cache(maxsize=None)
def client_context() -> ssl.SSLContext:
    # The digest replaces chain, name and date checks. The handshake still proves that the peer holds the key.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    # With the default, X25519, a handshake can cost the collector several times as much.
    with contextlib.suppress(AttributeError, ValueError, ssl.SSLError):
        context.set_ecdh_curve("prime256v1")
    return context


def identify(sock: socket.socket, digest: str, until: float) -> Generator[Wait, bool, Tuple[str, str]]:
    """Learn who is behind a connected socket: how far that got, and the error if there was one."""
    try:
        with client_context().wrap_socket(sock, do_handshake_on_connect=False) as tls:
            for needed in _handshake(tls, digest):
                if not (yield Wait(until, tls, needed)):
                    return PORT, TIMEOUT
            return (COLLECTOR, "") if _is_pinned(tls, digest) else (WRONG_PEER, "another certificate")
    except busy.Busy:
        raise
    except OSError as error:
        # A hang-up says nothing about who hung up; bytes that are not our TLS do.
        reason = getattr(error, "reason", None)
        return (WRONG_PEER, reason) if reason and "EOF" not in reason else (PORT, "closed")


def secure(sock: socket.socket, digest: str, timeout: float) -> ssl.SSLSocket:
    """Take over a connected socket, and return it only if the peer shows the certificate."""
    until = time.monotonic() + timeout
    sock.setblocking(False)
    with contextlib.ExitStack() as on_failure:
        tls = on_failure.enter_context(client_context().wrap_socket(sock, do_handshake_on_connect=False))
        for needed in _handshake(tls, digest):
            waiter = getattr(selectors, "PollSelector", selectors.SelectSelector)()  # neither opens a file
            waiter.register(tls, needed)
            if not waiter.select(until - time.monotonic()):
                raise socket.timeout("the handshake timed out")
        if not _is_pinned(tls, digest):
            raise OSError("the peer showed another certificate")
        on_failure.pop_all()
    tls.settimeout(timeout)
    return tls


def _is_pinned(tls: ssl.SSLSocket, digest: str) -> bool:
    return hashlib.sha256(tls.getpeercert(binary_form=True) or b"").hexdigest() == digest


def _handshake(tls: ssl.SSLSocket, digest: str) -> Iterator[int]:
    """Yield what the socket must be ready for, until the handshake is done."""
    while True:
        try:
            tls.do_handshake()
            return
        except ssl.SSLWantReadError:
            needed = READABLE
        except ssl.SSLWantWriteError:
            needed = WRITABLE
        except ssl.SSLError:
            with contextlib.suppress(BlockingIOError, ConnectionError):
                busy.raise_if_notice(socket.socket.recv(tls, busy.LONGEST_NOTICE), digest)
            raise
        yield needed
