"""What the nodes make of one another's names. A job finds its first node by name, as in MASTER_ADDR."""

from collections.abc import Iterator

from agent.diagnosis.network.names import PEER_NAMES
from agent.findings.causes.addresses import DNS_LOOPBACK, DNS_UNRESOLVED
from agent.findings.finding import INFO, Finding, evidence
from coordinator.diagnosis.survey import Survey
from probes.network import peers
from probes.network.local import is_loopback
from probes.network.records import TIMEOUT

_FIX = "Harmless for workers that only dial out. Give a parallel job its first node's address, not its name."


def rule(survey: Survey) -> Iterator[Finding]:
    for node, observed in survey.answered().items():
        seen = observed.get(peers.Observation)
        for lookup in (partner.name for partner in seen.partners) if seen else ():
            if lookup is None or lookup.error == TIMEOUT or lookup.name == observed.result.hostname:
                continue
            if not lookup.addresses:
                cause, summary, words = DNS_UNRESOLVED, "cannot resolve other nodes' names", lookup.error
            elif is_loopback(words := lookup.addresses[0]):
                cause, summary = DNS_LOOPBACK, "other nodes' names resolve to a loopback address"
            else:
                continue
            details = evidence(f"{lookup.name}: {words}")
            yield Finding(cause, INFO, summary, PEER_NAMES, evidence=details, fix=_FIX, nodes=(node,))
