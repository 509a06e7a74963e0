"""Loss and speed on one network: which nodes or links are to blame."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from typing import NamedTuple

from coordinator.diagnosis.network.blame import Blame, cover, explain, nodes_of
from coordinator.diagnosis.network.links import Link

MIN_LOST, MIN_LOSS = 6, 0.01
SLOWNESS = 5  # how many times slower than the typical node
FAST_ENOUGH = 130e6  # bytes a second. Above this a short burst measures the CPU as much as the link.


class Loss(NamedTuple):
    lost: int
    packets: int

    @property
    def rate(self) -> float:
        return min(1.0, self.lost / max(1, self.packets))

    @property
    def counts(self) -> bool:
        return self.lost >= MIN_LOST and self.rate >= MIN_LOSS


class Quality(NamedTuple):
    lossy: Blame = Blame()
    slow: Blame = Blame()
    speed: float = 0.0  # of the typical node, in bytes a second

    @property
    def left_out(self) -> Set[str]:
        return self.lossy.left_out | self.slow.left_out


def loss_of(links: Iterable[Link]) -> Loss:
    measured = [link.measured for link in links if link.measured]
    return Loss(sum(each.lost for each in measured), sum(each.packets for each in measured))


def quality_of(links: Sequence[Link]) -> Quality:
    measured = [link for link in links if link.measured]
    if not measured:
        return Quality()
    lossy = _lossy(measured)
    aside = lossy.left_out | nodes_of(lossy.links)  # loss makes a link slow
    speeds = {
        (link.caller, link.called): link.measured.speed
        for link in measured
        if link.measured and link.measured.speed > 0 and link.caller not in aside and link.called not in aside
    }
    best: dict[str, float] = defaultdict(float)  # load only ever slows a burst
    for (sender, _), speed in speeds.items():
        best[sender] = max(best[sender], speed)
    typical = statistics.median_high(best.values()) if best else 0.0
    slow = {pair for pair, speed in speeds.items() if speed < min(typical / SLOWNESS, FAST_ENOUGH)}
    blame = explain(speeds.keys() - slow, slow)
    # One slow burst may be chance. Only a node whose every burst was slow is to blame.
    nodes = blame.receivers | blame.senders
    return Quality(lossy, Blame(False, blame.receivers, blame.senders, left_out=nodes), typical)


def _lossy(links: Sequence[Link]) -> Blame:
    """A single link has few packets, so each node's are added up, by direction, and the worst goes first."""
    if loss_of(links).lost < MIN_LOST:
        return Blame()
    sides = defaultdict(list)
    for link in links:
        sides[link.called, "in"].append(link)
        sides[link.caller, "out"].append(link)
    blamed: dict[str, set[str]] = {"in": set(), "out": set()}

    def unexplained(among: Iterable[Link]) -> list[Link]:
        return [
            each for each in among if each.called not in blamed["in"] and each.caller not in blamed["out"]
        ]

    for node, way in sorted(sides, key=lambda side: (-loss_of(sides[side]).rate, side)):
        own = unexplained(sides[node, way])
        but_worst = loss_of(sorted(own, key=lambda link: loss_of([link]).lost)[:-1])
        if loss_of(own).counts and but_worst.lost >= 2 and but_worst.rate >= loss_of(own).rate / 4:
            blamed[way].add(node)
    pairs = {(link.caller, link.called) for link in unexplained(links) if loss_of([link]).counts}
    tested = {node for node, _ in sides}
    nodes = blamed["in"] | blamed["out"]
    if len(nodes | nodes_of(pairs)) == len(tested) > 2:
        return Blame(everywhere=True, left_out=tested)
    return Blame(False, blamed["in"], blamed["out"], links=pairs, left_out=nodes | cover(pairs))
