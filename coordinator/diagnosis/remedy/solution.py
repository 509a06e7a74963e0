"""The one remedy of a report, which its fixes, its JSON and `--for` all share."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from agent.findings.finding import ERROR, INFO, WARNING, Finding, walk
from agent.findings.report import FAILED, UNTESTED, NodeReport, Recommendation, Remedy
from coordinator import nodesets
from coordinator.diagnosis.remedy.fit import Connection
from coordinator.diagnosis.remedy.groups import Assessment, assessment_of
from coordinator.diagnosis.remedy.setups import setup_of
from coordinator.diagnosis.remedy.severity import connection_of
from coordinator.diagnosis.remedy.site_request import site_request
from coordinator.diagnosis.remedy.ways import chosen_way, job_script
from coordinator.diagnosis.survey import Survey
from coordinator.workloads import IN_JOB, PLAIN, WORKLOADS, workload
from coordinator.workloads.base import Setup
from probes.text import clip, listing


class Served(NamedTuple):
    """Nodes that one set of settings serves, by the names that the report uses."""

    labels: tuple[str, ...]
    setup: Setup
    untested: Mapping[Connection, Sequence[str]]
    way: str = ""  # empty for a direct connection


class Solution(NamedTuple):
    served: Sequence[Served]  # the first is the remedy's
    faults: Mapping[str, Set[str]]  # by node that connects, the codes of errors that no setting corrects
    remedy: Remedy


def solve(survey: Survey, findings: Sequence[Finding], nodes: Mapping[str, NodeReport]) -> Solution:
    assessment = survey.derived(assessment_of)
    parts = (each.prelude for each in walk(findings) if each.prelude and each.severity != INFO)
    prelude = "\n".join(dict.fromkeys(parts))
    served = [
        Served(
            _labels(survey, group.nodes),
            setup_of(assessment, group)._replace(prelude=prelude),
            _untested(assessment, group.nodes),
        )
        for group in assessment.groups
    ]
    connected: Collection[str] = assessment.group_of
    if way := survey.derived(chosen_way):
        served = [Served(_labels(survey, way.nodes), way.setup._replace(prelude=prelude), {}, way.name)]
        connected = set(way.nodes)
    faults = _other_faults(survey, findings, {label for each in served for label in each.labels}, connected)
    sound = [each._replace(labels=tuple(n for n in each.labels if n not in faults)) for each in served]
    served = sorted((each for each in sound if each.labels), key=lambda each: -len(each.labels)) or served

    remedy = Remedy(prelude=prelude or None, ask_site=site_request(survey, findings) or None)
    failed = {label for label, node in nodes.items() if node.state == FAILED}
    if survey.service_is_elsewhere:
        has_others = any(node.state not in (FAILED, UNTESTED) for node in nodes.values())
        remedy = remedy._replace(exclude=_in_order(failed) if has_others else ())
    elif way:
        (labels, setup, *_), login = served[0], way.setup.login
        remedy = remedy._replace(way=way.name, exclude=_in_order(failed.difference(labels)))
        if way.name == IN_JOB:
            kept = [node for node in way.nodes if survey.nodes[node].label in labels]
            remedy = remedy._replace(
                job_script=job_script(survey, setup, kept, remedy.exclude),
                node_port_range=setup.nodes.port_range,
            )
        elif login and setup.tunnel:
            remedy = remedy._replace(wrapper=setup.tunnel.wrapper(f"{login.host}:{login.port}"))
        elif login:
            remedy = remedy._replace(address=login.address, port_range=(login.port, login.port))
    elif served:
        login, on_nodes = served[0].setup.login, served[0].setup.nodes
        dialled = _labels(survey, list(assessment.profiles))
        warned = (label for label in dialled if label in nodes and nodes[label].state == WARNING)
        judged = failed.union(warned, _labels(survey, list(assessment.group_of)))
        remedy = remedy._replace(
            address=(login and login.address) or None,
            port_range=(login.port_range or (login.port, login.port)) if login else on_nodes.port_range,
            node_port_range=on_nodes.port_range,
            node_interface=on_nodes.interfaces[0] if len(on_nodes.interfaces) == 1 else None,
            exclude=_in_order(judged.difference(served[0].labels)),
        )
    return Solution(served, faults, remedy)


def recommendations(survey: Survey, solution: Solution) -> list[Recommendation]:
    """The addresses of the login node that work, also where the workload needs none."""
    assessment = survey.derived(assessment_of)
    if not assessment.groups or not assessment.groups[0].choice.address:
        assessment = Assessment(survey, workload(PLAIN))
    found = []
    for group in assessment.groups:
        login, on_nodes = setup_of(assessment, group)[:2]
        if login and login.address:
            interface = on_nodes.interfaces[0] if len(on_nodes.interfaces) == 1 else ""
            labels, tested = _labels(survey, group.nodes), tuple(login.ports_tested)
            found.append(Recommendation(labels, login.address, login.interface, interface, tested))
    return sorted(found, key=lambda each: each.address != solution.remedy.address)


def workloads_note(survey: Survey, nodes: Mapping[str, NodeReport]) -> Iterator[str]:
    """With no workload named: which would work on the nodes that were tested and have not failed."""
    profiles = survey.derived(assessment_of).profiles
    sound = [node for node in profiles if nodes[survey.nodes[node].label].state not in (FAILED, UNTESTED)]
    hosts = {survey.answered()[node].result.hostname for node in sound[:2]}
    if survey.workload_name or not hosts - {survey.run.login.hostname} or not survey.run.jobs:
        return
    kinds = {id(profiles[node]): node for node in sound}.values()
    by_verdict = defaultdict(list)
    for name in WORKLOADS:
        assessment = Assessment(survey, workload(name))
        fits = [fit for node in kinds if (fit := assessment.fit(node))]
        verdicts = (
            ("would not work", any(fit.blocked for fit in fits)),
            ("not fully tested", any(fit.untested for fit in fits)),
            ("would need settings", not all(fit.works_by_default for fit in fits)),
            ("would work", True),
        )
        by_verdict[next(words for words, holds in verdicts if holds)].append(name)
    where = "Workloads here" if len(sound) == len(profiles) else "Workloads on the other nodes"
    if len(by_verdict) == 1 and "would work" in by_verdict:
        yield f"{where}: {listing(WORKLOADS)} would all work."
    else:
        verdict_list = "; ".join(f"{listing(names)} {words}" for words, names in by_verdict.items())
        yield f"{where}: {clip(verdict_list, 300)}. --workload NAME says more."


def _labels(survey: Survey, nodes: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(survey.nodes[node].label for node in nodes))


def _in_order(labels: Set[str]) -> tuple[str, ...]:
    return tuple(sorted(labels, key=nodesets.natural_order))


def _untested(assessment: Assessment, nodes: Sequence[str]) -> dict[Connection, list[str]]:
    untested = defaultdict(list)
    for node in nodes:
        for connection in fit.untested if (fit := assessment.fit(node)) else ():
            untested[connection].append(node)
    return untested


def _other_faults(
    survey: Survey, findings: Sequence[Finding], served: Set[str], connected: Collection[str]
) -> dict[str, set[str]]:
    assessment, faults = survey.derived(assessment_of), defaultdict(set)
    # With --group-by, a job may land on the one node of a group that nothing serves.
    unserved = [node for node in assessment.profiles if node not in connected]
    in_part = served & set(_labels(survey, unserved))
    for finding in findings:
        if finding.severity == ERROR and not finding.prelude:
            for label in (in_part if connection_of(survey, finding) else served) & set(finding.nodes):
                faults[label].add(finding.cause.code)
    return faults
