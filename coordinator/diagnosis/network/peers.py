"""What came of the dials between nodes."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from agent.diagnosis.causes.paths import NET_PEER_BLOCKED
from agent.diagnosis.finding import Finding, evidence
from agent.diagnosis.network.fate import Fate, fate_of
from agent.diagnosis.report import OK, UNTESTED
from coordinator.diagnosis.network.inbound import fates_by_node, severity_of_block
from coordinator.diagnosis.survey import Survey
from probes.network import peers
from probes.network.protocol import Door, node_dial_timeout
from probes.text import count

MOST_SHOWN = 6


class Link(NamedTuple):
    caller: str
    called: str
    door: Door
    fate: Fate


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
        for dial in observation.dials:
            door, fate = Door(dial.host, dial.port), fate_of(dial, timeout)
            if door in holders and fate.outcome != UNTESTED and (fate.outcome == OK or not observation.late):
                links.append(Link(name, holders[door], door, fate))
    return links


def rule(survey: Survey) -> Iterator[Finding]:
    links = survey.derived(links_of)
    failed = [link for link in links if link.fate.outcome != OK]
    if not failed:
        return
    passed, suspects = len(links) - len(failed), _suspects(survey, failed)
    shown = [
        f"{link.caller} to {link.called} ({link.door.address}): "
        + link.fate.detail.replace("nothing listens, or ", "")
        for link in failed[:MOST_SHOWN]
    ]
    yield Finding(
        NET_PEER_BLOCKED,
        severity_of_block(survey.run.plan.settings_of(peers.Settings).asked, passed > 0),
        "connections to or from other nodes fail" if passed else "nodes cannot connect to one another",
        evidence=evidence(*shown, f"{len(failed):,} of {count(len(links), 'dial')} between nodes failed"),
        nodes=tuple(name for name in survey.nodes if name in suspects),
    )


def _suspects(survey: Survey, failed: list[Link]) -> set[str]:
    """Both ends of a failure, unless only one of them also fails with others, or with the login node."""
    partners = defaultdict(set)
    shut = set()
    for link in failed:
        inbound = survey.derived(fates_by_node).get(link.called)
        if inbound and inbound.outcome not in (OK, UNTESTED):
            shut.add(link.called)
        else:
            partners[link.caller].add(link.called)
            partners[link.called].add(link.caller)
    return shut | {
        name
        for name, others in partners.items()
        if len(others) > 1 or all(len(partners[other]) == 1 for other in others)
    }
