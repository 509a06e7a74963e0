"""What broke, healed or changed between two runs."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from agent.findings.causes.addresses import DNS_MISMATCH, NET_NO_WORKING_ADDRESS
from agent.findings.causes.jobs import SCHED_NODE_OFFLINE
from agent.findings.causes.paths import NET_PORT_RANGE
from agent.findings.finding import ERROR, WARNING, Finding
from agent.findings.report import FAILED, OK, UNTESTED, Report
from coordinator.diagnosis.reporting import report_of
from coordinator.diagnosis.survey import Survey
from coordinator.diff.coverage import Coverage, repeated
from coordinator.diff.sides import Key, Side, is_fault, sides_of
from coordinator.render.wording import main_outcome
from coordinator.runs.contents import Contents
from coordinator.runs.records import Run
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


class _Trend(NamedTuple):
    """What the runs as wholes say of a node that the earlier one did not test."""

    newly_failed: bool
    sampled: bool  # so the later run's nodes were not the user's choice
    witness: Side | None  # a node that the earlier run did test
    obstacles: set[str]  # the codes of those that the earlier run met anywhere


def compare(before: Contents, after: Contents) -> Comparison:
    probes = set(before.run.plan.probes) & set(after.run.plan.probes)
    # A change of workload alone would change severities.
    workload = after.run.workload if after.run.workload == before.run.workload else ""
    surveys = [Survey(_only(contents, probes, workload)) for contents in (before, after)]
    reports = [report_of(survey) for survey in surveys]
    coverages = [Coverage(survey) for survey in surveys]
    hosts = coverages[0].hosts ^ coverages[1].hosts
    old, new = (
        sides_of(report, coverage, hosts) for report, coverage in zip(reports, coverages, strict=True)
    )
    folded: dict[object, tuple[Change, list[str]]] = {}
    trend = _Trend(
        newly_failed=reports[0].verdict in (OK, WARNING) and reports[1].verdict == FAILED,
        sampled=after.run.sampled,
        witness=next((side for side in old.values() if side.answered), None),
        obstacles={code for side in old.values() for code, _ in side.obstacles},
    )
    for name in {**new, **old}:
        for change in _node_changes(old.get(name), new.get(name), trend):
            # Keyed by identity: a finding holds all its nodes, so hashing it would be slow.
            key = (change._replace(finding=None), id(change.finding))
            folded.setdefault(key, (change, []))[1].append(name)
    changes = [change._replace(nodes=tuple(names)) for change, names in folded.values()]
    changes += _run_changes(*reports)
    changes.sort(key=lambda change: (KINDS.index(change.kind), change.what != "finding", -len(change.nodes)))
    return Comparison(reports[0], reports[1], changes, list(_notes(before.run, after.run)))


def _only(contents: Contents, probes: Collection[str], workload: str) -> Contents:
    """As if the run had had only these probes, and this workload."""
    plan = contents.run.plan
    dropped = set(plan.probes).difference(probes)
    for arrival in contents.arrivals if dropped else ():
        kept = {name: seen for name, seen in arrival.result.observations.items() if name not in dropped}
        arrival.result = arrival.result._replace(observations=kept)
    plan = plan._replace(probes=[name for name in plan.probes if name in probes])
    return contents._replace(run=contents.run._replace(plan=plan, workload=workload))


def _node_changes(old: Side | None, new: Side | None, trend: _Trend) -> Iterator[Change]:
    was, now = (side.node.state if side else ABSENT for side in (old, new))
    changes = list(_obstacle_changes(old, new, trend)) if new else []
    if old and new and all(side.answered or side.node.state == FAILED for side in (old, new)):
        addresses = list(_address_changes(old, new))
        yield from _finding_changes(old, new, {change.kind for change in addresses})
        yield from addresses
        was, now = (was, now) if UNTESTED in (was, now) else ("", "")
    elif new and now == FAILED and (old or trend.sampled):
        changes += _first_failures(new, trend)
    yield from changes
    if was != now and not any(change.kind in (BROKE, HEALED) for change in changes):
        yield Change(UNTESTED if now in (UNTESTED, ABSENT) else CHANGED, "state", was, now)


def _obstacle_changes(old: Side | None, new: Side, trend: _Trend) -> Iterator[Change]:
    """A node that can no longer be tested is as lost to a job as one that fails."""
    earlier = old.obstacles if old else {}
    for key, finding in new.obstacles.items():
        if key in earlier:
            continue
        # A refusal is of the job, so it matters little which nodes each run asked for.
        is_refusal = finding.severity == ERROR and key[0] not in trend.obstacles and bool(trend.witness)
        if old is None or old.node.state == FAILED or (earlier and not old.answered):
            broke = is_refusal and (old is not None or trend.sampled or trend.newly_failed)
        else:  # the scheduler gives its verdict on a busy node too
            broke = old.answered or finding.severity == ERROR or finding.cause == SCHED_NODE_OFFLINE
        if broke:
            yield Change(BROKE, "finding", ABSENT, finding.severity, finding.subject, None, finding)
    if new.answered and new.node.state != FAILED and not new.obstacles:
        for finding in earlier.values():
            yield Change(HEALED, "finding", finding.severity, ABSENT, finding.subject, None, finding)


def _first_failures(new: Side, trend: _Trend) -> Iterator[Change]:
    """Errors that fail a check which passed, on a node that was busy or not in the sample then."""
    if not (trend.newly_failed and (witness := trend.witness)):
        return
    for key, finding in new.faults.items():
        symptoms = [new.faults[each] for each in new.symptoms(key)] or [finding]
        tested = (repeated(each, witness.name, new.coverage, witness.coverage) for each in symptoms)
        if finding.severity == ERROR and any(map(any, tested)):
            yield Change(BROKE, "finding", ABSENT, ERROR, finding.subject, None, finding)


def _finding_changes(old: Side, new: Side, address_changes: Collection[str]) -> Iterator[Change]:
    for key in {**new.faults, **old.faults}:
        was, now = old.severity(key), new.severity(key)
        if was == now:
            continue
        side = new if now else old
        # A cause that only one run could see is no news in itself. Its symptoms say what happened.
        symptoms = side.symptoms(key) or [key]
        kinds = {_finding_kind(each, old, new, address_changes) for each in symptoms}
        finding = side.faults[key]
        kind = min(kinds, key=KINDS.index)
        yield Change(kind, "finding", was or ABSENT, now or ABSENT, finding.subject, None, finding)


def _finding_kind(key: Key, old: Side, new: Side, address_changes: Collection[str]) -> str:
    if old.severity(key) == new.severity(key):
        return CHANGED
    earlier, later = old.faults.get(key), new.faults.get(key)
    finding = later or old.faults[key]
    if earlier is None or new.severity(key) == ERROR:
        tested = any(repeated(finding, new.name, new.coverage, old.coverage))
        kind = BROKE if tested and _was_free_of(finding, old, new) else CHANGED
    elif not all(repeated(earlier, old.name, old.coverage, new.coverage)):
        kind = CHANGED if later or _is_noted(earlier, new) else UNTESTED
    else:
        kind = HEALED if _was_free_of(earlier, new, old) else CHANGED
    return CHANGED if _depends_on_ports(finding, old, new) and kind not in address_changes else kind


def _is_noted(finding: Finding, side: Side) -> bool:
    """A block that was not asked about is still there, though as mere information."""
    return (finding.cause.code, finding.subject) in side.noted


def _was_free_of(finding: Finding, side: Side, other: Side) -> bool:
    """Whether `side` would have shown a fault that only `other` shows. A worse fault can hide a lesser."""
    if not side.answered or (side.has_gaps and other.answered):
        return False
    own_errors = [
        key for key, fault in side.faults.items() if fault.severity == ERROR and key not in other.faults
    ]
    return finding.severity == ERROR or not own_errors


def _depends_on_ports(finding: Finding, old: Side, new: Side) -> bool:
    """Whether another choice of ports could alone have brought this finding, or taken it away."""
    if finding.cause == NET_PORT_RANGE:
        return True
    filtered = any(_is_filtered(ports) for side in (old, new) for ports in side.ports.values())
    return filtered and finding.cause in (NET_NO_WORKING_ADDRESS, DNS_MISMATCH)


def _is_filtered(ports: dict[int, str]) -> bool:
    return OK in ports.values() and set(ports.values()) != {OK}


def _address_changes(old: Side, new: Side) -> Iterator[Change]:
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
    old, new = ({f.cause: f for f in r.findings if is_fault(f) and not f.nodes} for r in (before, after))
    for cause, finding in {**old, **new}.items():
        if cause not in old:
            kind = UNTESTED if finding.untested and finding.severity != ERROR else BROKE
            yield Change(kind, "finding", ABSENT, finding.severity, finding.subject, None, finding)
        elif cause not in new:
            kind = CHANGED if finding.untested else HEALED
            yield Change(kind, "finding", finding.severity, ABSENT, finding.subject, None, finding)


def _notes(before: Run, after: Run) -> Iterator[str]:
    if before.created > after.created:
        yield "The first run is the newer of the two, so before and after may be swapped."
    if before.workload != after.workload:
        yield "The runs were for different workloads, so both were judged as if for none."
    if odd := sorted(set(before.plan.probes) ^ set(after.plan.probes)):
        yield f"These probes were not compared, as only one run had them: {listing(odd)}."
    if {each.host for each in before.plan.addresses} != {each.host for each in after.plan.addresses}:
        yield "The runs advertised different addresses. Only those in both are compared."
    if set(before.plan.ports) != set(after.plan.ports):
        yield "The runs used different ports. Give both the same --port to compare port by port."
