"""The collector's half of the probes that need two ends. It offers only those that the plan has."""

import secrets
import time
from pathlib import Path
from typing import Any

import trio

from coordinator.collector import pairing_folder, reverse_tunnels
from coordinator.collector.calls import Call, Route
from coordinator.collector.dial_back import DialBacks
from coordinator.collector.further_ports import FurtherPorts
from coordinator.collector.http import Refusal
from coordinator.collector.peer_groups import PeerGroups
from coordinator.runs.hostnames import Directory
from coordinator.runs.recorder import Recorder
from probes.catalog import PROBES
from probes.codec import encode
from probes.network import idle, peers, protocol, reverse_tunnel
from probes.network.port_search import OPEN_PORTS_PATH, PortList

MAX_HELD = 256  # idle connections; the rest of the collector's capacity is for results


class ProbeRoutes:
    def __init__(self, recorder: Recorder, job_key: str) -> None:
        self._plan = plan = recorder.run.plan
        self._identity = secrets.token_hex(4)
        self._dial_backs = DialBacks(protocol.node_dial_timeout(plan.dial_timeout), job_key)
        self._peer_wait = plan.settings_of(peers.Settings).wait
        self._peer_groups = PeerGroups(recorder, plan.settings_of(peers.Settings), job_key)
        self._further_ports = FurtherPorts(plan)
        self._idle_seconds = plan.settings_of(idle.Settings).seconds
        self._held = 0
        self._has_jobs = bool(recorder.history.jobs)
        self._history = recorder.history

    def table(self) -> dict[str, Route]:
        routes = {
            protocol.HELLO_PATH: Route(self._hello),
            protocol.ECHO_PATH: Route(self._echo, max_body=protocol.LARGEST_ECHO + 100),
            protocol.DIAL_BACK_PATH: Route(self._dial_back),
            protocol.MEET_PATH: Route(self._join_group, waits=self._peer_wait),
            OPEN_PORTS_PATH: Route(self._open_ports),
            protocol.HOLD_PATH: Route(self._hold, waits=self._idle_seconds),
        }
        needed = [path for name in self._plan.probes if name in PROBES for path in PROBES[name].routes]
        return {path: routes[path] for path in (protocol.HELLO_PATH, *needed)}

    async def serve_folder(self) -> None:
        if "peers" in self._plan.probes and self._plan.inbox and self._has_jobs:
            await pairing_folder.serve(
                Path(self._plan.inbox, protocol.pairing_folder(self._plan.run)), self._peer_groups
            )

    async def serve_tunnels(self) -> None:
        def admit(request: reverse_tunnel.Request) -> str:
            """Only to the run's own nodes, and only for the collector."""
            nodes = Directory(list(self._history.nodes.values())).look_up(request.node)
            return nodes[0].host if nodes and request.to_port in plan.ports else ""

        plan = self._plan
        if "tunnel" in plan.probes and plan.inbox and self._has_jobs:
            folder = Path(reverse_tunnel.folder_of(plan.inbox, plan.run))
            await reverse_tunnels.serve_run(folder, plan.dial_timeout, admit)

    async def _hello(self, call: Call) -> Any:
        return encode(protocol.Hello(time.time(), call.source, self._identity))

    async def _echo(self, call: Call) -> Any:
        return encode(call.read(protocol.Echo))

    async def _dial_back(self, call: Call) -> Any:
        request = call.read(protocol.DialRequest)
        if request.sample:
            return encode(await self._dial_backs.sample(request, call.source))
        return encode(
            await self._dial_backs.outcome(protocol.NodeEndpoint(*request[:2]), call.source, call.nursery)
        )

    async def _join_group(self, call: Call) -> Any:
        return encode(
            await self._peer_groups.join(call.read(protocol.PairingRequest), call.source, call.destination)
        )

    async def _open_ports(self, call: Call) -> Any:
        return encode(PortList(self._further_ports.open(call.read(PortList).ports, call.nursery)))

    async def _hold(self, call: Call) -> Any:
        if self._held >= MAX_HELD:
            raise Refusal(503, f"it holds at most {MAX_HELD} idle connections at once")
        self._held += 1
        try:
            await trio.sleep(self._idle_seconds)
        finally:
            self._held -= 1
        return await self._hello(call)
