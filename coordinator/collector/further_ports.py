"""Listens for a while on the ports of the user's range that agents ask for, to find a firewall's edges."""

import socket
from collections.abc import Sequence

import trio

from coordinator.collector import sockets
from probes.network import ports
from probes.plan import Plan

MAX_OPEN = 128
LEASE = 20.0  # after the last request for a port


class FurtherPorts:
    def __init__(self, plan: Plan) -> None:
        asked = plan.settings_of(ports.Settings)
        self._range = range(max(1, asked.low), asked.high + 1)
        self._hosts = sockets.hosts_to_bind(plan.addresses)
        self._spares = set(asked.spares)
        self._leases: dict[int, trio.CancelScope] = {}

    def open(self, wanted: Sequence[int], nursery: trio.Nursery) -> list[int]:
        """Those on which it now listens."""
        return [port for port in wanted[:MAX_OPEN] if port in self._range and self._listens(port, nursery)]

    def _listens(self, port: int, nursery: trio.Nursery) -> bool:
        if port not in self._leases:
            if len(self._leases) >= MAX_OPEN:
                return False
            try:
                listeners = sockets.bind(self._hosts, port)
            except sockets.CannotListen:
                return port in self._spares  # which the collector holds already
            self._leases[port] = trio.CancelScope()
            nursery.start_soon(self._hold, port, listeners)
        self._leases[port].deadline = trio.current_time() + LEASE
        return not self._leases[port].cancel_called

    async def _hold(self, port: int, listeners: Sequence[socket.socket]) -> None:
        try:
            with self._leases[port]:
                async with trio.open_nursery() as nursery:
                    for listener in listeners:
                        nursery.start_soon(_hang_up, listener)
        finally:
            sockets.close(listeners)
            del self._leases[port]


async def _hang_up(listener: socket.socket) -> None:
    listener.setblocking(False)
    while True:
        await trio.lowlevel.wait_readable(listener)
        try:
            listener.accept()[0].close()
        except OSError:  # out of files, or reset in the queue
            await trio.sleep(0.1)
