"""The smallest explanation of failed tests between nodes: nodes, directions, groups or single links."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Set
from typing import NamedTuple

from coordinator.diagnosis.network.subnets import components
from coordinator.nodesets import natural_order

Pair = tuple[str, str]  # from, to


class Blame(NamedTuple):
    everywhere: bool = False  # nothing passed
    receivers: Set[str] = frozenset()  # everything to them fails
    senders: Set[str] = frozenset()  # everything from them fails
    groups: tuple[frozenset[str], ...] = ()  # that fail with one another, the largest first
    links: Set[Pair] = frozenset()  # failures that nothing larger explains
    left_out: Set[str] = frozenset()  # without these, nothing fails


def explain(
    passed: Set[Pair], failed: Set[Pair], shut: Set[str] = frozenset(), excused: Set[str] = frozenset()
) -> Blame:
    """`shut` nodes fail so with the login node too. `excused` ones have a fault that makes odd tests fail."""
    if not failed:
        return Blame()
    passed = passed - failed
    if not passed and any((one in shut) == (to in shut) for one, to in failed):
        return Blame(everywhere=True, left_out=nodes_of(failed))
    # A failure counts against one end only if the other is seen to work with somebody.
    can_send, can_receive = {one for one, _ in passed}, {other for _, other in passed}
    receivers = {
        to for one, to in failed if one in can_send or (to in shut and one not in shut)
    } - can_receive
    senders = {one for one, to in failed if to in can_receive or (one in shut and to not in shut)} - can_send
    aside = receivers | senders | excused
    bad = {pair for pair in failed if aside.isdisjoint(pair)}
    good = {pair for pair in passed if aside.isdisjoint(pair) and pair[::-1] not in failed}
    groups = _groups(good, bad)
    group_of = {node: number for number, group in enumerate(groups) for node in group}
    links = {(one, to) for one, to in bad if group_of.get(one) == group_of.get(to)}
    left_out = receivers.union(senders, *groups[1:])
    left_out |= cover(pair for pair in links if left_out.isdisjoint(pair))
    return Blame(False, receivers, senders, groups, links, left_out)


def nodes_of(pairs: Iterable[Pair]) -> set[str]:
    return {node for pair in pairs for node in pair}


def cover(pairs: Iterable[Pair]) -> set[str]:
    """A few nodes that between them are in every pair: those in most, and of equals the last by name."""
    others = defaultdict(set)
    for one, other in pairs:
        others[one].add(other)
        others[other].add(one)
    ordered = sorted(others, key=natural_order, reverse=True)
    queue = sorted((-len(others[node]), position, node) for position, node in enumerate(ordered))
    chosen = set()
    while queue:
        known, position, node = heapq.heappop(queue)
        if -known > len(others[node]):
            heapq.heappush(queue, (-len(others[node]), position, node))
        elif known:
            chosen.add(node)
            for other in others[node]:
                others[other].discard(node)
    return chosen


def _groups(good: Set[Pair], bad: Set[Pair]) -> tuple[frozenset[str], ...]:
    """Nodes joined by passes belong together, and so do such sets between which nothing failed."""
    parts = sorted(components([*good, *((node, node) for node in nodes_of(bad))]), key=_size_then_name)
    part_of = {node: number for number, part in enumerate(parts) for node in part}
    rivals = defaultdict(set)
    for one, other in bad:
        rivals[part_of[one]].add(part_of[other])
        rivals[part_of[other]].add(part_of[one])
    group_of: dict[int, int] = {}
    groups: dict[int, set[str]] = defaultdict(set)
    for number, part in enumerate(parts):
        taken = {group_of.get(rival) for rival in rivals[number]}
        group_of[number] = next(each for each in range(len(taken) + 1) if each not in taken)
        groups[group_of[number]] |= part
    ordered = sorted(groups.values(), key=_size_then_name)
    return tuple(map(frozenset, ordered)) if len(ordered) > 1 and len(ordered[0]) > 1 else ()


def _size_then_name(nodes: Set[str]) -> tuple[int, list[str]]:
    return -len(nodes), min(map(natural_order, nodes))
