"""What the network probes covered, and what they had to leave."""

from collections.abc import Iterator

from agent.diagnosis.network.outcome import COLLECTOR_BUSY
from agent.diagnosis.network.reach import best_reach
from agent.findings.causes.own import PROBE_FAILED
from agent.findings.finding import WARNING, Finding, evidence
from agent.findings.report import UNTESTED
from coordinator.diagnosis.network.inbound import outcomes_by_node
from coordinator.diagnosis.network.links import links_of
from coordinator.diagnosis.survey import Survey
from probes.network import inbound, mtu, peers, ports, session
from probes.network.endpoints import NO_ENDPOINT
from probes.text import listing

_NOT_APPLICABLE = (session.SAME_HOST, session.IN_PILOT)


def sampled_ports(survey: Survey) -> Iterator[str]:
    asked = survey.run.plan.settings_of(ports.Settings)
    sample = sorted(port for port in survey.run.plan.ports if asked.low <= port <= asked.high)
    size = asked.high - asked.low + 1
    if len(sample) == size:
        yield f"Every port of {asked.low}-{asked.high} was tried."
    elif sample:
        yield f"Sampled {len(sample)} of the {size:,} ports of {asked.low}-{asked.high}: {listing(sample)}."


def gaps_of(survey: Survey) -> dict[str, dict[str, str]]:
    """By probe and node: why it proves nothing, where its own `skipped` cannot know."""
    paired = {name for link in survey.derived(links_of) for name in (link.caller, link.called)}
    dial_backs = survey.derived(outcomes_by_node).items()
    gaps = {
        "inbound": {name: each.detail for name, each in dial_backs if each.code == UNTESTED},
        "peers": {},
        "mtu": {},
        "ports": {},
    }
    for name, observed in survey.answered().items():
        if name not in paired and (group := observed.get(peers.Observation)):
            gaps["peers"][name] = group.skipped or "its peers left no usable result"
        for path in sizes.paths if (sizes := observed.get(mtu.Observation)) else ():
            if path.skipped or (path.vanishes and observed.overloaded):
                gaps["mtu"][name] = path.skipped or COLLECTOR_BUSY
        if "ports" in observed.result.observations and not observed.derived(best_reach):
            gaps["ports"][name] = NO_ENDPOINT
    return gaps


def asked_in_vain(survey: Survey) -> Iterator[Finding]:
    if not survey.run.plan.settings_of(inbound.Settings).asked:
        return
    for name, surveyed in survey.nodes.items():
        outcome = survey.derived(outcomes_by_node).get(name)
        connected = surveyed.observed and surveyed.observed.derived(best_reach)
        settled = (*_NOT_APPLICABLE, session.BEHIND_CCB, session.BEHIND_NAT, session.LINK_LOCAL)
        if connected and outcome and outcome.code == UNTESTED and outcome.detail not in settled:
            yield Finding(
                PROBE_FAILED,
                WARNING,
                "whether the login node can connect to the node is untested",
                "inbound",
                evidence=evidence(outcome.detail),
                fix="Run it again on these nodes.",
                nodes=(name,),
                untested=True,
            )
