"""Windows: the names of `linux`, which says what each is for."""

import contextlib
import errno
import os
import select
import selectors
import signal
import socket
import sys
import time
from typing import Iterator, List, Optional, Tuple

from probes.network.records import LocalAddress
from probes.probe import WINDOWS

assert sys.platform == "win32"

NAME = WINDOWS
OWN_PROBES = ("system", "folders", "mounts", "procd")
ENDING_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGBREAK)
CONNECTING = errno.WSAEWOULDBLOCK
MOST_SELECTED = 500  # select takes 512 sockets
SELECT_PAUSE = 0.005
_RESOLVER_ERRORS = {
    11001: "no such host is known (WSAHOST_NOT_FOUND)",
    11002: "no name server answered (WSATRY_AGAIN)",
    11003: "the name server failed (WSANO_RECOVERY)",
    11004: "the name has no address (WSANO_DATA)",
}


class Selector(selectors.SelectSelector):
    """Winsock's select refuses no sockets, and many. It lists a failed connect as an exception."""

    def select(self, timeout: Optional[float] = None) -> List[Tuple[selectors.SelectorKey, int]]:
        keys = list(self.get_map().values())
        if not keys or len(keys) > MOST_SELECTED:
            time.sleep(min(timeout or 0.0, SELECT_PAUSE) if keys else timeout or 0.0)
            timeout = 0.0
        ready: List[Tuple[selectors.SelectorKey, int]] = []
        for start in range(0, len(keys), MOST_SELECTED):
            some = keys[start : start + MOST_SELECTED]
            reading = [key.fd for key in some if key.events & selectors.EVENT_READ]
            writing = [key.fd for key in some if key.events & selectors.EVENT_WRITE]
            found = {fd for each in select.select(reading, writing, writing, timeout) for fd in each}
            ready += [(key, key.events) for key in some if key.fd in found]
        return ready


def is_root() -> bool:
    import ctypes

    return bool(ctypes.WinDLL("shell32").IsUserAnAdmin())


def variable(name: str) -> Optional[bytes]:
    value = os.environ.get(name)  # in any case
    return None if value is None else os.fsencode(value)


def condor_programs(name: str) -> List[str]:
    from probes.platform.windows.calls import registry_value

    installed = registry_value(r"SOFTWARE\Condor", "RELEASE_DIR") or r"C:\condor"
    folders = (os.environ.get("_CONDOR_BIN", ""), *os.get_exec_path(), os.path.join(str(installed), "bin"))
    return [os.path.join(folder.strip('"'), name + ".exe") for folder in folders]


def limit(name: str) -> Optional[Tuple[int, int]]:
    return None


def reuse_port(sock: socket.socket) -> None:
    """Windows allows that anyway. Its SO_REUSEADDR would take a port from a running server."""


def resolver_words(failure: Exception) -> str:
    """Python says only "getaddrinfo failed"."""
    return _RESOLVER_ERRORS.get(getattr(failure, "errno", 0), str(failure))


def local_addresses() -> List[LocalAddress]:
    return [address for address, _ in _addresses()]


def interface_index(name: str) -> int:
    """Windows writes the scope of a link-local address as a number."""
    if name.isdecimal():
        return int(name)
    for address, index in _addresses():
        if address.interface == name:
            return index
    raise OSError(errno.ENODEV, "no interface has this name")


def _addresses() -> List[Tuple[LocalAddress, int]]:
    try:
        from probes.platform.windows.adapters import addresses
    except ImportError:  # a Python without ctypes can still dial
        return []
    return addresses()


@contextlib.contextmanager
def enough_files(needed: int) -> Iterator[None]:
    yield


def limit_thread_memory() -> None:
    pass
