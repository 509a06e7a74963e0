"""Which of the login node's addresses and names lead to the collector."""

import socket
import time
from importlib import import_module
from typing import List, NamedTuple, Optional, Sequence

from probes.context import Context, Endpoint
from probes.network import local
from probes.network.dialer import dial_all
from probes.network.loop import Loop
from probes.network.records import BUSY, PORT, Dial, LocalAddress, Lookup
from probes.network.redial import with_redials
from probes.network.resolver import look_up
from probes.network.routing import Drops, Routing, drops, routing_of
from probes.platform import native
from probes.text import duration

OWN_NAME_TIMEOUT = 0.5  # /etc/hosts, the only place that maps a name to 127.x, answers at once
PORTS_AT_ONCE = 3
PORT_PACE = 0.03  # for more than those


class Observation(NamedTuple):
    dials: Sequence[Dial]
    lookups: Sequence[Lookup] = ()
    local: Sequence[LocalAddress] = ()
    own_name: Optional[Lookup] = None
    routing: Optional[Routing] = None
    drops: Optional[Drops] = None  # during the dials


def observe(context: Context) -> Observation:
    plan = context.plan
    # Port by port, so that a rejecting host's few ICMP errors are spread over all its addresses.
    targets = [(address.host, port) for port in plan.ports for address in plan.addresses]
    dials: List[Dial] = []
    lookups: List[Lookup] = []
    pace = PORT_PACE if len(plan.ports) > PORTS_AT_ONCE else 0.0
    before = drops()
    try:
        for outcome in dial_all(
            targets, plan.dial_timeout, plan.certificate, pace, context.postpone, patient=not context.in_pilot
        ):
            if isinstance(outcome, Lookup):
                lookups.append(outcome)
                context.log(f"look up {outcome.name}: {outcome.error or ' '.join(outcome.addresses)}")
            else:
                dials.append(outcome)
                _announce(context, outcome)
        if context.collector.verified:  # otherwise the search may yet find a way
            context.collector.close()
        further = _further_dials(context, dials)
    finally:
        context.collector.close()
    dials = with_redials(context, [*further, *dials], plan.certificate)
    own = native.local_addresses()
    return Observation(dials, lookups, own, _own_name(), routing_of(own), drops(before))


def _further_dials(context: Context, dials: Sequence[Dial]) -> Sequence[Dial]:
    """To ports of the user's range besides those of the plan."""
    if "ports" not in context.plan.probes or context.in_pilot:
        return ()
    # Not by an import, as a job carries that code only if it is planned.
    search = import_module(__name__.rpartition(".")[0] + ".port_search")
    further: Sequence[Dial] = search.further_dials(context, dials)
    return further


def _announce(context: Context, dial: Dial) -> None:
    scoped = local.needs_scope(dial.host) and dial.interface
    endpoint = Endpoint(f"{dial.host}%{dial.interface}" if scoped else dial.host, dial.port)
    if dial.worked:
        context.collector.add(endpoint)
    elif dial.attempts[-1].error == BUSY or (dial.attempts[-1].reached == PORT and not dial.own):
        context.collector.silent.append(endpoint)
    tries = ", ".join(f"{each.error or 'ok'} in {duration(each.seconds)}" for each in dial.attempts)
    context.log(f"dial {endpoint.host} port {endpoint.port}: {tries}")


def _own_name() -> Lookup:
    loop: Loop[Lookup] = Loop()
    loop.spawn(look_up(socket.gethostname(), time.monotonic() + OWN_NAME_TIMEOUT))
    (lookup,) = loop.run()
    return lookup
