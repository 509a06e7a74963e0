"""Whether the login node can connect to a listener on the node."""

import contextlib
from typing import NamedTuple, Optional

from probes.context import Context, Endpoint
from probes.network import channel, protocol
from probes.network.listening import Listener
from probes.network.protocol import DialBack, Door
from probes.network.records import PORT, Attempt, Dial
from probes.network.session import Session, open_session

SLACK = 0.3  # the collector's dial began a little after it was asked for


class Settings(NamedTuple):
    asked: bool = False  # the user named this probe


class Observation(NamedTuple):
    skipped: str = ""
    dial: Optional[Dial] = None  # the collector's


def observe(context: Context) -> Observation:
    session = context.shared(open_session)
    if session.for_login is None or session.endpoint is None:
        return Observation(session.no_dial_back or session.problem)
    with contextlib.closing(session.for_login) as listener:
        if session.dial_back is None:
            return Observation(session.no_dial_back or session.problem)
        try:
            attempt = session.dial_back.attempt or _await(context, session, listener, session.endpoint)
        except OSError as error:
            return Observation(str(error))
    if attempt is None:
        return Observation("the collector's dial did not end in time")
    context.log(f"dial-back to port {listener.door.port}: {attempt.error or 'ok'}")
    return Observation(dial=Dial(*listener.door, attempts=[attempt], source=session.endpoint.host))


def _await(context: Context, session: Session, listener: Listener, endpoint: Endpoint) -> Optional[Attempt]:
    """With no connection held open meanwhile: where nodes drop all dials, every agent waits here."""
    until = session.dial_back_began + protocol.node_dial_timeout(context.plan.dial_timeout) + SLACK
    if listener.await_connections([endpoint.host], until):
        return Attempt(0.0, 0.0, PORT)
    return _outcome(context, endpoint, listener.door)


def _outcome(context: Context, endpoint: Endpoint, door: Door) -> Optional[Attempt]:
    plan = context.plan
    with channel.connect(context, endpoint) as tls:
        return channel.ask(tls, plan, protocol.DIAL_BACK_PATH, door, DialBack).attempt
