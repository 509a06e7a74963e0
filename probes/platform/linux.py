"""Linux, and as far as they allow it other Unix systems. `pick` loads this, so keep it small."""

import contextlib
import errno
import os
import resource
import selectors
import signal
import socket
import threading
from typing import Iterator, List, Optional, Tuple

from probes.network import netlink
from probes.network.records import LocalAddress
from probes.probe import LINUX

NAME = LINUX
OWN_PROBES: Tuple[str, ...] = ()  # those whose `observe` is in a module of this platform
ENDING_SIGNALS = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGXCPU)
CONNECTING = errno.EINPROGRESS
SMALL_STACK = 1 << 20
_M_ARENA_MAX = -8
_IFA_ADDRESS, _IFA_LOCAL = 1, 2

Selector = selectors.DefaultSelector
interface_index = socket.if_nametoindex


def is_root() -> bool:
    return os.geteuid() == 0


def variable(name: str) -> Optional[bytes]:
    return os.environb.get(os.fsencode(name))


def condor_programs(name: str) -> List[str]:
    """Where one of HTCondor's commands may be."""
    folders = (os.environ.get("_CONDOR_BIN", ""), *os.environ.get("PATH", "").split(":"), "/usr/bin")
    return [os.path.join(folder, name) for folder in folders]


def limit(name: str) -> Optional[Tuple[int, int]]:
    return resource.getrlimit(getattr(resource, name))


def reuse_port(sock: socket.socket) -> None:
    """Lets a listener have a port that closed connections still hold."""
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)


def resolver_words(failure: Exception) -> str:
    return getattr(failure, "strerror", None) or str(failure)


def local_addresses() -> List[LocalAddress]:
    try:
        return [
            # On a point-to-point link IFA_ADDRESS is the far end.
            LocalAddress(
                socket.if_indextoname(index),
                socket.inet_ntop(family, found.get(_IFA_LOCAL) or found[_IFA_ADDRESS]),
                prefix,
            )
            for (family, prefix, _, _, index), found in netlink.rows(netlink.ADDRESSES)
        ]
    except netlink.ERRORS:
        return []


@contextlib.contextmanager
def enough_files(needed: int) -> Iterator[None]:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if not 0 <= soft < min(needed + 32, hard):
        yield
        return
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(soft + needed, hard), hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


def limit_thread_memory() -> None:
    """Under a limit on address space, such as Torque's pvmem or `ulimit -v`.

    Each thread reserves a whole stack, and under glibc 64 MiB more, of which a probe uses little.
    """
    if resource.getrlimit(resource.RLIMIT_AS)[0] == resource.RLIM_INFINITY:
        return
    threading.stack_size(SMALL_STACK)
    with contextlib.suppress(ImportError, OSError, AttributeError):
        import ctypes

        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
