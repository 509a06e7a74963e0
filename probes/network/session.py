"""One connection to the collector, which the hello and inbound probes share."""

import socket
import time
from typing import List, NamedTuple, Optional

from probes.context import Context, Endpoint
from probes.host.condor import slot_ad
from probes.network import channel, protocol
from probes.network.endpoints import NO_ENDPOINT, working_endpoints
from probes.network.listening import Listener, listeners_at
from probes.network.local import is_own, needs_scope
from probes.network.protocol import DialBack, Hello
from probes.network.records import Attempt

# Why a node is not dialled.
BEHIND_NAT = "behind NAT"
BEHIND_CCB = "behind CCB, where nothing needs to connect to a node"
LINK_LOCAL = "only a link-local address works"
SAME_HOST = "it is the login node"
IN_PILOT = "a pilot is never dialled"


class Callback(NamedTuple):
    """A dial that the collector was asked to make."""

    endpoint: Endpoint
    listener: Listener
    asked: float
    attempt: Optional[Attempt]  # None while it goes on


class Session:
    """What was learned, as far as the session got. The inbound probe closes the listeners."""

    def __init__(self) -> None:
        self.endpoint: Optional[Endpoint] = None
        self.problem = ""  # why it ended early
        self.source = ""
        self.hello: Optional[Hello] = None
        self.clock_offset = 0.0
        self.round_trip = 0.0
        self.not_dialled = ""
        self.may_dial_back = False  # on some network
        self.callbacks: List[Callback] = []
        self.no_dial_back = ""


def open_session(context: Context) -> Session:
    session = Session()
    endpoints = context.shared(working_endpoints)
    if not endpoints:
        session.problem = NO_ENDPOINT
        return session
    session.endpoint = endpoint = endpoints[0]
    plan = context.plan
    try:
        with channel.connect(context, endpoint) as tls:
            _greet(context, tls, session)
            session.not_dialled = _why_not_dialled(context, endpoint, session)
            if "inbound" in plan.probes:
                _ask_for_dial_back(context, tls, endpoint, session)
    except OSError as error:
        session.problem = str(error)
        context.log(f"connection to {endpoint.host} port {endpoint.port}: {error}")
    return session


def _greet(context: Context, tls: socket.socket, session: Session) -> None:
    session.source = tls.getsockname()[0].partition("%")[0]
    asked = time.monotonic()
    session.hello = channel.ask(tls, context.plan, protocol.HELLO_PATH, None, Hello)
    session.round_trip = time.monotonic() - asked
    session.clock_offset = time.time() - session.round_trip / 2 - session.hello.time


def _why_not_dialled(context: Context, endpoint: Endpoint, session: Session) -> str:
    reasons = (
        (context.in_pilot, IN_PILOT),
        (is_own(endpoint.host), SAME_HOST),
        (session.hello is None or session.hello.source != session.source, BEHIND_NAT),
        (needs_scope(session.source), LINK_LOCAL),
    )
    return next((reason for holds, reason in reasons if holds), "")


def _ask_for_dial_back(context: Context, tls: socket.socket, endpoint: Endpoint, session: Session) -> None:
    behind_ccb = "CCBID" in slot_ad().get("myaddress", "")
    session.no_dial_back = session.not_dialled or (BEHIND_CCB if behind_ccb else "")
    session.may_dial_back = not behind_ccb and session.not_dialled in ("", BEHIND_NAT)
    if not session.no_dial_back:
        try:
            request_dial_backs(context, tls, endpoint, session.callbacks)
        except channel.Declined as refusal:
            session.no_dial_back = str(refusal)


def request_dial_backs(
    context: Context, tls: socket.socket, endpoint: Endpoint, into: List[Callback]
) -> None:
    """To new listeners at this connection's own address."""
    waiting = listeners_at(context, tls.getsockname()[0])
    try:
        while waiting:
            asked = time.monotonic()
            reply = channel.ask(tls, context.plan, protocol.DIAL_BACK_PATH, waiting[0].door, DialBack)
            into.append(Callback(endpoint, waiting.pop(0), asked, reply.attempt))
    finally:
        for listener in waiting:
            listener.close()
