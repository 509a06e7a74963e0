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
from agent.findings.finding import ERROR, INFO, POSSIBLE, WARNING, Finding, evidence, walk
from agent.findings.report import OK, UNTESTED
from probes.plan import Plan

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
_NEVER_USABLE = (causes.NET_OWN_ADDRESS.code, causes.DNS_UNRESOLVED.code, causes.DNS_LOOPBACK.code)


def rule(observed: Observed) -> Iterator[Finding]:
    reaches = observed.derived(reaches_of)
    best = observed.derived(best_reach)
    if best is not None:
        yield from _some_fail(observed.plan, reaches, best)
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
    failed = [r for r in reaches if not r.works and not (r.lookup and r.path and r.path.ip in listed)]
    link_local = [reach.label for reach in reaches if reach.works]
    request = _request(plan, failed)
    fix = f"Ask the site to {request}."
    if not any(reach.outcome.code in _FIREWALLED for reach in failed):
        fix += " Test their answer with --address."
    elif not plan.ports_named:
        fix += " If some ports are open already, find them with --port-range."
    where = "any address that workers can be given" if link_local else "any address"
    if all(reach.address.named for reach in reaches):
        where = "any address that you named"
        fix = f"Leave out --address, to see whether another works. If none does: {fix}"
    if any(reach.outcome.certainty == POSSIBLE for reach in failed):
        fix += " They can also tell a firewall from a missing route."
    finding = Finding(
        causes.NET_NO_WORKING_ADDRESS,
        ERROR,
        f"cannot reach the login node at {where}",
        evidence=evidence(
            f"tried TCP {ports_text(plan.ports)}",
            *(f"{label} answers, but a link-local address cannot be pasted" for label in link_local[:1]),
        ),
        fix=fix,
        children=tuple(_failure_of(reach, ERROR) for reach in failed),
        request=request,
    )
    codes = {reach.outcome.code for reach in failed}
    if codes.difference(_NEVER_USABLE) != {causes.NET_NO_ROUTE.code}:
        return finding
    unrouted = next(reach for reach in failed if reach.outcome.code == causes.NET_NO_ROUTE.code)
    summary = "has no route to the login node"
    return _failure_of(unrouted, ERROR, fix)._replace(summary=summary, request=request, children=(finding,))


def _some_fail(plan: Plan, reaches: Sequence[Reach], best: Reach) -> Iterator[Finding]:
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
            shown.update(each.subject for each in walk([finding]))
            yield _with_request(plan, finding, addresses)
    for reach in reaches:
        if reach.outcome.code == UNTESTED:
            if reach.address.named:
                yield _untested([reach])
        elif (
            not reach.lookup and not reach.works and (reach.address.named or reach.address.host not in shown)
        ):
            yield _with_request(
                plan, _failure_of(reach, ERROR if reach.address.named else INFO, fix), addresses
            )


def _name_fault(alike: Sequence[Reach], addresses: Dict[str, Reach], fix: str) -> Optional[Finding]:
    reach = alike[0]
    name = reach.address.host
    label = " or ".join(each.address.host for each in alike)
    severity = ERROR if reach.address.named and not reach.works else WARNING
    if not reach.paths or reach.outcome.code == causes.DNS_LOOPBACK.code:
        return failure(name, label, reach.outcome, severity, fix)
    finding = misleading_name(reach, label, severity, fix, addresses)
    if finding is None or finding.cause is not causes.DNS_MISMATCH:
        return finding
    (dial,) = finding.children
    if dial.subject not in addresses or dial.cause is causes.NET_OWN_ADDRESS:
        return finding
    # The name is right, as it leads to the login node: what blocks the way there is the cause.
    return dial._replace(severity=severity, children=(finding._replace(children=()),))


def _with_request(plan: Plan, finding: Finding, addresses: Dict[str, Reach]) -> Finding:
    if finding.subject not in addresses:
        return finding
    return finding._replace(request=_request(plan, [addresses[finding.subject]]))


def _request(plan: Plan, failed: Sequence[Reach]) -> str:
    """A firewall is the easiest to open."""
    for reach in failed:
        if reach.outcome.code in _FIREWALLED:
            return f"allow TCP from these nodes to {reach.label}, {wanted_ports(plan)}"
    for reach in failed:
        if reach.outcome.code == causes.NET_NO_ROUTE.code:
            return f"give these nodes a route to {reach.label}"
    return "say at which address these nodes can reach the login node"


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
