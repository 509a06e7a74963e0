"""What came of the dials between nodes."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from agent.diagnosis.network.outcome import Outcome, dial_outcome
from agent.diagnosis.network.reach import preference, reaches_of
from agent.diagnosis.observed import Observed
from agent.findings.causes.paths import NET_PEER_BLOCKED
from agent.findings.finding import Finding, evidence
from agent.findings.report import OK, UNTESTED
from coordinator.diagnosis.network.inbound import outcomes_by_node, severity_of_block
from coordinator.diagnosis.survey import Survey
from probes.network import addresses, peers
from probes.network.local import is_loopback, needs_scope
from probes.network.protocol import Door, node_dial_timeout
from probes.text import clip, count, listing

MOST_SHOWN = 6


class Link(NamedTuple):
    caller: str
    called: str
    door: Door
    outcome: Outcome
    source: str  # the caller's address


def links_of(survey: Survey) -> list[Link]:
    """The dials that prove something. A failure does only if the other end says that it was listening."""
    seen = {
        name: observation
        for name, observed in survey.answered().items()
        if (observation := observed.get(peers.Observation)) and observation.door
    }
    holders = {observation.door: name for name, observation in seen.items()}
    timeout = node_dial_timeout(survey.run.plan.dial_timeout)
    links = []
    for name, observation in seen.items():
        own = observation.door.address if observation.door else ""
        for dial in observation.dials:
            door, outcome = Door(dial.host, dial.port), dial_outcome(dial, timeout)
            if door in holders and outcome.code != UNTESTED and (outcome.code == OK or not observation.late):
                links.append(Link(name, holders[door], door, outcome, dial.source or own))
    return links


def rule(survey: Survey) -> Iterator[Finding]:
    links = survey.derived(links_of)
    failed = [link for link in links if link.outcome.code != OK]
    if not failed:
        return
    passed, blamed = len(links) - len(failed), suspects(survey, failed)
    shown = [
        f"{link.caller} to {link.called} ({link.door.address}): "
        + link.outcome.detail.replace("nothing listens, or ", "")
        for link in failed[:MOST_SHOWN]
    ]
    summary = "connections to or from other nodes fail" if passed else "nodes cannot connect to one another"
    networks = sorted({_interface(survey.answered()[link.caller], link.source) for link in failed} - {""})
    yield Finding(
        NET_PEER_BLOCKED,
        severity_of_block(survey.run.plan.settings_of(peers.Settings).asked, passed > 0),
        f"{summary} on {clip(listing(networks), 40)}" if networks else summary,
        evidence=evidence(*shown, f"{len(failed):,} of {count(len(links), 'dial')} between nodes failed"),
        fix=_another_network(survey, failed),
        nodes=tuple(name for name in survey.nodes if name in blamed),
    )


def _interface(observed: Observed, address: str) -> str:
    seen = observed.get(addresses.Observation)
    return next((each.interface for each in seen.local if each.address == address), "") if seen else ""


def _another_network(survey: Survey, failed: list[Link]) -> str:
    """Peers meet on one network only. The run that tests another, if all these nodes have one."""
    ends = {link.caller: link.source for link in failed} | {link.called: link.door.address for link in failed}
    first, *others = (_other_ways_home(survey.answered()[name], address) for name, address in ends.items())
    for host in first:
        if all(host in hosts for hosts in others):
            return (
                f"These nodes also reach {host}, on a network that was not tested between them. Test it, "
                f"and if it passes, use it for multi-node jobs: "
                f"`coordinator run --address {host} --probes peers`"
            )
    return ""


def _other_ways_home(observed: Observed, tried: str) -> list[str]:
    """The login node's addresses that work through another interface, best first."""
    interface = _interface(observed, tried)
    return [
        reach.address.host
        for reach in sorted(observed.derived(reaches_of), key=preference)
        if reach.works and reach.path and not reach.stalls
        if not (is_loopback(reach.path.ip) or needs_scope(reach.path.ip))
        if _interface(observed, reach.path.dial.source) not in ("", interface)
    ]


def suspects(survey: Survey, failed: list[Link]) -> set[str]:
    """Both ends of a failure, unless only one of them also fails with others, or with the login node."""
    partners = defaultdict(set)
    shut = set()
    for link in failed:
        inbound = survey.derived(outcomes_by_node).get(link.called)
        if inbound and inbound.code not in (OK, UNTESTED):
            shut.add(link.called)
        else:
            partners[link.caller].add(link.called)
            partners[link.called].add(link.caller)
    return shut | {
        name
        for name, others in partners.items()
        if len(others) > 1 or all(len(partners[other]) == 1 for other in others)
    }
