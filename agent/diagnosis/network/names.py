"""Findings about the node's resolver."""

from typing import Iterator

from agent.diagnosis.network.reach import reaches_of
from agent.diagnosis.observed import Observed
from agent.findings.causes.addresses import DNS_LOOPBACK, DNS_MISMATCH, DNS_UNRESOLVED
from agent.findings.causes.paths import DNS_SLOW
from agent.findings.finding import INFO, WARNING, Finding, evidence
from probes.network import addresses, targets
from probes.network.local import is_loopback
from probes.network.records import TIMEOUT

# The subjects of findings about these.
OWN_NAME = "own name"
PEER_NAMES = "names of other nodes"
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
    """Programs that connect to one another announce the address that their host's name has."""
    observation = observed.get(addresses.Observation)
    lookup = observation.own_name if observation else None
    if observation is None or lookup is None or lookup.error == TIMEOUT:
        return
    if all(reach.path and is_loopback(reach.path.ip) for reach in observed.derived(reaches_of)):
        return  # a run on loopback alone has no peers to mislead
    held = {each.address for each in observation.local}
    found = [address for address in lookup.addresses if is_loopback(address) or address in held or not held]
    if found and not is_loopback(found[0]):
        return
    if found:
        cause, summary = DNS_LOOPBACK, "the node's own name resolves to a loopback address there"
    elif lookup.addresses:
        cause, summary = DNS_MISMATCH, "the node's own name resolves to an address that it does not have"
    else:
        cause, summary = DNS_UNRESOLVED, "the node cannot resolve its own name"
    yield Finding(
        cause,
        INFO,
        summary,
        OWN_NAME,
        evidence=evidence(*(f"it resolves to {address}" for address in (found or lookup.addresses)[:1])),
        fix="Harmless for workers that only dial out. For torch or MPI, name the interface to use.",
    )
