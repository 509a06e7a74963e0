"""Whether the login node can connect to a listener on the node."""

import contextlib
from typing import NamedTuple, Optional

from probes.context import Context, Endpoint
from probes.network import channel, protocol
from probes.network.listening import Listener
from probes.network.protocol import DialBack, Door
from probes.network.records import PORT, Attempt, Dial
from probes.network.visit import Visit, pay_visit

SLACK = 0.3  # the collector's dial began a little after it was asked for


class Settings(NamedTuple):
    asked: bool = False  # the user named this probe


class Observation(NamedTuple):
    skipped: str = ""
    dial: Optional[Dial] = None  # the collector's


def observe(context: Context) -> Observation:
    visit = context.shared(pay_visit)
    if visit.for_login is None or visit.endpoint is None:
        return Observation(visit.no_dial_back or visit.problem)
    with contextlib.closing(visit.for_login) as listener:
        if visit.dial_back is None:
            return Observation(visit.no_dial_back or visit.problem)
        try:
            attempt = visit.dial_back.attempt or _await(context, visit, listener, visit.endpoint)
        except OSError as error:
            return Observation(str(error))
    if attempt is None:
        return Observation("the collector's dial did not end in time")
    context.log(f"dial-back to port {listener.door.port}: {attempt.error or 'ok'}")
    return Observation(dial=Dial(*listener.door, attempts=[attempt], source=visit.endpoint.host))


def _await(context: Context, visit: Visit, listener: Listener, endpoint: Endpoint) -> Optional[Attempt]:
    """With no connection held open meanwhile: where nodes drop all dials, every agent waits here."""
    until = visit.dial_back_began + protocol.node_dial_timeout(context.plan.dial_timeout) + SLACK
    if listener.await_visits([endpoint.host], until):
        return Attempt(0.0, 0.0, PORT)
    return _outcome(context, endpoint, listener.door)


def _outcome(context: Context, endpoint: Endpoint, door: Door) -> Optional[Attempt]:
    plan = context.plan
    with channel.connect(context, endpoint) as tls:
        return channel.ask(tls, plan, protocol.DIAL_BACK_PATH, door, DialBack).attempt
