"""Listeners on the node, for the login node and for other nodes to connect to."""

import contextlib
import itertools
import socket
import time
from typing import Container, List, Sequence

from probes.context import Context
from probes.network.local import family_of
from probes.network.protocol import MAX_SAMPLE, NodeEndpoint
from probes.platform import native

BACKLOG = 128
FIRST_USER_PORT = 1024


class Listener:
    def __init__(self, address: str, port: int) -> None:
        self.sock = socket.socket(family_of(address), socket.SOCK_STREAM)
        try:
            # So that its connections in TIME_WAIT do not block the port for a worker or a later run.
            native.reuse_port(self.sock)
            self.sock.bind((address, port))
            self.sock.listen(BACKLOG)
        except OSError:
            self.close()
            raise
        self.in_range = bool(port)
        self.door = NodeEndpoint(address, self.sock.getsockname()[1])

    def await_connection(self, source: str, until: float) -> bool:
        """Whether it came in time. Nothing is read or sent."""
        for _ in range(BACKLOG):
            self.sock.settimeout(max(0.001, until - time.monotonic()))
            try:
                connection, peer = self.sock.accept()
            except ConnectionError:
                continue
            except OSError:
                break
            connection.close()
            if peer[0] == source:
                return True
        return False

    def close(self) -> None:
        self.sock.close()


def listeners_at(context: Context, address: str) -> List[Listener]:
    """One in the user's range, as sites open ports by range, and one of the kernel's choice, as tools use."""
    for port in _free_in_range(context):
        with contextlib.suppress(OSError):
            return [Listener(address, port), Listener(address, 0)]
    return [Listener(address, 0)]


def sample_listeners(context: Context, address: str) -> List[Listener]:
    """Spread over the user's range. Where a port is taken, as by another probe, a neighbour stands in."""
    first_free, found = _free_in_range(context), []
    if first_free:
        from probes.network import ports

        span = context.plan.settings_of(ports.Settings)
        for port in ports.spread(max(span.low, FIRST_USER_PORT), span.high, MAX_SAMPLE):
            for near in range(port, min(port + 3, span.high + 1)):
                with contextlib.suppress(OSError):
                    if near not in first_free:
                        found.append(Listener(address, near))
                        break
    return found


def longest_run(sample: Sequence[int], opened: Container[int]) -> List[int]:
    """Of neighbouring ports of the sample that opened. A single one is no range."""
    runs = [list(run) for is_open, run in itertools.groupby(sorted(sample), opened.__contains__) if is_open]
    return max((run for run in runs if len(run) > 1), key=len, default=[])


def _free_in_range(context: Context) -> List[int]:
    if "ports" not in context.plan.probes:
        return []
    from probes.network import ports

    return [port for port in context.shared(ports.try_binding).some_free if port >= FIRST_USER_PORT]
