"""Findings about the services that nodes must reach: the user's own, and an HTCondor pool's."""

from typing import Iterator, List, Tuple

from agent.diagnosis.network.addresses import failure, misleading_name
from agent.diagnosis.network.outcome import Outcome, dial_outcomes
from agent.diagnosis.network.reach import Reach, chosen_reach, paths_of, reach_of
from agent.diagnosis.observed import Observed
from agent.findings.causes import addresses as causes
from agent.findings.causes.own import PROBE_FAILED
from agent.findings.finding import ERROR, LIKELY, WARNING, Finding, evidence
from agent.findings.report import UNTESTED
from probes.network import targets
from probes.network.local import is_loopback
from probes.network.targets import Target
from probes.plan import Address

_FIREWALLED = (causes.NET_DROPPED.code, causes.NET_PROHIBITED.code)
_FIXES = {
    causes.NET_NO_ROUTE.code: "Give the service an address that the nodes have a route to, in place of {}.",
    causes.NET_HOST_DOWN.code: "Check that the host of {} is up, and that this is its address.",
    causes.NET_OWN_ADDRESS.code: "Name the service's host by an address of its own, in place of {}.",
}


def targets_of(observed: Observed) -> List[Tuple[Target, Reach]]:
    observation = observed.get(targets.Observation)
    if observation is None:
        return []
    dialled = list(zip(observation.dials, dial_outcomes(observation.dials, observed.plan.dial_timeout)))
    lookups = {lookup.name: lookup for lookup in observation.lookups}
    found = []
    for target in observed.plan.settings_of(targets.Settings).targets:
        own = [(dial, outcome) for dial, outcome in dialled if dial.port == target.port]
        paths = paths_of([dial for dial, _ in own], [outcome for _, outcome in own])
        reach = reach_of(Address(target.host), paths, lookups)
        if reach.works and _leads_astray(observed, reach):
            detail = "on the node the name leads to loopback, so what answered is the node itself"
            reach = reach._replace(
                outcome=Outcome(causes.DNS_LOOPBACK.code, detail, reach.outcome.seconds, LIKELY)
            )
        found.append((target, reach))
    return found


def rule(observed: Observed) -> Iterator[Finding]:
    for target, reach in observed.derived(targets_of):
        label = f"the pool's {target.role} at {target.name}" if target.role else target.name
        outcome = reach.outcome
        if outcome.code == UNTESTED:
            if not target.role:
                summary, fix = f"{label} is untested", "Run it again with a longer --dial-timeout."
                reason = evidence(outcome.detail)
                yield Finding(
                    PROBE_FAILED, WARNING, summary, target.name, evidence=reason, fix=fix, untested=True
                )
        elif not reach.works:
            fix = _FIXES.get(outcome.code, "").format(target.name)
            request = f"allow TCP from these nodes to {target.name}" * (outcome.code in _FIREWALLED)
            finding = failure(target.name, label, outcome, WARNING if target.role else ERROR, fix)
            yield _with_other_address(observed, target, finding._replace(request=request))
        elif reach.lookup and reach.path and not target.role:
            fix = f"Give workers {reach.path.ip} instead of the name."
            misleading = misleading_name(reach, target.host, WARNING, fix, {})
            # Names such as `localhost` list ::1 first, and a refusal costs a program nothing.
            if misleading and not reach.paths[0].dial.own:
                yield misleading._replace(subject=target.name)


def _with_other_address(observed: Observed, target: Target, finding: Finding) -> Finding:
    """A service on the login node may be reachable where the collector was."""
    other = chosen_reach(observed) if target.on_login and finding.cause is not causes.NET_REFUSED else None
    ips = {path.ip for each, reach in observed.derived(targets_of) if each is target for path in reach.paths}
    if other is None or other.path is None or other.path.ip in ips:
        return finding
    service = Target(other.address.host, target.port).name
    fix = f"The node reaches this host at {other.label}: try `--target {service}`. Or: {finding.advice}"
    return finding._replace(fix=fix)


def _leads_astray(observed: Observed, reach: Reach) -> bool:
    """Another host's name leads to loopback, where the node happens to have the same port open."""
    own_names = ("localhost", observed.result.hostname, observed.result.node)
    is_own = reach.address.host.lower().partition(".")[0] in (n.lower().partition(".")[0] for n in own_names)
    return bool(reach.lookup and reach.path and is_loopback(reach.path.ip) and not is_own)
