"""Why a connection failed, where the addresses, routes and neighbours of its two ends show it.

Each check asks for the one symptom that its fault gives, and for tables under which the connection
could not have worked with no firewall at all.
"""

from typing import NamedTuple

from agent.findings.causes import addresses as causes
from agent.findings.finding import CONFIRMED, INFO, LIKELY, POSSIBLE, Cause, Finding, evidence
from coordinator.diagnosis.network.site import LOGIN, Site, are_neighbours, card_with, cards_of
from coordinator.diagnosis.network.subnets import subnet_of
from coordinator.runs.hosts import Host, covers, within
from probes.network.records import LocalAddress
from probes.network.routing import BRIDGE, Route

DROPPED, HOST_DOWN = causes.NET_DROPPED.code, causes.NET_HOST_DOWN.code
NO_ROUTE, OWN = causes.NET_NO_ROUTE.code, causes.NET_OWN_ADDRESS.code
ANSWERED = (causes.NET_REFUSED.code, causes.NET_WRONG_PEER.code)
STRICT = 1


class Failure(NamedTuple):
    caller: Host
    called: Host
    source: str  # empty if the caller has no route
    destination: str
    code: str
    neighbour: str = ""  # the hardware address that answered ARP for the destination
    translated: bool = False  # for all that is known, a router may change its source


class Fault(NamedTuple):
    host: str  # where it is to be mended
    finding: Finding


def fault_behind(site: Site, failure: Failure) -> Fault | None:
    source, destination = failure.source, failure.destination
    if "." not in destination or not failure.caller.routing.interfaces:
        return None
    if fault := _duplicate(site, failure):
        return fault
    if {(source, destination), (destination, source)} & site.worked:
        return None
    if fault := _clash(failure.caller, failure.called, destination, source):
        return fault
    if failure.code not in (HOST_DOWN, DROPPED, NO_ROUTE) or not failure.called.holding(destination):
        return None
    if not (failure.caller.routing.complete and failure.called.routing.complete):
        return None
    return _netmask(site, failure) or _way_back(site, failure)


def _fault(host: Host, cause: Cause, subject: str, summary: str, request: str, *facts: str) -> Fault:
    """The summary and the request say `{here}` and `{there}` where they name the host."""
    here, there = (f" on {LOGIN}", LOGIN) if host.name == LOGIN else ("", "these nodes")
    summary, request = summary.replace("{here}", here), request.replace("{there}", there)
    return Fault(host.name, Finding(cause, INFO, summary, subject, LIKELY, evidence(*facts), request=request))


def _with_certainty(fault: Fault, certainty: str) -> Fault:
    return fault._replace(finding=fault.finding._replace(certainty=certainty))


def _duplicate(site: Site, failure: Failure) -> Fault | None:
    caller, called, destination = failure.caller, failure.called, failure.destination
    far = card_with(called, destination)
    if far is None:
        return None

    def fault(host: Host, address: str, certainty: str, fact: str, check: str = "") -> Fault:
        request = f"take {address} off one of the two hosts that answer for it{check}"
        summary = f"two hosts have the address {address}"
        return _with_certainty(
            _fault(host, causes.NET_DUPLICATE_ADDRESS, address, summary, request, fact), certainty
        )

    # An address that many nodes hold is each one's own, as on the link to a management controller.
    holders = site.holders(destination)
    if failure.code == OWN:
        is_sole = called.name == LOGIN and list(holders.values()) == [caller.name]
        return (
            fault(caller, destination, LIKELY, f"{caller.name} and {LOGIN} both have it") if is_sole else None
        )
    route = caller.route_to(destination)
    if route is None or route.gateway or caller.interface(route.interface).kind:
        return None
    seen, same_subnet = failure.neighbour, any(are_neighbours(near, far) for near in cards_of(caller))
    # A router answers for other hosts by design (proxy ARP).
    is_router = seen in caller.routing.gateway_hardware
    if same_subnet and called.routing.interfaces and _is_foreign(seen, called) and not is_router:
        true = called.interface(far.interface).hardware
        fact = f"ARP is answered by {holders.get(seen, seen)}, and {called.name} is {true}"
        if seen in holders or failure.code in ANSWERED:
            return fault(called, destination, CONFIRMED if seen in holders else LIKELY, fact)
        check = f", unless {seen} is a router that does proxy ARP"
        return fault(called, destination, POSSIBLE, fact, check)
    for host, address in ((called, destination), (caller, failure.source)):
        if len(pair := site.holders(address)) == 2:
            return fault(host, address, LIKELY, " and ".join(sorted(pair.values())) + " both have it")
    return None


def _clash(host: Host, other: Host, address: str, source: str = "") -> Fault | None:
    """A bridge or VPN of `host` takes packets for `address`, which would otherwise have a way to `other`."""
    route = host.route_to(address)
    # The source tells where the kernel sent them, even by a table of the VPN's own.
    used = host.holding(source)
    name = used.interface if used else route.interface if route else ""
    kind, held = host.interface(name).kind, other.holding(address)
    otherwise = host.route_to(address, without=name)
    if not kind or otherwise is None or host.interface(otherwise.interface).kind:
        return None
    if not (card_with(other, address) if held else kind == BRIDGE):
        return None
    own = next((each for each in host.local if each.interface == name and covers(each, address)), None)
    if own is None and (otherwise.gateway or kind == BRIDGE):  # a VPN may well be the way to a far network
        return None
    what = f"the {'bridge' if kind == BRIDGE else 'VPN'} {name}"
    taken = f"has the subnet {subnet_of(own)}" if own else "has the better route"
    return _fault(
        host,
        causes.NET_SUBNET_CLASH,
        name,
        f"{what}{{here}} takes packets that are meant for {LOGIN if other.name == LOGIN else 'other hosts'}",
        f"move {what} on {{there}} to addresses that the cluster does not use",
        f"{name} {taken}, so packets for {address} do not leave by {otherwise.interface}",
    )


def _netmask(site: Site, failure: Failure) -> Fault | None:
    """One end takes the other for a neighbour, and the other does not."""
    far = card_with(failure.called, failure.destination)
    for near in cards_of(failure.caller):
        if far and covers(near, far.address) != covers(far, near.address):
            ends = sorted([(failure.caller, near), (failure.called, far)], key=lambda end: end[1].prefix)
            if fault := _wrong_end(site, failure, *ends[0], *ends[1]):
                return fault
    return None


def _wrong_end(
    site: Site, failure: Failure, wide: Host, wider: LocalAddress, narrow: Host, narrower: LocalAddress
) -> Fault | None:
    direct, back = wide.route_to(narrower.address), narrow.route_to(wider.address)
    if direct is None or direct.gateway or direct.interface != wider.interface:
        return None
    from_wide, usual = wide is failure.caller, site.usual_prefix(wide, wider)
    if usual is None and back and back.gateway:
        # With nobody else to go by, two links show in unanswered ARP, or in a router on each.
        two_routers = any(each.gateway and not covers(narrower, each.gateway) for each in wide.routing.routes)
        usual = narrower.prefix if from_wide or two_routers else None
    if usual and not covers(wider._replace(prefix=usual), narrower.address):
        has_router = any(
            each.gateway and within(narrower.address, each.network, each.prefix)
            for each in wide.routing.routes
        )
        if failure.code == (HOST_DOWN if from_wide else DROPPED) and has_router:
            return _wrong_mask(wide, wider, usual, f"so it looks for {narrower.address} on its own link")
    elif back is None:  # by way of a router, a narrow netmask does no harm
        silence = (
            HOST_DOWN if narrow.interface(narrower.interface).rp_filter else DROPPED
        )  # it filters ARP too
        if failure.code in ((DROPPED, silence) if from_wide else (NO_ROUTE,)):
            return _wrong_mask(narrow, narrower, wider.prefix, f"so it has no route to {wider.address}")
    return None


def _wrong_mask(host: Host, local: LocalAddress, usual: int, effect: str) -> Fault:
    return _fault(
        host,
        causes.NET_WRONG_NETMASK,
        local.interface,
        f"the netmask of {local.interface}{{here}} is /{local.prefix}, where other hosts have /{usual}",
        f"set the netmask of {local.interface} on {{there}} to /{usual}",
        f"{local.interface} has {local.address}/{local.prefix}, {effect}",
    )


def _way_back(site: Site, failure: Failure) -> Fault | None:
    caller, called, source, destination = failure[:4]
    there, back = caller.route_to(destination), called.route_to(source)
    if there is None or failure.code == NO_ROUTE:
        return None
    arrives = _arrival(caller, there, called, destination)
    # Unanswered ARP is the far end's doing only if it is on this link, and filters.
    if failure.code == HOST_DOWN and (
        there.gateway or not arrives or not called.interface(arrives).rp_filter
    ):
        return None
    # Behind NAT the far end never sees this source, so there only its counters can tell.
    counted = site.drops(called) if called.name == LOGIN else None
    by_router = not called.holding(there.gateway) if there.gateway else _is_foreign(failure.neighbour, called)
    in_doubt = failure.translated and by_router
    if back is None:
        if in_doubt and not (counted and any(counted)):
            return None
        near = card_with(caller, source)
        network = subnet_of(near) if near else source
        return _fault(
            called,
            causes.NET_REVERSE_PATH,
            "route",
            f"there is no route{{here}} back to {network}",
            f"add a route to {network} on {{there}}",
            f"requests for {destination} come from {source}, and no route leads there",
        )
    if (fault := _clash(called, caller, source)) and not (in_doubt and site.has_nat):
        return fault
    if fault := _filtered(called, arrives, back, counted, "requests", source):
        return None if in_doubt and fault.finding.certainty != CONFIRMED else fault
    if failure.code == HOST_DOWN:
        return None
    counted = site.drops(caller) if called.name == LOGIN else None
    fault = _filtered(caller, _arrival(called, back, caller, source), there, counted, "replies", destination)
    return None if fault and in_doubt and fault.finding.certainty != CONFIRMED else fault


def _is_foreign(hardware: str, host: Host) -> bool:
    """The ARP table cuts InfiniBand's long addresses short, so those tell nothing."""
    return len(hardware) == 17 and all(each.hardware != hardware for each in host.routing.interfaces)


def _arrival(sender: Host, route: Route, receiver: Host, address: str) -> str:
    """The receiver's interface on which a packet for its `address` comes in. Empty if it cannot be told."""
    if route.gateway and not receiver.holding(route.gateway):
        held = card_with(receiver, address)
        return held.interface if held else ""
    leaving = [each for each in cards_of(sender) if each.interface == route.interface]
    facing = {e.interface for e in cards_of(receiver) if any(are_neighbours(e, own) for own in leaving)}
    return facing.pop() if len(facing) == 1 else ""


def _filtered(
    host: Host, arrives: str, back: Route, counted: tuple[int, int] | None, what: str, sender: str
) -> Fault | None:
    if not arrives or arrives == back.interface or host.interface(arrives).rp_filter != STRICT:
        return None
    fault = _fault(
        host,
        causes.NET_REVERSE_PATH,
        arrives,
        f"strict rp_filter{{here}} drops {what} on {arrives}, as the route back is by {back.interface}",
        f"set net.ipv4.conf.{arrives}.rp_filter = 2 on {{there}}, or make the routes symmetric",
        f"packets from {sender} come in on {arrives}, and the route to it leaves by {back.interface}",
        "the kernel counted such drops during the run" if counted and counted[0] else "",
    )
    return _with_certainty(fault, CONFIRMED) if counted and counted[0] else fault
