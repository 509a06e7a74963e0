"""A group's choice, spelt out in the names that tools take: interfaces, subnets and port ranges."""

import ipaddress
import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from coordinator.diagnosis.network.between_nodes import node_networks
from coordinator.diagnosis.network.subnets import local_addresses
from coordinator.diagnosis.remedy.fit import default_ports_pass, listeners_of
from coordinator.diagnosis.remedy.groups import Assessment, Group, assessment_of
from coordinator.diagnosis.remedy.links import common_spans, manager_reaches
from coordinator.diagnosis.survey import Survey
from coordinator.workloads.base import LoginEnd, NodeEnd, Setup
from probes.network import ports
from probes.network.local import as_address
from probes.network.records import LocalAddress

FIRST_USER_PORT = 1024
MOST_BRIDGES = 8  # to cut out of a subnet; each makes the printed list longer
# Nodes name their own interfaces, and these names go into code.
_INTERFACE = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.:-]{0,14}")


def setup_of(assessment: Assessment, group: Group) -> Setup:
    choice = group.choice
    if choice not in assessment.setups:
        login = None if choice.address is None else _login_end(assessment, group, choice.address)
        assessment.setups[choice] = Setup(login, _node_end(assessment, group))
    return assessment.setups[choice]


def chosen_ends(survey: Survey) -> dict[str, LocalAddress]:
    """The addresses that the nodes of the largest group have on the network that was chosen for it."""
    groups = survey.derived(assessment_of).groups
    return _ends(survey, groups[0]) if groups else {}


def _ends(survey: Survey, group: Group) -> dict[str, LocalAddress]:
    return ends_of(survey, group.nodes, group.choice.network or group.choice.address or "")


def ends_of(survey: Survey, nodes: Sequence[str], name: str) -> dict[str, LocalAddress]:
    """The nodes' addresses on the network of this name, or on their way to this address."""
    for network in survey.derived(node_networks):
        if network.name == name:
            return {node: network.ends[node] for node in nodes if node in network.ends}
    ends: dict[str, LocalAddress] = {}
    for node in nodes:
        observed = survey.answered().get(node)
        for reach in manager_reaches(survey, observed) if observed else ():
            if observed and reach.address.host == name and reach.path:
                source = reach.path.dial.source
                ends.update((node, end) for end in local_addresses(observed) if end.address == source)
    return ends


def _login_end(assessment: Assessment, group: Group, address: str) -> LoginEnd:
    run, links = assessment.survey.run, [link for link, _ in group.links if link]
    ips = {as_address(link.ip) or "" for link in links}
    ip = ips.pop() if address and len(ips) == 1 else ""
    interface = next((each.interface for each in run.plan.addresses if each.host == ip), "")
    interface = interface if _INTERFACE.fullmatch(interface) else ""
    # Tools take an interface's first IPv4 address. With --address, the run does not record its others.
    same = [each for each in run.plan.addresses if each.interface == interface]
    is_alone = [each.host for each in same if ":" not in each.host] == [address]
    port = group.choice.port
    every = [link.ports for link in links]
    low, high = next(span for span in common_spans(every) if span[0] <= port <= span[1])
    passed = set.intersection(*(set(each.passed) for each in every))
    return LoginEnd(
        address=address,
        ip=ip,
        interface=interface,
        by_interface=bool(interface) and is_alone and not any(each.named for each in same),
        hostname=run.login.hostname,
        port=low,
        port_range=(low, high) if low < high else None,
        ports_tested=sorted(passed | {low, high}),
        some_ports_blocked=not all(default_ports_pass(assessment.workload, each) for each in every),
        is_slow=any(link.is_slow for link in links),
    )


def _node_end(assessment: Assessment, group: Group) -> NodeEnd:
    survey = assessment.survey
    asked = survey.run.plan.settings_of(ports.Settings)
    needed = (each for pair in group.links for each in listeners_of(assessment.workload, *pair))
    confined = [each.span for each in needed if each.in_range and not each.on_any_port]
    whole = (max(asked.low, FIRST_USER_PORT), asked.high)
    span = next(filter(None, confined), whole) if confined else None
    ends = _ends(survey, group)
    names = {end.interface for end in ends.values()}
    if len(ends) < len(group.nodes) or not all(map(_INTERFACE.fullmatch, names)):
        return NodeEnd(port_range=span)
    pairs = [(end, other) for node, end in ends.items() for other in local_addresses(survey.answered()[node])]
    beside = [(end, other) for end, other in pairs if other.interface in names and other != end]
    others = {"lo", *(other.interface for _, other in pairs if ":" not in other.address)} - names
    return NodeEnd(
        interfaces=sorted(names),
        other_interfaces=sorted(filter(_INTERFACE.fullmatch, others)),
        subnets=_subnets(
            list(ends.values()), {b for a, b in pairs if a.interface != b.interface and ":" not in b.address}
        ),
        one_address_each=not any(a.interface == b.interface and ":" not in b.address for a, b in beside),
        names_clash=any(a.interface != b.interface for a, b in beside),
        port_range=span,
    )


def _subnets(ends: Sequence[LocalAddress], others: Collection[LocalAddress]) -> list[str]:
    """Tools take every address in these, so a bridge whose own subnet lies within one is cut out."""
    found = _networks(ends)
    wide = [net for net in found if net.version == 4]
    within = sorted(net for net in _networks(others) if any(map(net.subnet_of, wide)))
    for inner in within[:MOST_BRIDGES]:
        if not any(ipaddress.ip_address(end.address) in inner for end in ends):
            around = {net for net in found if net.version == 4 and inner.subnet_of(net)}
            found = found - around | {part for net in around for part in net.address_exclude(inner)}
    return sorted(map(str, found))


def _networks(local: Iterable[LocalAddress]) -> set[Any]:
    # Parsing is slow, and addresses that differ only in their last part seldom differ in their subnet.
    distinct = {
        (end.address if end.prefix > 24 else end.address.rpartition(".")[0] or end.address, end.prefix): end
        for end in local
    }
    try:
        return {ipaddress.ip_interface((end.address, end.prefix)).network for end in distinct.values()}
    except ValueError:
        return set()
