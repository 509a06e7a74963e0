"""What the network probes covered, and what they had to leave."""

from collections import defaultdict
from collections.abc import Iterator

from agent.diagnosis.network.outcome import COLLECTOR_BUSY
from agent.diagnosis.network.reach import best_reach
from agent.diagnosis.network.services import targets_of
from agent.findings.causes.own import PROBE_FAILED
from agent.findings.finding import WARNING, Finding, evidence
from agent.findings.report import UNTESTED
from coordinator import nodesets
from coordinator.diagnosis.network.inbound import outcomes_by_node
from coordinator.diagnosis.network.links import links_of
from coordinator.diagnosis.survey import Survey, SurveyedNode
from probes.network import hello, idle, inbound, mtu, peers, ports, session
from probes.text import clip, count, duration, listing

_NOT_APPLICABLE = (session.SAME_HOST, session.IN_PILOT)
MOST_NOTES = 4


def sampled_ports(survey: Survey) -> Iterator[str]:
    asked = survey.run.plan.settings_of(ports.Settings)
    sample = sorted(port for port in survey.run.plan.ports if asked.low <= port <= asked.high)
    size = asked.high - asked.low + 1
    if len(sample) == size:
        yield f"Every port of {asked.low}-{asked.high} was tried."
    elif sample:
        yield f"Sampled {len(sample)} of the {size:,} ports of {asked.low}-{asked.high}: {listing(sample)}."


def passed(survey: Survey) -> Iterator[str]:
    """What the user asked for and would otherwise hear nothing of."""
    reached = defaultdict(list)
    held = []
    for name, observed in survey.answered().items():
        for target, reach in observed.derived(targets_of):
            if reach.works and not target.role:
                reached[target.name].append(name)
        if (hold := observed.get(idle.Observation)) and not (hold.skipped or hold.error):
            held.append(name)
    for service, names in reached.items():
        yield f"{service} is open to {_who(names)}."
    if held:
        quiet = duration(survey.run.plan.settings_of(idle.Settings).seconds)
        yield f"A connection from {_who(held)} survived {quiet} of quiet."


def left_untested(survey: Survey) -> Iterator[str]:
    """Of nodes that connected. The others have a finding, which says more."""
    paired = {name for link in survey.derived(links_of) for name in (link.caller, link.called)}
    gaps: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for name, surveyed in survey.nodes.items():
        if surveyed.observed and surveyed.observed.derived(best_reach):
            for check, reason in _gaps(survey, surveyed, paired):
                if reason and reason not in _NOT_APPLICABLE:
                    gaps[reason].setdefault(check, []).append(name)
    notes = []
    for reason, checks in gaps.items():
        by_nodes = defaultdict(list)
        for check, names in checks.items():
            by_nodes[_who(names)].append(check)
        notes += [
            f"Untested on {who}: {listing(what)} ({clip(reason, 120)})." for who, what in by_nodes.items()
        ]
    yield from notes[:MOST_NOTES]
    if len(notes) > MOST_NOTES:
        yield f"Network checks went untested in {count(len(notes) - MOST_NOTES, 'more case')}."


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


def _gaps(survey: Survey, surveyed: SurveyedNode, paired: set[str]) -> Iterator[tuple[str, str]]:
    observed = surveyed.observed
    assert observed is not None
    if greeting := observed.get(hello.Observation):
        yield from ((check, greeting.skipped) for check in ("clock", "NAT"))
    if (outcome := survey.derived(outcomes_by_node).get(surveyed.name)) and outcome.code == UNTESTED:
        yield "dial-back", outcome.detail
    if (meeting := observed.get(peers.Observation)) and surveyed.name not in paired and len(survey.nodes) > 1:
        yield "node-to-node paths", meeting.skipped or "its peers left no usable result"
    if sizes := observed.get(mtu.Observation):
        reasons = (
            path.skipped or COLLECTOR_BUSY * bool(path.vanishes and observed.overloaded)
            for path in sizes.paths
        )
        yield "large packets", next(filter(None, reasons), "")


def _who(names: list[str]) -> str:
    return clip(nodesets.fold(names), 80)
