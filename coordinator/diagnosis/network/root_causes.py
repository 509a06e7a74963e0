"""Hangs each failed connection under the fault that explains it, where one can be seen."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from agent.diagnosis.network.addresses import DIAL_FAILURES
from agent.diagnosis.network.reach import Path, reaches_of
from agent.diagnosis.network.services import targets_of
from agent.diagnosis.observed import Observed
from agent.findings.causes import addresses as causes
from agent.findings.causes.between_nodes import NET_SPLIT
from agent.findings.causes.paths import NET_INBOUND_BLOCKED, NET_PEER_BLOCKED
from agent.findings.finding import CERTAINTIES, INFO, SEVERITIES, Finding
from agent.findings.report import OK, UNTESTED
from coordinator.diagnosis.network.inbound import dial_backs
from coordinator.diagnosis.network.links import Networks
from coordinator.diagnosis.network.listeners import with_listener
from coordinator.diagnosis.network.path_faults import Failure, Fault, fault_behind
from coordinator.diagnosis.network.site import LOGIN, Site
from coordinator.diagnosis.survey import Survey
from probes.network.local import awkwardness

_FIREWALLED = (causes.NET_DROPPED, causes.NET_PROHIBITED, causes.NET_REFUSED)

Weigh = Callable[[Finding, Sequence[str]], Finding]
Explained = tuple[Fault | None, Finding]


def with_root_causes(
    survey: Survey, findings: Iterable[tuple[Finding, Sequence[str]]], weigh: Weigh
) -> Iterator[tuple[Finding, Sequence[str]]]:
    """Of findings that are not yet folded, with their nodes. `weigh` gives a symptom its severity and fix."""
    groups: dict[tuple[object, ...], list[Finding]] = defaultdict(list)
    for found, names in findings:
        for fault, symptom in _explained(survey, found, names):
            nodes = symptom.nodes or tuple(names)
            if fault is None:
                yield weigh(symptom, nodes), nodes
            else:
                weighed = weigh(_asking(symptom, fault.finding.request), nodes)
                root = _above(fault.finding, weighed._replace(nodes=nodes))
                groups[root.summary, root.subject, root.nodes].append(root)
    for alike in groups.values():  # one fault with several symptoms is as grave as the gravest
        gravest = min(alike, key=lambda each: SEVERITIES.index(each.severity))
        certainty = min((each.certainty for each in alike), key=CERTAINTIES.index)
        for root in alike:
            yield root._replace(severity=gravest.severity, fix=gravest.fix, certainty=certainty), root.nodes


def _asking(symptom: Finding, request: str) -> Finding:
    """Its own advice took it for a firewall."""
    children = tuple(_asking(child, request) for child in symptom.children)
    return symptom._replace(fix="", request=request, children=children)


def _above(root: Finding, symptom: Finding) -> Finding:
    fix = symptom.advice
    if root.request not in fix and symptom.severity != INFO:
        fix += f" To correct the cause, ask the site to {root.request}."
    return root._replace(severity=symptom.severity, nodes=symptom.nodes, fix=fix, children=(symptom,))


def _explained(survey: Survey, symptom: Finding, names: Sequence[str]) -> Iterable[Explained]:
    if symptom.cause in (NET_PEER_BLOCKED, NET_SPLIT):
        return _between_nodes(survey, symptom)
    if len(names) != 1 or (name := names[0]) not in survey.answered():
        return [(None, symptom)]
    if symptom.cause is causes.NET_NO_WORKING_ADDRESS:
        return [(_none_works(survey, name, symptom), symptom)]
    if symptom.cause is NET_INBOUND_BLOCKED:
        return [(_inbound_fault(survey, name, symptom.subject), symptom)]
    dialled = symptom.children[0] if symptom.cause is causes.DNS_MISMATCH and symptom.children else symptom
    if dialled.cause.code not in DIAL_FAILURES:
        return [(None, symptom)]
    if fault := _dial_fault(survey, name, dialled.subject):
        return [(fault, symptom)]
    return [(None, with_listener(survey.answered()[name], survey.run.login, symptom))]


def _none_works(survey: Survey, name: str, symptom: Finding) -> Fault | None:
    """The first address that could be made to work decides. The login node lists its name's own first."""
    for child in symptom.children:
        fault = _dial_fault(survey, name, child.subject)
        if fault or (child.cause in _FIREWALLED and not any(awkwardness(child.subject))):
            return fault
    return None


def _dial_fault(survey: Survey, name: str, subject: str) -> Fault | None:
    path, site = _path_to(survey.answered()[name], subject), survey.derived(Site)
    if path is None or path.outcome.code in (OK, UNTESTED):
        return None
    dial, node = path.dial, site.node(name)
    failure = Failure(node, site.login, dial.source, path.ip, path.outcome.code, dial.neighbour, True)
    return fault_behind(site, failure)


def _path_to(observed: Observed, subject: str) -> Path | None:
    for target, reach in observed.derived(targets_of):
        if target.name == subject:
            return reach.path
    reaches = observed.derived(reaches_of)
    for reach in reaches:
        if reach.address.host == subject:
            return reach.path
    return next((path for reach in reaches for path in reach.paths if path.ip == subject), None)


def _inbound_fault(survey: Survey, name: str, network: str) -> Fault | None:
    site = survey.derived(Site)
    dials = [dial for dial in survey.derived(dial_backs)[name] if dial.network == network]
    route = site.login.route_to(dials[0].address)
    if route is None or any(dial.outcome.code == OK for dial in dials):
        return None
    # The kernel chose the source, which need not be the address that the node had dialled.
    source, address, code = site.login.source_of(route), dials[0].address, dials[0].outcome.code
    return fault_behind(site, Failure(site.login, site.node(name), source, address, code))


def _between_nodes(survey: Survey, symptom: Finding) -> Iterator[Explained]:
    """What is left unexplained stays a finding of its own."""
    site, blamed = survey.derived(Site), set(symptom.nodes)
    faults: dict[tuple[str, str], Fault] = {}
    unexplained = set()
    for link in survey.derived(Networks).links[symptom.subject]:
        ends = {link.caller, link.called}
        if link.failure and link.outcome.code != OK and ends & blamed:
            hosts, dial = (site.node(link.caller), site.node(link.called)), link.failure
            source = dial.source or link.source  # the kernel may have chosen a bridge's
            failure = Failure(*hosts, source, link.address, link.outcome.code, dial.neighbour)
            if (fault := fault_behind(site, failure)) and fault.host != LOGIN:
                faults.setdefault((fault.host, fault.finding.summary), fault)
            else:
                unexplained |= ends
    for fault in faults.values():
        yield fault, _on(symptom, (fault.host,))
    rest = tuple(name for name in symptom.nodes if name in unexplained or not faults)
    if rest:
        yield None, _on(symptom, rest)


def _on(finding: Finding, nodes: tuple[str, ...]) -> Finding:
    return finding._replace(nodes=nodes, children=tuple(_on(child, nodes) for child in finding.children))
