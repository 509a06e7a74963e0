"""What one run says of each node, in the form in which it is compared."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from agent.diagnosis.network.addresses import DIAL_FAILURES
from agent.findings.causes.addresses import DNS_MISMATCH, NET_NO_WORKING_ADDRESS
from agent.findings.causes.own import PROBE_FAILED, RUN_NO_RESULT
from agent.findings.finding import INFO, Finding, walk
from agent.findings.report import UNTESTED, NodeReport, Report
from coordinator.diff.coverage import Coverage
from probes.network.targets import Target

Key = tuple[str, str]  # a finding's code and subject

# The failed dials under these are compared address by address.
_OF_ADDRESSES = (NET_NO_WORKING_ADDRESS, DNS_MISMATCH)
# These probes go untested when the other nodes or the collector are merely busy.
_NEED_OTHER_HOSTS = ("peers", "inbound")


@dataclass
class Side:
    """One node in one run."""

    name: str
    coverage: Coverage
    node: NodeReport
    faults: dict[Key, Finding] = field(default_factory=dict)  # at any depth
    children: dict[Key, list[Key]] = field(default_factory=lambda: defaultdict(list))
    obstacles: dict[Key, Finding] = field(default_factory=dict)  # to testing it, other than a busy cluster
    noted: set[Key] = field(default_factory=set)  # the harmless findings
    # The outcomes of the dials that prove something, by host.
    ports: dict[str, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))
    has_gaps: bool = False  # a probe's checks are untested

    @property
    def answered(self) -> bool:
        return bool(self.node.via)

    def severity(self, key: Key) -> str:
        return self.faults[key].severity if key in self.faults else ""

    def symptoms(self, key: Key) -> list[Key]:
        """The faults at the bottom of those that this one explains."""
        return [leaf for child in self.children.get(key, ()) for leaf in self.symptoms(child) or [child]]


def is_fault(finding: Finding) -> bool:
    return finding.severity != INFO and not (finding.untested and finding.nodes)


def sides_of(report: Report, coverage: Coverage, unshared_hosts: Collection[str]) -> dict[str, Side]:
    sides = {name: Side(name, coverage, node) for name, node in (report.nodes or {}).items()}

    def key_of(finding: Finding) -> Key:
        # A run from another login node has other addresses, and may have the same faults.
        return finding.cause.code, "" if finding.subject in unshared_hosts else finding.subject

    def on(finding: Finding) -> Iterator[Side]:
        return (sides[name] for name in finding.nodes if name in sides)

    for parent, finding in _faults(report.findings):
        key = key_of(finding)
        for side in on(finding):
            # Only a key's first finding gets a parent, so that no key can come to explain itself.
            if parent and key not in side.faults:
                side.children[key_of(parent)].append(key)
            side.faults.setdefault(key, finding)
    for finding in walk(report.findings):
        for side in on(finding) if finding.severity == INFO else ():
            side.noted.add((finding.cause.code, finding.subject))
    for finding in (each for each in report.findings if each.untested and each.severity != INFO):
        is_gap = finding.subject not in _NEED_OTHER_HOSTS
        probe_failed = is_gap and finding.cause == PROBE_FAILED and finding.subject in coverage.plan.probes
        for side in on(finding):
            side.has_gaps |= is_gap and side.node.state == UNTESTED
            if probe_failed if side.answered else _stops_jobs(finding, coverage):
                side.obstacles.setdefault(key_of(finding), finding)
    for side in sides.values():
        given = coverage.given_to_pilots(side.name)  # each is a service of its own, not one port of many
        for dial in side.node.addresses:
            if dial.outcome != UNTESTED:
                service = Target(dial.host, dial.port).name if given else ""
                side.ports[service if service in given else dial.host][dial.port] = dial.outcome
    return sides


def _faults(
    findings: Iterable[Finding], parent: Finding | None = None
) -> Iterator[tuple[Finding | None, Finding]]:
    """Each with its parent, which comes before it."""
    for finding in filter(is_fault, findings):
        if not (parent and parent.cause in _OF_ADDRESSES and finding.cause.code in DIAL_FAILURES):
            yield parent, finding
            yield from _faults(finding.children, finding)


def _stops_jobs(finding: Finding, coverage: Coverage) -> bool:
    """Pilots come and go as their user starts them."""
    return finding.cause != RUN_NO_RESULT or bool(coverage.survey.run.jobs)
