"""A listener on the node. It reads nothing and sends nothing: it only records who connected."""

import socket
import time
from typing import List, Sequence

from probes.context import Context
from probes.network.local import family_of
from probes.network.protocol import Door

MOST_CONNECTIONS = 64
FIRST_USER_PORT = 1024


class Listener:
    def __init__(self, context: Context, address: str) -> None:
        """On a port of the user's range if one is free, since sites open ports by range."""
        for port in (*_free_in_range(context), 0):
            self._sock = socket.socket(family_of(address), socket.SOCK_STREAM)
            try:
                # So that its connections in TIME_WAIT do not block the port for a worker or a later run.
                self._sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                self._sock.bind((address, port))
                self._sock.listen(MOST_CONNECTIONS)
                break
            except OSError:
                self.close()
                if not port:
                    raise
        self.door = Door(address, self._sock.getsockname()[1])

    def await_connections(self, expected: Sequence[str], until: float) -> bool:
        """Whether all connected in time. An address is listed once for each agent there."""
        missing = list(expected)
        for _ in range(MOST_CONNECTIONS):
            if not missing:
                break
            self._sock.settimeout(max(0.001, until - time.monotonic()))
            try:
                connection, peer = self._sock.accept()
            except ConnectionError:
                continue
            except OSError:
                break
            connection.close()
            if peer[0] in missing:
                missing.remove(peer[0])
        return not missing

    def close(self) -> None:
        self._sock.close()


def _free_in_range(context: Context) -> List[int]:
    if "ports" not in context.plan.probes:
        return []
    from probes.network import ports

    return [port for port in context.shared(ports.try_binding).some_free if port >= FIRST_USER_PORT]
