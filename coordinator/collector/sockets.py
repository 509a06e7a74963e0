"""Listening sockets, and the choice of their ports."""

import contextlib
import errno
import random
import resource
import socket
from collections.abc import Sequence
from pathlib import Path

from coordinator.errors import BadInput
from probes.network.local import as_address, family_of, is_loopback
from probes.plan import Address

BACKLOG = 65535  # the kernel cuts it to net.core.somaxconn
PLENTY_OF_FILES = 2048

# Sites open ports by range, so one port from each of these tells more than three neighbours would.
DEFAULT_RANGES = (range(2000, 10000), range(20000, 30000), range(50000, 60000))
# Of cluster software, which /etc/services does not list. Holding one could keep that service from starting.
CLUSTER_PORTS = frozenset(
    (
        *range(5900, 6100),  # VNC, X11, TensorBoard
        *range(6817, 6821),  # Slurm
        *(2375, 2376, 2379, 2380, 5000, 6443),  # Docker, etcd, registries, Kubernetes
        *(3000, 3128, 9000, 9090, 9100),  # proxies, object stores, monitoring
        *(4040, 6379, 7077, 8265, 8786, 8787),  # Spark, Ray, Dask
        *range(8000, 8100),  # web services
        *range(8880, 8900),  # Jupyter
        *range(9600, 9701),  # HTCondor
        *range(27000, 27020),  # licence servers, MongoDB
        *(29400, 29500),  # PyTorch
    )
)


class CannotListen(BadInput):
    def __init__(self, port: int, error: OSError) -> None:
        self.reason = errno.errorcode.get(error.errno or 0, "an error")
        words = {"EADDRINUSE": "it is in use", "EACCES": "it needs root"}.get(self.reason, error.strerror)
        super().__init__(f"cannot listen on port {port}: {words}")


def hosts_to_bind(addresses: Sequence[Address]) -> list[str]:
    """Loopback alone when nothing else is advertised; otherwise every address, even one behind NAT."""
    literal = [as_address(address.host) or "" for address in addresses]
    return list(dict.fromkeys(literal)) if all(map(is_loopback, literal)) else ["0.0.0.0", "::"]


def bind(hosts: Sequence[str], port: int) -> list[socket.socket]:
    sockets: list[socket.socket] = []
    for host in hosts:
        try:
            sockets.append(socket.create_server((host, port), family=family_of(host), backlog=BACKLOG))
        except OSError as error:
            if host == "::" and error.errno in (errno.EAFNOSUPPORT, errno.EADDRNOTAVAIL):
                continue  # a machine without IPv6
            close(sockets)
            raise CannotListen(port, error) from error
    return sockets


def reserve_files(count: int) -> bool:
    """Raise this process's limit on open files, if it may go that much higher."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft + count, hard))
        return True
    return not 0 <= soft < PLENTY_OF_FILES


def longest_queue() -> int:
    """How many connections the kernel keeps waiting for a listener before it drops them."""
    try:
        return max(1, min(BACKLOG, int(Path("/proc/sys/net/core/somaxconn").read_text())))
    except (OSError, ValueError):
        return 128


def close(sockets: Sequence[socket.socket]) -> None:
    for sock in sockets:
        sock.close()


def obstacle(hosts: Sequence[str], port: int) -> str:
    """The name of the error that listening gives; empty for a free port."""
    try:
        close(bind(hosts, port))
    except CannotListen as error:
        return error.reason
    return ""


def default_ports(hosts: Sequence[str]) -> list[int]:
    chosen = []
    for ports in DEFAULT_RANGES:
        usable = (p for p in random.sample(ports, 200) if not is_known_service(p) and not obstacle(hosts, p))
        chosen.append(next(usable, 0))
    if not any(chosen):
        raise BadInput("cannot listen on any port of this machine; name one with --port")
    return [port for port in chosen if port]


def is_known_service(port: int) -> bool:
    try:
        socket.getservbyport(port, "tcp")
    except OSError:
        return port in CLUSTER_PORTS
    return True
