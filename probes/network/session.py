"""One connection to the collector, which the hello, inbound and peers probes share."""

import socket
import time
from typing import Optional

from probes.context import Context, Endpoint
from probes.host.condor import slot_ad
from probes.network import channel, protocol
from probes.network.endpoints import NO_ENDPOINT, working_endpoints
from probes.network.listening import Listener
from probes.network.local import is_own, needs_scope
from probes.network.protocol import Company, DialBack, Guest, Hello

# Why a node is not dialled.
BEHIND_NAT = "behind NAT"
BEHIND_CCB = "behind CCB, where nothing needs to connect to a node"
LINK_LOCAL = "only a link-local address works"
SAME_HOST = "it is the login node"
IN_PILOT = "a pilot is never dialled"

PEER_GROUP_TIMEOUT = 25.0


class Session:
    """What was learned, as far as the session got. Each probe closes its own listener."""

    def __init__(self) -> None:
        self.endpoint: Optional[Endpoint] = None
        self.problem = ""  # why it ended early
        self.source = ""
        self.hello: Optional[Hello] = None
        self.clock_offset = 0.0
        self.round_trip = 0.0
        self.not_dialled = ""
        self.for_login: Optional[Listener] = None
        self.dial_back: Optional[DialBack] = None
        self.dial_back_began = 0.0
        self.no_dial_back = ""
        self.for_peers: Optional[Listener] = None
        self.group: Optional[Company] = None
        self.group_formed = 0.0  # or later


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
            # Peers wait for one another, so joining their group comes last.
            if "inbound" in plan.probes:
                _ask_for_dial_back(context, tls, session)
            if "peers" in plan.probes and session.not_dialled != IN_PILOT:
                _join_peer_group(context, tls, session)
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
        (not context.arguments.get("job"), IN_PILOT),
        (is_own(endpoint.host), SAME_HOST),
        (session.hello is None or session.hello.source != session.source, BEHIND_NAT),
        (needs_scope(session.source), LINK_LOCAL),
    )
    return next((reason for holds, reason in reasons if holds), "")


def _ask_for_dial_back(context: Context, tls: socket.socket, session: Session) -> None:
    behind_ccb = "CCBID" in slot_ad().get("myaddress", "")
    session.no_dial_back = session.not_dialled or (BEHIND_CCB if behind_ccb else "")
    if not session.no_dial_back:
        session.for_login = Listener(context, session.source)
        session.dial_back_began = time.monotonic()
        door = session.for_login.door
        try:
            session.dial_back = channel.ask(tls, context.plan, protocol.DIAL_BACK_PATH, door, DialBack)
        except channel.Declined as refusal:
            session.no_dial_back = str(refusal)


def _join_peer_group(context: Context, tls: socket.socket, session: Session) -> None:
    if not session.not_dialled:
        session.for_peers = Listener(context, session.source)
    door = session.for_peers.door if session.for_peers else None
    guest = Guest(context.arguments["job"], door, slot_ad().get("glidein_site", "")[:100])
    tls.settimeout(context.timeout(PEER_GROUP_TIMEOUT))
    asked = time.monotonic()
    session.group = channel.ask(tls, context.plan, protocol.MEET_PATH, guest, Company)
    session.group_formed = asked + session.group.waited
