"""Whether the login node can connect to listeners on the node, on each network between them."""

import contextlib
from typing import List, NamedTuple, Optional, Sequence

from probes.context import Context
from probes.network import channel, protocol
from probes.network.endpoints import every_endpoint
from probes.network.listening import longest_run, sample_listeners
from probes.network.local import is_own, needs_scope, source_for
from probes.network.protocol import MAX_NETWORKS, DialBack, DialRequest
from probes.network.records import PORT, Attempt, Dial
from probes.network.session import Callback, open_session, request_dial_backs

SLACK = 0.3  # the collector's dial began a little after it was asked for


class Settings(NamedTuple):
    asked: bool = False  # the user named this probe


class OpenSpan(NamedTuple):
    """Ports of the range that pass at an address where the first did not."""

    address: str
    low: int
    high: int


class Observation(NamedTuple):
    skipped: str = ""
    dial: Optional[Dial] = None  # the collector's: on the best path, and to the port range if there is one
    others: Sequence[Dial] = ()
    range_ports: Optional[Sequence[int]] = None  # those not of the kernel's choice; None in the first release
    spans: Sequence[OpenSpan] = ()


def observe(context: Context) -> Observation:
    session = context.shared(open_session)
    callbacks, problem = list(session.callbacks), session.no_dial_back or session.problem
    dials, blocked = [], []
    try:
        if session.may_dial_back:
            _on_other_networks(context, session.source, callbacks)
        for callback in callbacks:
            door = callback.listener.door
            try:
                attempt = callback.attempt or _await(context, callback)
            except OSError as error:
                problem = str(error)
                continue
            context.log(f"dial-back to {door.address} port {door.port}: {attempt.error or 'ok'}")
            dials.append(Dial(*door, attempts=[attempt], source=callback.endpoint.host))
            if attempt.error and callback.listener.in_range and context.plan.settings_of(Settings).asked:
                blocked.append(callback)
    finally:
        for callback in callbacks:
            callback.listener.close()
    if not dials:
        return Observation(problem)
    range_ports = [each.listener.door.port for each in callbacks if each.listener.in_range]
    return Observation(
        "", dials[0], dials[1:], range_ports, [span for each in blocked for span in _open_span(context, each)]
    )


def _on_other_networks(context: Context, first: str, callbacks: List[Callback]) -> None:
    """Each needs a connection of its own, as the collector dials only the address that asks."""
    sources = {first}
    for endpoint in every_endpoint(context):
        source = source_for(endpoint.host)
        if not (source in sources or needs_scope(source) or is_own(endpoint.host)):
            sources.add(source)
            with contextlib.suppress(OSError), channel.connect(context, endpoint) as tls:  # it refuses NAT
                request_dial_backs(context, tls, endpoint, callbacks)
        if len(sources) == MAX_NETWORKS:
            return


def _open_span(context: Context, callback: Callback) -> List[OpenSpan]:
    plan, door = context.plan, callback.listener.door
    if context.remaining() < protocol.SAMPLE_WAIT:
        return []
    listeners = sample_listeners(context, door.address)
    request = DialRequest(*door, sample=[each.door.port for each in listeners], key=plan.job_key)
    try:
        with channel.connect(context, callback.endpoint) as tls:
            tls.settimeout(context.timeout(protocol.SAMPLE_WAIT + 2))
            run = longest_run(
                request.sample, channel.ask(tls, plan, protocol.DIAL_BACK_PATH, request, DialBack).opened
            )
    except OSError:
        return []
    finally:
        for listener in listeners:
            listener.close()
    return [OpenSpan(door.address, run[0], run[-1])] if run else []


def _await(context: Context, callback: Callback) -> Attempt:
    """With no connection held open meanwhile: where nodes drop all dials, every agent waits here."""
    plan, listener = context.plan, callback.listener
    until = callback.asked + protocol.node_dial_timeout(plan.dial_timeout) + SLACK
    if listener.await_connection(callback.endpoint.host, until):
        return Attempt(0.0, 0.0, PORT)
    with channel.connect(context, callback.endpoint) as tls:
        attempt = channel.ask(tls, plan, protocol.DIAL_BACK_PATH, listener.door, DialBack).attempt
    if attempt is None:
        raise OSError("the collector's dial did not end in time")
    return attempt
