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

LONGEST_MEETING = 25.0


class Visit:
    """What was learned, as far as the visit got. Each probe closes its own listener."""

    def __init__(self) -> None:
        self.endpoint: Optional[Endpoint] = None
        self.problem = ""  # why it ended early
        self.source = ""
        self.hello: Optional[Hello] = None
        self.clock_offset = 0.0
        self.round_trip = 0.0
        self.undiallable = ""
        self.for_login: Optional[Listener] = None
        self.dial_back: Optional[DialBack] = None
        self.dial_back_began = 0.0
        self.no_dial_back = ""
        self.for_peers: Optional[Listener] = None
        self.company: Optional[Company] = None
        self.company_formed = 0.0  # or later


def pay_visit(context: Context) -> Visit:
    visit = Visit()
    endpoints = context.shared(working_endpoints)
    if not endpoints:
        visit.problem = NO_ENDPOINT
        return visit
    visit.endpoint = endpoint = endpoints[0]
    plan = context.plan
    try:
        with channel.connect(context, endpoint) as tls:
            _greet(context, tls, visit)
            visit.undiallable = _why_undiallable(context, endpoint, visit)
            # Peers wait for one another, so the meeting comes last.
            if "inbound" in plan.probes:
                _ask_for_dial_back(context, tls, visit)
            if "peers" in plan.probes and visit.undiallable != IN_PILOT:
                _meet(context, tls, visit)
    except OSError as error:
        visit.problem = str(error)
        context.log(f"visit to {endpoint.host} port {endpoint.port}: {error}")
    return visit


def _greet(context: Context, tls: socket.socket, visit: Visit) -> None:
    visit.source = tls.getsockname()[0].partition("%")[0]
    asked = time.monotonic()
    visit.hello = channel.ask(tls, context.plan, protocol.HELLO_PATH, None, Hello)
    visit.round_trip = time.monotonic() - asked
    visit.clock_offset = time.time() - visit.round_trip / 2 - visit.hello.time


def _why_undiallable(context: Context, endpoint: Endpoint, visit: Visit) -> str:
    reasons = (
        (not context.arguments.get("job"), IN_PILOT),
        (is_own(endpoint.host), SAME_HOST),
        (visit.hello is None or visit.hello.source != visit.source, BEHIND_NAT),
        (needs_scope(visit.source), LINK_LOCAL),
    )
    return next((reason for holds, reason in reasons if holds), "")


def _ask_for_dial_back(context: Context, tls: socket.socket, visit: Visit) -> None:
    behind_ccb = "CCBID" in slot_ad().get("myaddress", "")
    visit.no_dial_back = visit.undiallable or (BEHIND_CCB if behind_ccb else "")
    if not visit.no_dial_back:
        visit.for_login = Listener(context, visit.source)
        visit.dial_back_began = time.monotonic()
        door = visit.for_login.door
        try:
            visit.dial_back = channel.ask(tls, context.plan, protocol.DIAL_BACK_PATH, door, DialBack)
        except channel.Declined as refusal:
            visit.no_dial_back = str(refusal)


def _meet(context: Context, tls: socket.socket, visit: Visit) -> None:
    if not visit.undiallable:
        visit.for_peers = Listener(context, visit.source)
    door = visit.for_peers.door if visit.for_peers else None
    guest = Guest(context.arguments["job"], door, slot_ad().get("glidein_site", "")[:100])
    tls.settimeout(context.patience(LONGEST_MEETING))
    asked = time.monotonic()
    visit.company = channel.ask(tls, context.plan, protocol.MEET_PATH, guest, Company)
    visit.company_formed = asked + visit.company.waited
