"""Findings from the tests between nodes. Each is about one network, and names only the nodes to blame."""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from typing import NamedTuple

from agent.findings.causes.between_nodes import NET_LOSS, NET_SLOW_LINK, NET_SPLIT
from agent.findings.causes.paths import NET_MTU_BLACKHOLE, NET_PEER_BLOCKED
from agent.findings.finding import ERROR, INFO, WARNING, Cause, Finding, evidence
from coordinator import nodesets
from coordinator.diagnosis.network.blame import Blame, cover
from coordinator.diagnosis.network.faults import Faults, faults_of, is_blocked, is_stalled
from coordinator.diagnosis.network.inbound import needed_ports, port_kind, span_words
from coordinator.diagnosis.network.links import Link, Networks
from coordinator.diagnosis.network.quality import loss_of
from coordinator.diagnosis.survey import Survey
from probes.network import peers
from probes.text import clip, count, duration, listing

MAX_SHOWN = 6
EVERYWHERE, GROUPS, CERTAIN = "between all nodes", "between groups of nodes", "between certain nodes"


class _Part(NamedTuple):
    """One explanation, and the failed links that it covers."""

    way: str  # reads on after "connections" or "packets"
    nodes: Set[str]
    links: Sequence[Link]


def rule(survey: Survey) -> Iterator[Finding]:
    by_kind = {(faults.network, faults.in_range): faults for faults in survey.derived(faults_of)}
    for faults in by_kind.values():
        twin = by_kind.get((faults.network, not faults.in_range))
        is_first = not (twin and faults.in_range)  # what holds for both kinds of port is said once
        if not faults.left_out:
            continue
        writer = _Writer(survey, faults)
        if twin and twin.blocked != faults.blocked:
            yield from writer.blocks(f", to {port_kind(survey, faults.in_range)}", faults.in_range)
        elif is_first:
            yield from writer.blocks("", faults.in_range or twin is not None)
        if is_first or (twin and not twin.stalled.left_out):
            yield from writer.stalls()
        if is_first:
            yield from writer.losses()
            yield from writer.slow_links()


def _parts(blame: Blame, failed: Sequence[Link]) -> Iterator[_Part]:
    if blame.everywhere:
        yield _Part(EVERYWHERE, blame.left_out, failed)
    both = blame.receivers & blame.senders
    for way, nodes in (
        ("to and from other nodes", both),
        ("from other nodes", blame.receivers - both),
        ("to other nodes", blame.senders - both),
    ):
        into, out_of = nodes & blame.receivers, nodes & blame.senders
        if nodes:
            yield _Part(way, nodes, [link for link in failed if link.called in into or link.caller in out_of])
    if blame.groups:
        group_of = {node: number for number, group in enumerate(blame.groups) for node in group}
        grouped = (link for link in failed if link.caller in group_of and link.called in group_of)
        across = [link for link in grouped if group_of[link.caller] != group_of[link.called]]
        yield _Part(GROUPS, set().union(*blame.groups[1:]), across)
    if blame.links:
        # A node that fails with several others explains those links. Of a lone link, both ends are named.
        pairs = {frozenset(pair) for pair in blame.links}
        degree = Counter(node for pair in pairs for node in pair)
        hubs = {node for node in cover(blame.links) if degree[node] > 1}
        nodes = hubs.union(*(pair for pair in pairs if hubs.isdisjoint(pair)))
        own = [link for link in failed if (link.caller, link.called) in blame.links]
        yield _Part(CERTAIN, nodes, own)


class _Writer:
    def __init__(self, survey: Survey, faults: Faults) -> None:
        self._survey = survey
        self._faults = faults
        self._networks = survey.derived(Networks)
        self._on = f"on {self._networks.interface(faults.network)}"
        self._where = f"in {faults.network}" if faults.network else self._on
        self._asked = survey.run.plan.settings_of(peers.Settings).asked
        whole = [
            each for each in survey.derived(faults_of) if not each.left_out and faults.tested <= each.tested
        ]
        self._instead = min(whole, key=lambda each: (each.in_range, -each.quality.speed), default=None)

    def blocks(self, which_port: str, range_will_do: bool) -> Iterator[Finding]:
        links, ports = self._faults.links, needed_ports(self._survey, range_will_do)
        every = self._networks.links[self._faults.network]
        span = span_words(self._survey) if any(link.span_end for link in every) else ""
        for part in _parts(self._faults.blocked, [link for link in links if is_blocked(link)]):
            everywhere = part.way == EVERYWHERE
            what = "nodes cannot connect to one another" if everywhere else f"connections {part.way} fail"
            finding = self._finding(
                NET_PEER_BLOCKED,
                INFO if everywhere and not self._asked else self._severity(),
                f"{what} {self._on}{which_port}",
                part,
                [*map(_describe_block, _first(part.links)), span],
                f"{len(part.links):,} of {count(len(links), 'dial')} between nodes failed",
                f"allow TCP {self._between(part)} {self._where}, on {ports}",
            )
            yield self._split(finding, which_port) if part.way == GROUPS else finding

    def _between(self, part: _Part) -> str:
        if part.way == GROUPS:
            return f"between {clip(listing(map(_who, self._faults.blocked.groups)), 300)}"
        if part.way == CERTAIN and len(part.links) <= MAX_SHOWN:
            return listing(f"from {link.caller} to {link.called}" for link in _first(part.links))
        return "between these nodes" if part.way == EVERYWHERE else "between these and all other nodes"

    def _split(self, symptom: Finding, which_port: str) -> Finding:
        groups = self._faults.blocked.groups
        return symptom._replace(
            cause=NET_SPLIT,
            summary=f"the nodes fall into {len(groups)} groups that cannot reach one another {self._on}"
            f"{which_port}; these are outside the largest",
            evidence=evidence(*self._groups(self._faults.blocked)),
            children=(symptom,),
        )

    def stalls(self) -> Iterator[Finding]:
        blame = self._faults.stalled
        for part in _parts(blame, [link for link in self._faults.links if is_stalled(link)]):
            sizes = sorted({link.stall for link in part.links if link.stall})
            shown = [
                f"{f'{size.passes} bytes pass' if size.passes else 'only very small packets pass'} "
                f"and {size.vanishes} do not"
                for size in sizes[:2]
            ]
            yield self._finding(
                NET_MTU_BLACKHOLE,
                self._severity(),
                f"full-sized packets {part.way} vanish {self._on}",
                part,
                [*shown, *(self._groups(blame) if part.way == GROUPS else ())],
                f"on {count(len(part.links), 'link')}, such as {_ends(_first(part.links)[0])}",
                f"make the switch ports of these nodes {self._where} carry packets of {sizes[-1].vanishes} "
                "bytes, or lower the MTU of all nodes there",
            )

    def losses(self) -> Iterator[Finding]:
        for part in _parts(self._faults.quality.lossy, self._measured()):
            loss = loss_of(part.links)
            yield self._finding(
                NET_LOSS,
                WARNING,
                f"packets {part.way} are lost {self._on}",
                part,
                [f"{100 * loss.rate:.0f}% are lost: TCP resent {loss.lost:,} of {loss.packets:,}"],
                f"on {count(len(part.links), 'link')}, such as {_ends(_first(part.links)[0])}",
                f"check the cables and switch ports of these nodes {self._where} for errors and drops",
            )

    def slow_links(self) -> Iterator[Finding]:
        quality = self._faults.quality
        for part in _parts(quality.slow, self._measured()):
            measured = [link.measured for link in part.links if link.measured]
            best, quickest = max(each.speed for each in measured), min(each.round_trip for each in measured)
            yield self._finding(
                NET_SLOW_LINK,
                WARNING,
                f"transfers {part.way} are far slower than usual {self._on}",
                part,
                [f"at best {_speed(best)}, with a round trip of {duration(quickest)}"],
                f"the typical node reaches {_speed(quality.speed)} in the same short burst",
                f"check the link speed and traffic shaping of these nodes {self._where} (`ethtool`, `tc`)",
            )

    def _measured(self) -> list[Link]:
        return [link for link in self._networks.links[self._faults.network] if link.measured]

    def _severity(self) -> str:
        return ERROR if self._asked and not self._instead else WARNING

    def _groups(self, blame: Blame) -> list[str]:
        shown = enumerate(blame.groups[:MAX_SHOWN], 1)
        return [f"group {number}: {_who(group)} ({count(len(group), 'node')})" for number, group in shown]

    def _finding(
        self,
        cause: Cause,
        severity: str,
        summary: str,
        part: _Part,
        shown: list[str],
        tally: str,
        request: str,
    ) -> Finding:
        fix = ""
        if instead := self._instead:
            ports = f" and {needed_ports(self._survey, True)}" if instead.in_range else ""
            fix = (
                f"Use {self._networks.interface(instead.network)} ({instead.network}){ports} for multi-node "
                "jobs: every test between these nodes passed there."
            )
        elif self._faults.left_out != self._faults.tested:
            fix = f"Keep multi-node jobs off {_who(self._faults.left_out)}: the other nodes passed."
        return Finding(
            cause,
            severity,
            summary,
            self._faults.network,
            evidence=evidence(*shown, tally),
            fix=fix,
            nodes=tuple(name for name in self._survey.nodes if name in part.nodes),
            request=request,
        )


def _first(links: Sequence[Link]) -> list[Link]:
    """By name, since the order in which nodes were paired is chance."""
    return heapq.nsmallest(MAX_SHOWN, links, key=lambda link: (link.caller, link.called))


def _ends(link: Link) -> str:
    return f"{link.caller} to {link.called} ({link.address})"


def _describe_block(link: Link) -> str:
    return f"{_ends(link)}: {link.outcome.detail.replace('nothing listens, or ', '')}".replace(
        "the collector", "that node's agent"
    )


def _who(nodes: Set[str]) -> str:
    return clip(nodesets.fold(nodes), 200)


def _speed(bytes_a_second: float) -> str:
    return f"{bytes_a_second / 125e3:,.0f} Mbit/s"
