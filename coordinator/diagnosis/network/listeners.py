"""What the user's own services on the login node listen on, and whether that is why they refuse a node."""

from collections.abc import Iterator

from agent.diagnosis.network.reach import reaches_of
from agent.diagnosis.network.services import targets_of
from agent.diagnosis.observed import Observed
from agent.findings.causes.addresses import NET_BOUND_ELSEWHERE, NET_REFUSED
from agent.findings.finding import Finding, evidence
from coordinator.diagnosis.survey import Survey
from coordinator.runs.records import Login
from probes.network import targets
from probes.network.local import is_loopback
from probes.network.targets import Target
from probes.text import listing


def notes(survey: Survey) -> Iterator[str]:
    for target in survey.run.plan.settings_of(targets.Settings).targets:
        if target.on_login and target.bound is not None:
            yield f"{target.name} is on the login node, where {_listens(target)}."


def _listens(target: Target) -> str:
    if not target.bound:
        return f"nothing listened on port {target.port} when the run was planned"
    return f"port {target.port} is bound to {listing(target.bound)}"


def with_listener(observed: Observed, login: Login, symptom: Finding) -> Finding:
    """A refusal by the login node, told in the light of what listens there."""
    dialled = [each for each in observed.derived(targets_of) if each[0].name == symptom.subject]
    if symptom.cause is not NET_REFUSED or not dialled:
        return symptom
    target, reach = dialled[0]
    # A name may lead the node to another host than it leads the login node to.
    if target.bound is None or not reach.path or all(each.address != reach.path.ip for each in login.local):
        return symptom
    address = reach.path.ip
    if not target.bound:
        return symptom._replace(
            summary=f"nothing listens at {target.name}",
            evidence=(*symptom.evidence, *evidence(f"on the login node {_listens(target)}")),
            fix=f"Start your service on port {target.port}, or give --target the port that it uses.",
            request="",
        )
    every = "::" if ":" in address else "0.0.0.0"
    if {address, every, "::"} & set(target.bound):
        return symptom
    working = (other.address.host for other in observed.derived(reaches_of) if other.works)
    instead = next((host for host in working if host in target.bound and not is_loopback(host)), "")
    fix = f"Start your service with {address} or {every} as the address to listen on"
    fix += f", or give workers {target._replace(host=instead).name}." if instead else "."
    return Finding(
        NET_BOUND_ELSEWHERE,
        symptom.severity,
        f"the service at {target.name} listens only on {listing(target.bound)}",
        target.name,
        evidence=evidence(f"nodes dial {address}, and on the login node {_listens(target)}"),
        fix=fix,
        nodes=symptom.nodes,
        children=(symptom._replace(fix=fix, request=""),),
    )
