"""Everything that went wrong between nodes, for each network and kind of port."""

from collections.abc import Callable, Sequence, Set
from typing import NamedTuple

from agent.diagnosis.network.reach import reaches_of
from agent.findings.report import OK
from coordinator.diagnosis.network.blame import Blame, explain
from coordinator.diagnosis.network.inbound import shut_nodes
from coordinator.diagnosis.network.links import Link, Networks
from coordinator.diagnosis.network.open_span import covers
from coordinator.diagnosis.network.quality import Quality, quality_of
from coordinator.diagnosis.survey import Survey


class Faults(NamedTuple):
    network: str
    in_range: bool
    links: Sequence[Link]
    tested: Set[str]
    blocked: Blame
    stalled: Blame  # full-sized packets vanish
    quality: Quality  # of the network, whatever the port
    left_out: Set[str]  # without these, the rest passed everything; all, if no two nodes did


def is_blocked(link: Link) -> bool:
    return link.outcome.code != OK


def is_stalled(link: Link) -> bool:
    return link.stall is not None


def faults_of(survey: Survey) -> list[Faults]:
    found = []
    for network, links in sorted(survey.derived(Networks).links.items()):
        quality = quality_of(links)
        for in_range in (False, True):
            if own := [link for link in links if link.in_range == in_range and not link.span_end]:
                found.append(_faults(survey, network, own, quality))
    return found


def within_span(survey: Survey, faults: Faults) -> Faults | None:
    """As they would be on the part of the range that was found to pass; None if none was."""
    if not (faults.in_range and faults.blocked.left_out):
        return None
    every = survey.derived(Networks).links[faults.network]
    again = [link for link in every if link.span_end and covers(survey, link.port, link.span_end)]
    reached = {link.called for link in again}
    kept = [link for link in faults.links if not (link.called in reached and is_blocked(link))]
    return _faults(survey, faults.network, [*kept, *again], faults.quality) if again else None


def _faults(survey: Survey, network: str, links: Sequence[Link], quality: Quality) -> Faults:
    lossy = quality.lossy.left_out
    blocked = stalled = Blame()
    if any(map(is_blocked, links)):
        blocked = _blame(links, is_blocked, shut_nodes(survey, network, links[0].in_range), lossy)
    if any(map(is_stalled, links)):
        opened = [link for link in links if not is_blocked(link)]
        stalled = _blame(opened, is_stalled, _stalling_to_login(survey, network), lossy)
    tested = {link.caller for link in links} | {link.called for link in links}
    left_out = {*blocked.left_out, *stalled.left_out, *quality.left_out} & tested
    if all(link.caller in left_out or link.called in left_out for link in links):
        left_out = tested
    return Faults(network, links[0].in_range, links, tested, blocked, stalled, quality, left_out)


def _stalling_to_login(survey: Survey, network: str) -> set[str]:
    networks = survey.derived(Networks)
    return {
        name
        for name, observed in survey.answered().items()
        for reach in observed.derived(reaches_of)
        if reach.path and reach.stalls and networks.name_at(name, reach.path.dial.source) == network
    }


def _blame(links: Sequence[Link], fails: Callable[[Link], bool], shut: Set[str], excused: Set[str]) -> Blame:
    failed = {(link.caller, link.called) for link in links if fails(link)}
    return explain({(link.caller, link.called) for link in links}, failed, shut, excused)
