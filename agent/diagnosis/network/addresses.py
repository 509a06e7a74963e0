"""Findings about the advertised addresses: none works, or some do not."""

from typing import Dict, Iterator, List, Optional, Sequence, Set, Tuple

from agent.diagnosis.network.outcome import COLLECTOR_BUSY, Outcome
from agent.diagnosis.network.ports import ports_text, wanted_ports
from agent.diagnosis.network.reach import COLLECTOR_DOWN, Reach, best_reach, reaches_of
from agent.diagnosis.observed import Observed
from agent.findings.causes import BY_CODE
from agent.findings.causes import addresses as causes
from agent.findings.causes.own import PROBE_FAILED, RUN_COLLECTOR_DOWN
from agent.findings.causes.paths import DNS_SLOW, NET_IPV6_BROKEN
from agent.findings.finding import CERTAINTIES, ERROR, INFO, POSSIBLE, WARNING, Finding, evidence
from agent.findings.report import OK, UNTESTED

_SUMMARIES = {
    causes.NET_DROPPED.code: "packets to {} are dropped",
    causes.NET_PROHIBITED.code: "a firewall rejects {}",
    causes.NET_REFUSED.code: "{} refuses the connection",
    causes.NET_NO_ROUTE.code: "no route to {}",
    causes.NET_HOST_DOWN.code: "no host answers for {}",
    causes.NET_OWN_ADDRESS.code: "{} leads to the node itself",
    causes.NET_WRONG_PEER.code: "something else answers at {}",
    causes.DNS_UNRESOLVED.code: "cannot resolve {}",
    causes.DNS_LOOPBACK.code: "{} resolves to a loopback address",
    DNS_SLOW.code: "the look-up of {} does not finish",
}
DIAL_FAILURES = frozenset(_SUMMARIES)
_FIREWALLED = (causes.NET_DROPPED.code, causes.NET_PROHIBITED.code, causes.NET_REFUSED.code)


def rule(observed: Observed) -> Iterator[Finding]:
    reaches = observed.derived(reaches_of)
    best = observed.derived(best_reach)
    if best is not None:
        yield from _some_fail(reaches, best)
    elif any(reach.outcome.code == UNTESTED for reach in reaches):
        yield _untested([reach for reach in reaches if reach.outcome.code == UNTESTED])
    elif reaches:
        yield _none_works(observed, reaches)


def failure(subject: str, label: str, outcome: Outcome, severity: str, fix: str = "") -> Finding:
    """The finding for a dial that had this outcome."""
    summary = _SUMMARIES[outcome.code].format(label)
    return Finding(
        BY_CODE[outcome.code], severity, summary, subject, outcome.certainty, evidence(outcome.detail), fix
    )


def _failure_of(reach: Reach, severity: str, fix: str = "") -> Finding:
    return failure(reach.address.host, reach.label, reach.outcome, severity, fix)


def _untested(reaches: Sequence[Reach]) -> Finding:
    reasons = sorted({reach.outcome.detail for reach in reaches})
    if COLLECTOR_DOWN in reasons or COLLECTOR_BUSY in reasons:
        cause, fix = RUN_COLLECTOR_DOWN, ""
    else:
        cause, fix = PROBE_FAILED, "Run it again with another --python, or a longer --dial-timeout."
    summary = "failed dials prove nothing, so the addresses are untested"
    return Finding(cause, WARNING, summary, "addresses", evidence=evidence(*reasons), fix=fix, untested=True)


def _none_works(observed: Observed, reaches: Sequence[Reach]) -> Finding:
    plan = observed.plan
    listed = {reach.path.ip for reach in reaches if reach.path and not reach.lookup}
    # A name that merely leads to a listed address adds nothing.
    distinct = [r for r in reaches if not (r.lookup and r.path and r.path.ip in listed)]
    ports = ports_text(plan.ports)
    blocked = [reach.label for reach in distinct if reach.outcome.code in _FIREWALLED]
    if blocked and plan.ports_named:
        fix = f"Ask the site to allow TCP from these nodes to {blocked[0]}, {wanted_ports(plan)}."
    elif blocked:
        fix = (
            f"Ask the site to allow TCP from these nodes to {blocked[0]}, on a range of ports for your "
            "workers. If some ports are open already, test them with --port or --port-range."
        )
    else:
        fix = "Ask the site at which address these nodes can reach this host, and test it with --address."
    where = "any address"
    if all(reach.address.named for reach in reaches):
        where = "any address that you named"
        fix = f"Leave out --address, to see whether another works. If none does: {fix}"
    weakest = max((reach.outcome.certainty for reach in distinct), key=CERTAINTIES.index)
    return Finding(
        causes.NET_NO_WORKING_ADDRESS,
        ERROR,
        f"cannot reach the login node at {where}",
        evidence=evidence(f"tried TCP {ports}"),
        fix=fix + (" They can also tell a firewall from a missing route." if weakest == POSSIBLE else ""),
        children=tuple(_failure_of(reach, ERROR) for reach in distinct),
    )


def _some_fail(reaches: Sequence[Reach], best: Reach) -> Iterator[Finding]:
    fix = f"Give workers {best.label} instead."
    addresses = {reach.path.ip: reach for reach in reaches if reach.path and not reach.lookup}
    shown: Set[str] = set()
    # The short and the full name usually share one fault, which is then one finding.
    names: Dict[Tuple[str, str, bool], List[Reach]] = {}
    for reach in reaches:
        if reach.lookup and reach.outcome.code != UNTESTED:
            first = reach.paths[0].ip if reach.paths else ""
            names.setdefault((reach.outcome.code, first, reach.address.named), []).append(reach)
    for alike in names.values():
        finding = _name_fault(alike, addresses, fix)
        if finding:
            shown.update(child.subject for child in finding.children)
            yield finding
    for reach in reaches:
        if reach.outcome.code == UNTESTED:
            if reach.address.named:
                yield _untested([reach])
        elif (
            not reach.lookup and not reach.works and (reach.address.named or reach.address.host not in shown)
        ):
            yield _failure_of(reach, ERROR if reach.address.named else INFO, fix)


def _name_fault(alike: Sequence[Reach], addresses: Dict[str, Reach], fix: str) -> Optional[Finding]:
    reach = alike[0]
    name = reach.address.host
    label = " or ".join(each.address.host for each in alike)
    severity = ERROR if reach.address.named and not reach.works else WARNING
    if not reach.paths or reach.outcome.code == causes.DNS_LOOPBACK.code:
        return failure(name, label, reach.outcome, severity, fix)
    return misleading_name(reach, label, severity, fix, addresses)


def misleading_name(
    reach: Reach, label: str, severity: str, fix: str, addresses: Dict[str, Reach]
) -> Optional[Finding]:
    # Many programs try only the first address of a name, or wait minutes for it.
    first = reach.paths[0] if reach.works else reach.path
    if first is None or first.outcome.code in (OK, UNTESTED):
        return None
    where = addresses[first.ip].label if first.ip in addresses else first.ip
    cause, summary = causes.DNS_MISMATCH, f"the name {label} leads to {where}, which fails"
    if reach.works and reach.path and ":" in first.ip and ":" not in reach.path.ip:
        cause, summary = NET_IPV6_BROKEN, f"the name {label} leads first to IPv6, which fails; IPv4 works"
    detail = failure(first.ip, where, first.outcome, INFO, fix)
    return Finding(cause, severity, summary, reach.address.host, fix=fix, children=(detail,))
