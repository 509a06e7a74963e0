"""What broke, healed or changed between two runs. Only what both runs tested can break or heal."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from agent.findings.causes.addresses import DNS_MISMATCH, NET_NO_WORKING_ADDRESS
from agent.findings.causes.paths import NET_PORT_RANGE
from agent.findings.finding import ERROR, INFO, Finding
from agent.findings.report import FAILED, OK, UNTESTED, NodeReport, Report
from coordinator.diagnosis.reporting import report_of
from coordinator.diagnosis.survey import Survey
from coordinator.diff.coverage import Coverage, repeated
from coordinator.render.wording import main_outcome
from coordinator.runs.contents import Contents
from coordinator.runs.records import Run
from probes.network.targets import Target
from probes.text import listing

BROKE, HEALED, CHANGED = "broke", "healed", "changed"
KINDS = (BROKE, HEALED, CHANGED, UNTESTED)
ABSENT = "absent"


class Change(NamedTuple):
    kind: str
    what: str  # "finding", "address" or "state"
    before: str  # a severity, an outcome or a state; or ABSENT
    after: str
    subject: str = ""
    port: int | None = None
    finding: Finding | None = None
    nodes: tuple[str, ...] = ()


class Comparison(NamedTuple):
    before: Report
    after: Report
    changes: Sequence[Change]
    notes: Sequence[str]  # they name nothing of the site's

    @property
    def regression(self) -> bool:
        return any(change.kind == BROKE for change in self.changes)


class _Side(NamedTuple):
    """One node in one run."""

    name: str
    coverage: Coverage
    node: NodeReport
    faults: dict[tuple[str, str], Finding]  # by code and subject
    ports: dict[str, dict[int, str]]  # the outcomes of the dials that prove something, by host
    noted: set[tuple[str, str]]  # the harmless findings

    @property
    def answered(self) -> bool:
        return bool(self.node.via)


def compare(before: Contents, after: Contents) -> Comparison:
    probes = set(before.run.plan.probes) & set(after.run.plan.probes)
    surveys = [Survey(_only(contents, probes)) for contents in (before, after)]
    reports = [report_of(survey) for survey in surveys]
    coverages = [Coverage(survey) for survey in surveys]
    hosts = coverages[0].hosts ^ coverages[1].hosts
    old, new = (_sides(report, coverage, hosts) for report, coverage in zip(reports, coverages, strict=True))
    folded: dict[object, tuple[Change, list[str]]] = {}
    for name in {**new, **old}:
        for change in _node_changes(old.get(name), new.get(name)):
            # Keyed by identity: a finding holds all its nodes, so hashing it would be slow.
            key = (change._replace(finding=None), id(change.finding))
            folded.setdefault(key, (change, []))[1].append(name)
    changes = [change._replace(nodes=tuple(names)) for change, names in folded.values()]
    changes += _run_changes(*reports)
    changes.sort(key=lambda change: (KINDS.index(change.kind), change.what != "finding", -len(change.nodes)))
    return Comparison(reports[0], reports[1], changes, list(_notes(before.run, after.run)))


def _only(contents: Contents, probes: Collection[str]) -> Contents:
    """As if the run had had only these probes."""
    plan = contents.run.plan
    dropped = set(plan.probes).difference(probes)
    for arrival in contents.arrivals if dropped else ():
        kept = {name: seen for name, seen in arrival.result.observations.items() if name not in dropped}
        arrival.result = arrival.result._replace(observations=kept)
    plan = plan._replace(probes=[name for name in plan.probes if name in probes])
    return contents._replace(run=contents.run._replace(plan=plan))


def _sides(report: Report, coverage: Coverage, unshared_hosts: Collection[str]) -> dict[str, _Side]:
    sides = {
        name: _Side(name, coverage, node, {}, defaultdict(dict), set())
        for name, node in (report.nodes or {}).items()
    }
    for finding in filter(_is_fault, report.findings):
        # A run from another login node has other addresses, and may have the same faults.
        subject = "" if finding.subject in unshared_hosts else finding.subject
        for name in sides.keys() & finding.nodes:
            sides[name].faults.setdefault((finding.cause.code, subject), finding)
    for finding in (each for each in report.findings if each.severity == INFO):
        for name in sides.keys() & finding.nodes:
            sides[name].noted.add((finding.cause.code, finding.subject))
    for side in sides.values():
        given = coverage.given_to_pilots(side.name)  # each is a service of its own, not one port of many
        for dial in side.node.addresses:
            if dial.outcome != UNTESTED:
                service = Target(dial.host, dial.port).name if given else ""
                side.ports[service if service in given else dial.host][dial.port] = dial.outcome
    return sides


def _is_fault(finding: Finding) -> bool:
    return finding.severity != INFO and not (finding.untested and finding.nodes)


def _node_changes(old: _Side | None, new: _Side | None) -> Iterator[Change]:
    was, now = (side.node.state if side else ABSENT for side in (old, new))
    if old and new and all(side.answered or side.node.state == FAILED for side in (old, new)):
        addresses = list(_address_changes(old, new))
        yield from _finding_changes(old, new, {change.kind for change in addresses})
        yield from addresses
        if was != now and UNTESTED in (was, now):
            yield Change(UNTESTED if now == UNTESTED else CHANGED, "state", was, now)
    elif was != now:
        yield Change(UNTESTED if now in (UNTESTED, ABSENT) else CHANGED, "state", was, now)


def _finding_changes(old: _Side, new: _Side, address_changes: Collection[str]) -> Iterator[Change]:
    for key in {**new.faults, **old.faults}:
        earlier, later = old.faults.get(key), new.faults.get(key)
        was, now = (finding.severity if finding else ABSENT for finding in (earlier, later))
        finding = later or earlier
        if was == now or finding is None:
            continue
        if was == ABSENT or now == ERROR:
            tested = any(repeated(finding, new.name, new.coverage, old.coverage))
            kind = BROKE if tested and _was_free_of(finding, old, new) else CHANGED
        elif earlier and not all(repeated(earlier, old.name, old.coverage, new.coverage)):
            kind = CHANGED if later or _is_noted(earlier, new) else UNTESTED
        else:
            kind = HEALED if earlier and _was_free_of(earlier, new, old) else CHANGED
        if _depends_on_ports(finding, old, new):
            kind = kind if kind in address_changes else CHANGED
        yield Change(kind, "finding", was, now, finding.subject, None, finding)


def _is_noted(finding: Finding, side: _Side) -> bool:
    """A block that was not asked about is still there, though as mere information."""
    return (finding.cause.code, finding.subject) in side.noted


def _was_free_of(finding: Finding, side: _Side, other: _Side) -> bool:
    """Whether `side` would have shown a fault that only `other` shows. A worse fault can hide a lesser."""
    if not side.answered or (side.node.state == UNTESTED and other.answered):
        return False
    own_errors = [
        key for key, fault in side.faults.items() if fault.severity == ERROR and key not in other.faults
    ]
    return finding.severity == ERROR or not own_errors


def _depends_on_ports(finding: Finding, old: _Side, new: _Side) -> bool:
    """Whether another choice of ports could alone have brought this finding, or taken it away."""
    if finding.cause == NET_PORT_RANGE:
        return True
    filtered = any(_is_filtered(ports) for side in (old, new) for ports in side.ports.values())
    return filtered and finding.cause in (NET_NO_WORKING_ADDRESS, DNS_MISMATCH)


def _is_filtered(ports: dict[int, str]) -> bool:
    return OK in ports.values() and set(ports.values()) != {OK}


def _address_changes(old: _Side, new: _Side) -> Iterator[Change]:
    for host in (host for host in new.ports if host in old.ports):
        earlier, later = old.ports[host], new.ports[host]
        was, now = main_outcome(list(earlier.values())), main_outcome(list(later.values()))
        shared = [port for port in later if port in earlier]
        if _is_filtered(earlier) or _is_filtered(later):  # only the same port is the same test
            flipped = [port for port in shared if (earlier[port] == OK) != (later[port] == OK)]
            for port in flipped:
                kind = _kind(earlier[port], later[port])
                yield Change(kind, "address", earlier[port], later[port], host, port)
            if was != now and not flipped:
                yield Change(CHANGED, "address", was, now, host)
        elif was != now:
            yield Change(_kind(was, now), "address", was, now, host)


def _kind(was: str, now: str) -> str:
    return BROKE if was == OK else HEALED if now == OK else CHANGED


def _run_changes(before: Report, after: Report) -> Iterator[Change]:
    """Of the findings that are about no node."""
    old, new = ({f.cause: f for f in r.findings if _is_fault(f) and not f.nodes} for r in (before, after))
    for cause, finding in {**old, **new}.items():
        if cause not in old:
            kind = UNTESTED if finding.untested else BROKE
            yield Change(kind, "finding", ABSENT, finding.severity, finding.subject, None, finding)
        elif cause not in new:
            kind = CHANGED if finding.untested else HEALED
            yield Change(kind, "finding", finding.severity, ABSENT, finding.subject, None, finding)


def _notes(before: Run, after: Run) -> Iterator[str]:
    if before.created > after.created:
        yield "The first run is the newer of the two, so before and after may be swapped."
    if odd := sorted(set(before.plan.probes) ^ set(after.plan.probes)):
        yield f"These probes were not compared, as only one run had them: {listing(odd)}."
    if {each.host for each in before.plan.addresses} != {each.host for each in after.plan.addresses}:
        yield "The runs advertised different addresses. Only those in both are compared."
    if set(before.plan.ports) != set(after.plan.ports):
        yield "The runs used different ports. Give both the same --port to compare port by port."
