"""What the nodes of a finding have in common that the working nodes lack."""

import functools
import ipaddress
import re
from collections.abc import Callable, Iterator

from agent.findings.finding import ERROR, INFO, Finding, evidence
from coordinator.diagnosis.survey import Survey, SurveyedNode
from probes.host import system
from probes.network import addresses

FEWEST = 2  # on each side: a single node has everything in common with itself
_PRIVATE_TO_A_HOST = ("lo", "docker", "virbr", "br-", "veth", "cni", "podman")
_WORD = re.compile(r"\D+|(?<=\D)\d+$")


def _subnets(node: SurveyedNode) -> list[str]:
    """Those of its interfaces first. A flat network is often laid out a /24 to a rack."""
    seen = node.observed.get(addresses.Observation) if node.observed else None
    whole, parts = [], []
    for local in seen.local if seen else ():
        try:
            interface = ipaddress.ip_interface((local.address, local.prefix))
        except ValueError:
            continue
        if not (interface.is_link_local or local.interface.startswith(_PRIVATE_TO_A_HOST)):
            whole.append(str(interface.network))
            if interface.version == 4 and local.prefix != 24:
                parts.append(f"{local.address.rpartition('.')[0]}.0/24")
    return whole + parts


def _prefixes(node: SurveyedNode) -> list[str]:
    """Of "r12n03": "r" and "r12n". One that ended in a digit would read as the start of "r120n01" too."""
    name = node.name.partition(".")[0]
    if not (node.node or node.observed):  # a job that never got a node
        return []
    return [name[: word.end()] for word in _WORD.finditer(name[:80])]


def _kernel(node: SurveyedNode) -> list[str]:
    seen = node.observed.get(system.Observation) if node.observed else None
    return [seen.platform.kernel] if seen else []


_FEATURES = (
    (_subnets, "The failing nodes are all in {}, and no working node is."),
    (_prefixes, "The names of the failing nodes all begin with {}, and no working node's does."),
    (_kernel, "The failing nodes all run kernel {}, and no working node does."),
)


class _Feature:
    """Read on demand: one node is enough to rule a value out, so most are never asked."""

    def __init__(self, survey: Survey, read: Callable[[SurveyedNode], list[str]], working: set[str]) -> None:
        self._values = functools.cache(lambda name: read(survey.nodes[name]) if name in survey.nodes else [])
        self._working = working

    def unique_to(self, failing: tuple[str, ...]) -> Iterator[str]:
        counted = self._working.intersection(failing)  # nodes with a mere warning
        if len(self._working) - len(counted) < FEWEST:
            return
        for value in self._values(failing[0]):
            theirs = (self._values(name) for name in self._working if name not in counted)
            shared = all(value in self._values(name) for name in failing)
            if shared and all(values and value not in values for values in theirs):
                yield value


def refine(survey: Survey, findings: list[Finding]) -> list[Finding]:
    if not any(map(_is_worth_comparing, findings)):
        return findings
    failed = {name for finding in findings if finding.severity == ERROR for name in finding.nodes}
    working = survey.answered().keys() - failed
    if len(working) < FEWEST:
        return findings
    features = [(_Feature(survey, read, working), sentence) for read, sentence in _FEATURES]

    def with_common(finding: Finding) -> Finding:
        found = ((next(feature.unique_to(finding.nodes), ""), sentence) for feature, sentence in features)
        lines = evidence(*(sentence.format(value) for value, sentence in found if value))
        return finding._replace(evidence=(*finding.evidence, *lines))

    return [with_common(finding) if _is_worth_comparing(finding) else finding for finding in findings]


def _is_worth_comparing(finding: Finding) -> bool:
    not_known_to_fail = finding.untested and finding.severity != ERROR
    return finding.severity != INFO and not not_known_to_fail and len(finding.nodes) >= FEWEST
