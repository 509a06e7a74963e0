"""TLS that trusts one certificate, by its digest. Imported on demand: some Pythons have no ssl module."""

import functools
import hashlib
import socket
import ssl
from typing import Generator, Tuple

from probes.network.loop import READABLE, WRITABLE, Wait
from probes.network.records import COLLECTOR, PORT, STRANGER, TIMEOUT


@functools.lru_cache(maxsize=None)
def client_context() -> ssl.SSLContext:
    # The digest replaces chain, name and date checks. The handshake still proves that the peer holds the key.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    return context


def is_pinned(tls: ssl.SSLSocket, digest: str) -> bool:
    return hashlib.sha256(tls.getpeercert(binary_form=True) or b"").hexdigest() == digest


def identify(sock: socket.socket, digest: str, until: float) -> Generator[Wait, bool, Tuple[str, str]]:
    """Learn who is behind a connected socket: how far that got, and the error if there was one."""
    try:
        with client_context().wrap_socket(sock, do_handshake_on_connect=False) as tls:
            while True:
                try:
                    tls.do_handshake()
                    return (COLLECTOR, "") if is_pinned(tls, digest) else (STRANGER, "another certificate")
                except ssl.SSLWantReadError:
                    needed = READABLE
                except ssl.SSLWantWriteError:
                    needed = WRITABLE
                if not (yield Wait(until, tls, needed)):
                    return PORT, TIMEOUT
    except OSError as error:
        # A hang-up says nothing about who hung up; bytes that are not our TLS do.
        reason = getattr(error, "reason", None)
        return (STRANGER, reason) if reason and "EOF" not in reason else (PORT, "closed")
