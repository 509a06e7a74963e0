"""How one workload would fare on one node: with its defaults, and with the best of its settings."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from agent.diagnosis.network.names import OWN_NAME, PEER_NAMES
from coordinator.diagnosis.remedy.links import Link, Listeners, Ports, Profile
from coordinator.diagnosis.survey import Survey
from coordinator.workloads.base import Manager, Peers, Span, Workload
from probes.network.local import as_address


class Connection(Enum):
    OUTBOUND = "connections from the nodes to the login node"
    INBOUND = "connections from the login node to the nodes"
    PEERS = "connections between the nodes"


class Fit(NamedTuple):
    to_login: Sequence[Link]  # those that some setting can use
    between: Sequence[Link]  # the same, for a workload that chooses that network apart
    blocked: tuple[Connection, str] | None  # what no setting gets past, and on which network at best
    defaults: frozenset[str]  # the addresses, names and networks that it uses unless it is told others
    works_by_default: bool
    untested: tuple[Connection, ...]  # of those that it would make


def needs(workload: Workload, connection: Connection) -> bool:
    if connection is Connection.OUTBOUND:
        return workload.manager is not None
    return workload.inbound if connection is Connection.INBOUND else workload.peers is not None


def fit_of(workload: Workload, profile: Profile, survey: Survey) -> Fit:
    hosts = _default_hosts(workload, profile, survey)
    usual = [link for link in profile.to_login if link.name in hosts]
    usual_between = _default_networks(workload, profile)
    is_tied = workload.peers is Peers.MANAGERS

    # Each connection in turn leaves fewer links. The first to leave none is what blocks the node.
    to_login = [link for link in profile.to_login if workload.manager and usable_spans(workload, link)]
    to_login.sort(key=lambda link: (link.name not in hosts, link.rank))
    blocked = (Connection.OUTBOUND, "") if workload.manager and not to_login else None
    for connection, applies in ((Connection.INBOUND, _must_dial_back(workload)), (Connection.PEERS, is_tied)):
        if applies and to_login:
            best, to_login = to_login[0], _not_blocked(workload, to_login, connection)
            blocked = None if to_login else (connection, best.network)
    between: list[Link] = []
    if workload.peers and not is_tied:
        offered = [link for link in profile.between if workload.ipv6 or ":" not in link.ip]
        offered.sort(key=lambda link: (link not in usual_between, link.rank))
        between = _not_blocked(workload, offered, Connection.PEERS)
        blocked = blocked or ((Connection.PEERS, offered[0].network) if offered and not between else None)

    works = not blocked and _defaults_pass(workload, profile, hosts, usual, usual_between)
    defaults = {*hosts, *(link.network for link in (*usual, *usual_between))}
    if workload.peers is Peers.OWN_NAME:
        defaults |= {OWN_NAME, PEER_NAMES}
    used = (usual, usual_between) if works else (to_login[:1], between[:1])
    untested = () if blocked else _untested(workload, *used)
    return Fit(to_login, between, blocked, frozenset(defaults), works, untested)


def usable_spans(workload: Workload, link: Link) -> list[Span]:
    """The ports on which its manager could listen at this address."""
    if link.is_trap or (":" in link.ip and not workload.ipv6):
        return []
    fewest = 1 if default_ports_pass(workload, link.ports) else workload.fewest_ports
    return [(low, high) for low, high in link.ports.spans if high - low + 1 >= fewest]


def default_ports_pass(workload: Workload, ports: Ports) -> bool:
    """Where none of them was tested, any blocked port may be one of many."""
    tested = (*ports.passed, *ports.blocked)
    its_own = {port for port in tested if any(port in each for each in workload.manager_ports)}
    return (its_own or set(tested)).isdisjoint(ports.blocked)


def passes(workload: Workload, listeners: Listeners) -> bool | None:
    """With the workers' ports set, if they can be. None if that is not known."""
    if listeners.on_any_port or (listeners.in_range and workload.takes_node_ports):
        return True
    return False if False in listeners else None


def listeners_of(workload: Workload, to_login: Link | None, between: Link | None) -> list[Listeners]:
    """Those that it needs, if it uses these links."""
    peers = to_login if workload.peers is Peers.MANAGERS else between
    inbound = [to_login.inbound] if to_login and _must_dial_back(workload) else []
    return [*inbound, peers.peers] if peers else inbound


def _must_dial_back(workload: Workload) -> bool:
    return workload.inbound and not workload.has_broker


def _not_blocked(workload: Workload, links: Sequence[Link], connection: Connection) -> list[Link]:
    is_inbound = connection is Connection.INBOUND
    return [
        link for link in links if passes(workload, link.inbound if is_inbound else link.peers) is not False
    ]


def _default_hosts(workload: Workload, profile: Profile, survey: Survey) -> set[str]:
    run = survey.run
    advertised = run.plan.addresses
    if workload.manager is None:
        return set()
    if survey.service_is_on_login:
        return {each.host for each in survey.services if each.on_login}
    if workload.manager is Manager.NAME or any(each.named for each in advertised):
        named = (each.host for each in advertised if each.named)
        return {*named, *(host for pair in profile.names for host in pair if host)}
    if workload.manager is Manager.DEFAULT_ROUTE:
        # The address of the login node's own name is advertised first.
        return {run.login.default_address or run.login.loopback_name or advertised[0].host}
    ipv4 = [each.host for each in advertised if as_address(each.host) and ":" not in each.host]
    answering = [link for link in profile.to_login if link.name in ipv4]
    opens = [link for link in answering if link.is_trap or default_ports_pass(workload, link.ports)]
    # Where none would open, one address is enough to show why.
    return {link.name for link in opens or answering[:1]} or set(ipv4[:1])


def _default_networks(workload: Workload, profile: Profile) -> list[Link]:
    if workload.peers is Peers.OWN_NAME and profile.own_network is not None:
        return [link for link in profile.between if link.network == profile.own_network]
    if workload.peers in (Peers.EVERY, Peers.OWN_NAME):
        return [link for link in profile.between if workload.ipv6 or ":" not in link.ip]
    return []


def _defaults_pass(
    workload: Workload, profile: Profile, hosts: set[str], to_login: Sequence[Link], between: Sequence[Link]
) -> bool:
    if hosts != {link.name for link in to_login}:
        return False
    if workload.peers is Peers.OWN_NAME and profile.own_network == "":
        return False
    if workload.gives_up_soon and any(link.is_slow for link in to_login):
        return False
    needed = [each for link in to_login for each in listeners_of(workload, link, None)]
    needed += [link.inbound for link in to_login if workload.has_broker]
    needed += [link.peers for link in between]
    return all(each.on_any_port is not False for each in needed) and all(
        not link.is_trap and default_ports_pass(workload, link.ports) for link in to_login
    )


def _untested(
    workload: Workload, to_login: Sequence[Link], between: Sequence[Link]
) -> tuple[Connection, ...]:
    peers = to_login if workload.peers is Peers.MANAGERS else between
    known = {
        Connection.INBOUND: [link.inbound for link in to_login] if _must_dial_back(workload) else None,
        Connection.PEERS: [link.peers for link in peers] if workload.peers else None,
    }
    return tuple(
        connection
        for connection, every in known.items()
        if every is not None and not any(passes(workload, each) for each in every)
    )
