"""Findings about the node's resolver."""

from typing import Iterator

from agent.diagnosis.network.reach import reaches_of
from agent.diagnosis.observed import Observed
from agent.findings.causes.addresses import DNS_LOOPBACK
from agent.findings.causes.paths import DNS_SLOW
from agent.findings.finding import INFO, WARNING, Finding, evidence
from probes.network import addresses, targets
from probes.network.local import is_loopback

SLOW_LOOKUP = 1.5  # a resolver that is given up on costs 5 s by default, and seldom under 2


def slow_lookups(observed: Observed) -> Iterator[Finding]:
    observations = (observed.get(addresses.Observation), observed.get(targets.Observation))
    slow = [
        f"{lookup.name} took {lookup.seconds:.0f} s"
        for observation in observations
        for lookup in (observation.lookups if observation else ())
        if lookup.addresses and lookup.seconds >= SLOW_LOOKUP
    ]
    if slow:
        yield Finding(DNS_SLOW, WARNING, "name look-ups take seconds", evidence=evidence(*slow))


def own_name(observed: Observed) -> Iterator[Finding]:
    observation = observed.get(addresses.Observation)
    found = observation.own_name.addresses if observation and observation.own_name else ()
    if not found or not all(map(is_loopback, found)):
        return
    if all(reach.path and is_loopback(reach.path.ip) for reach in observed.derived(reaches_of)):
        return  # a run on loopback alone has no peers to mislead
    yield Finding(
        DNS_LOOPBACK,
        INFO,
        "the node's own name resolves to a loopback address there",
        "own name",
        evidence=evidence(f"it resolves to {found[0]}"),
        fix="Harmless for workers that only dial out. For MPI, Gloo or Ray, name the interface to use.",
    )
