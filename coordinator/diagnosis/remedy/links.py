"""What each node can do on each network, in a form that is equal for nodes that fared alike."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agent.diagnosis.network.reach import Reach, preference, reaches_of
from agent.diagnosis.network.services import targets_of
from agent.diagnosis.observed import Observed
from agent.findings.causes.addresses import NET_WRONG_PEER
from agent.findings.report import OK, UNTESTED
from coordinator.diagnosis.network.between_nodes import inbound_dials, node_networks
from coordinator.diagnosis.survey import Survey
from coordinator.workloads import workload
from coordinator.workloads.base import KERNEL_PORTS, Span
from probes.network import addresses, ports
from probes.network.local import is_loopback


class Listeners(NamedTuple):
    """Whether connections to a node's listeners pass. None where that was not tested."""

    on_any_port: bool | None = None
    in_range: bool | None = None
    span: Span | None = None  # the only part of the range that passes


class Ports(NamedTuple):
    passed: tuple[int, ...] = ()
    blocked: tuple[int, ...] = ()
    spans: tuple[Span, ...] = ()  # in which every tested port passed


class Link(NamedTuple):
    """A node's way to one address of the login node, or its place on one network between nodes."""

    name: str  # that address, or that network's name
    network: str = ""
    ip: str = ""
    ports: Ports = Ports()
    is_trap: bool = False  # connections open, but lead to another host or lose large packets
    inbound: Listeners = Listeners()
    peers: Listeners = Listeners()
    rank: tuple[int, ...] = ()  # lower is better
    is_slow: bool = False  # connections take seconds to open


class Profile(NamedTuple):
    to_login: tuple[Link, ...]
    between: tuple[Link, ...]
    names: tuple[tuple[str, str], ...]  # each name of the login node, and the address to which it leads first
    own_network: str | None  # to which the node's own name leads; empty if to none, None if not known


def profiles_of(survey: Survey) -> dict[str, Profile]:
    """Of the nodes that dialled. Equal profiles are one object."""
    peers: dict[str, dict[str, Listeners]] = defaultdict(dict)
    networks: dict[str, dict[str, str]] = defaultdict(dict)  # by node and address
    ipv6 = {}
    for network in survey.derived(node_networks):
        for node, end in network.ends.items():
            known = node in network.tested or node in network.left_out
            passed = node not in network.left_out if known else None
            peers[node][network.name] = _noted(
                peers[node].get(network.name), network.in_range, passed, network.span
            )
            networks[node][end.address] = network.name
            ipv6[network.name] = ":" in end.address
    inbound: dict[str, dict[str, Listeners]] = defaultdict(dict)
    for node, dials in survey.derived(inbound_dials).items():
        for dial in dials:
            inbound[node][dial.address] = _noted(
                inbound[node].get(dial.address), dial.in_range, dial.worked, dial.span
            )
            networks[node][dial.address] = dial.network

    order = {address.host: place for place, address in enumerate(survey.run.plan.addresses)}
    ranges, unknown = _ranges(survey), Listeners()
    profiles: dict[str, Profile] = {}
    distinct: dict[Profile, Profile] = {}
    for node, observed in survey.answered().items():
        if not (reaches := manager_reaches(survey, observed)):
            continue
        to_login = []
        for reach in reaches:
            if (path := reach.path) and (reach.is_usable or reach.outcome.code == NET_WRONG_PEER.code):
                network_name, host = networks[node].get(path.dial.source, ""), reach.address.host
                link = Link(
                    *(host, network_name, path.ip),
                    _ports(tuple([(port, each.code) for port, each in path.ports.items()]), ranges),
                    reach.stalls or not reach.works,
                    inbound[node].get(path.dial.source, unknown),
                    peers[node].get(network_name, unknown),
                    (*preference(reach), order.get(host, 0)),
                    reach.is_slow,
                )
                to_login.append(link)
        between = [
            Link(name, name, ":" * ipv6[name], peers=passed, rank=(ipv6[name],))
            for name, passed in peers[node].items()
        ]
        profile = Profile(
            tuple(to_login),
            tuple(between or (link for link in to_login if not (link.is_trap or is_loopback(link.ip)))),
            tuple([(r.address.host, r.paths[0].ip if r.paths else "") for r in reaches if r.lookup]),
            _own_network(observed, networks[node]),
        )
        profiles[node] = distinct.setdefault(profile, profile)
    return profiles


def manager_reaches(survey: Survey, observed: Observed) -> Sequence[Reach]:
    """The user's own service on the login node if they named one, and else the collector in its place."""
    if survey.service_is_on_login:
        return [reach for target, reach in observed.derived(targets_of) if target.on_login]
    return observed.derived(reaches_of)


def common_spans(every: Sequence[Ports]) -> list[Span]:
    spans = list(every[0].spans)
    for other in every[1:]:
        overlaps = ((max(a[0], b[0]), min(a[1], b[1])) for a in spans for b in other.spans)
        spans = [(low, high) for low, high in overlaps if low <= high]
    return spans


def _noted(known: Listeners | None, in_range: bool, passed: bool | None, span: Span | None) -> Listeners:
    known = known or Listeners()
    return Listeners(known.on_any_port, passed, span) if in_range else Listeners(passed, *known[1:])


def _own_network(observed: Observed, networks: dict[str, str]) -> str | None:
    seen = observed.get(addresses.Observation)
    if not (seen and seen.own_name and seen.own_name.addresses):
        return None
    held = (each for each in seen.own_name.addresses if is_loopback(each) or each in networks)
    first = next(held, None)
    return first and networks.get(first, "")


def _ranges(survey: Survey) -> tuple[range, ...]:
    """Those of which the run took a sample. Other ports say nothing of their neighbours."""
    asked = survey.run.plan.settings_of(ports.Settings)
    defaults = (each for each in workload(survey.run.workload).manager_ports if each != KERNEL_PORTS)
    return (range(asked.low, asked.high + 1), *defaults)


@functools.lru_cache(maxsize=1024)
def _ports(outcomes: tuple[tuple[int, str], ...], ranges: tuple[range, ...]) -> Ports:
    codes = dict(sorted(outcomes))
    return Ports(
        tuple(port for port, code in codes.items() if code == OK),
        tuple(port for port, code in codes.items() if code not in (OK, UNTESTED)),
        tuple(_spans(codes, ranges)),
    )


def _spans(codes: dict[int, str], ranges: Sequence[range]) -> Iterator[Span]:
    span = None
    for port, code in codes.items():
        if span and code == OK and (port == span[1] + 1 or any(span[1] in r and port in r for r in ranges)):
            span = (span[0], port)
            continue
        if span:
            yield span
        span = (port, port) if code == OK else None
    if span:
        yield span
