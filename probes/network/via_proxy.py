"""Whether the job's own proxy leads to the collector, where no address does."""

import socket
from typing import NamedTuple, Sequence

from probes.context import Context
from probes.network import channel
from probes.network.endpoints import working_endpoints
from probes.network.local import as_address, awkwardness
from probes.pilot import via_proxy
from probes.pilot.service import Typed

NOT_NEEDED = "an address works without a proxy"
NO_PROXY = "the job has no proxy for the login node"
MOST_HOSTS = 4
MOST_PORTS = 3


class Attempt(NamedTuple):
    host: str
    port: int
    variable: str
    works: bool  # the run's certificate came through
    reply: str


class Observation(NamedTuple):
    skipped: str = ""
    attempts: Sequence[Attempt] = ()


def observe(context: Context) -> Observation:
    if context.shared(working_endpoints):
        return Observation(NOT_NEEDED)
    plan = context.plan
    timeout = context.timeout(plan.dial_timeout)

    def prove(sock: socket.socket) -> None:
        channel.verified(sock, plan, timeout).close()

    # To a proxy, a loopback, link-local or bridge address means another host. It resolves names its own way.
    hosts = [
        a.host for a in plan.addresses if a.named or (as_address(a.host) and not any(awkwardness(a.host)))
    ]
    targets = {
        f"{host} {port}": Typed(f"{host} {port}", host, port)
        for host in hosts[:MOST_HOSTS]
        for port in plan.ports[:MOST_PORTS]
    }
    attempts = [
        Attempt(targets[each.text].host, targets[each.text].port, each.variable, bool(each.works), each.reply)
        for each in via_proxy.dial(list(targets.values()), timeout, prove)
    ]
    return Observation("" if attempts else NO_PROXY, attempts)
