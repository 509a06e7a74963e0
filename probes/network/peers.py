"""Whether the node can reach others that run at the same time, on every network that they share."""

import contextlib
import os
import socket
from typing import List, Mapping, NamedTuple, Optional, Sequence, Tuple

from probes.context import Context
from probes.host.condor import slot_ad
from probes.network import interfaces, protocol, session
from probes.network.interfaces import RdmaPort
from probes.network.listening import Listener, listeners_at, sample_listeners
from probes.network.pairing import ask_for_partners
from probes.network.peer_round import LATEST_START, Partner, Round, Self
from probes.network.protocol import Member, NodeEndpoint, Offer, PairingRequest
from probes.network.records import Dial, LocalAddress
from probes.platform import native

ALONE = "no peer ran at the same time on the same network"
NO_TIME = "no time was left"


class Settings(NamedTuple):
    asked: bool = False  # the user or a workload needs this probe, so it also measures loss and speed
    wait: float = 5.0  # for peers to come


class Observation(NamedTuple):
    skipped: str = ""
    # These three come from the agents of the first release, which tested one network.
    door: Optional[NodeEndpoint] = None
    dials: Sequence[Dial] = ()
    late: bool = False  # its peers may have stopped listening before its dials ended
    id: str = ""  # by which its partners know it
    partners: Sequence[Partner] = ()
    down: Mapping[str, str] = {}  # interfaces, with their state
    rdma: Sequence[RdmaPort] = ()


def observe(context: Context) -> Observation:
    if context.in_pilot:
        return Observation(session.IN_PILOT)
    home = context.shared(session.open_session)
    local = native.local_addresses()
    down = interfaces.interfaces_down(local)
    source = "" if home.not_dialled else home.source
    # Where the node's addresses cannot be listed, the one that was used is still known.
    known = local or [LocalAddress("", source, 128 if ":" in source else 32)] * bool(source)
    ends = [] if home.not_dialled == session.SAME_HOST else interfaces.one_per_subnet(known, down, source)
    partners: List[Partner] = []
    with contextlib.ExitStack() as stack:
        listeners, offers = _listen(context, ends, stack)
        own = Self(os.urandom(protocol.ID_LENGTH // 2).hex(), local, ends, source, listeners)
        try:
            problem = _take_part(context, home, own, offers, partners)
        except OSError as error:
            problem = str(error)
    context.log(f"{sum(len(each.links) for each in partners)} links to {len(partners)} peers tested")
    skipped = "" if partners else home.not_dialled or problem
    return Observation(skipped, id=own.id, partners=partners, down=down, rdma=list(interfaces.rdma_ports()))


def _listen(
    context: Context, ends: Sequence[LocalAddress], stack: contextlib.ExitStack
) -> Tuple[List[Listener], List[Offer]]:
    listeners, offers = [], []
    # A node that cannot reach the login node may need these ports for a manager inside the job.
    searches = context.plan.settings_of(Settings).asked or not context.shared(session.open_session).endpoint
    for end in ends:
        with contextlib.suppress(OSError):  # such as an IPv6 address that is still tentative
            here = listeners_at(context, end.address)
            ports = {each.in_range: each.door.port for each in here}
            sample = sample_listeners(context, end.address) if searches else []
            listeners += [stack.enter_context(contextlib.closing(each)) for each in here + sample]
            offers.append(
                Offer(end.address, ports[False], ports.get(True, 0), [each.door.port for each in sample])
            )
    return listeners, offers


def _take_part(
    context: Context, home: session.Session, own: Self, offers: Sequence[Offer], partners: List[Partner]
) -> str:
    """Adds to `partners` for as long as the collector has more. Returns why there may be none."""
    plan, settings = context.plan, context.plan.settings_of(Settings)
    member = Member(own.id, socket.gethostname(), offers) if offers else None
    site = slot_ad().get("glidein_site", "")[:100]
    request = PairingRequest(context.arguments["job"], None, site, member, plan.job_key)
    needed = protocol.node_dial_timeout(plan.dial_timeout) + 2 * LATEST_START
    for _ in range(protocol.MAX_ROUNDS):
        reply, paired_at = ask_for_partners(context, home.endpoint, request, settings.wait)
        if context.remaining() < needed:
            return NO_TIME
        tests = Round(context, own, reply.partners[: protocol.ALL_PAIRS], settings.asked)
        partners += tests.run(paired_at) if reply.partners else ()
        confirms = reply.sampled and tests.troubled and not request.suspect
        if not (reply.again or confirms) or context.remaining() < needed:
            break
        request = request._replace(suspect=request.suspect or confirms)
    return ALONE
