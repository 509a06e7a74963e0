"""The node-by-node results on each network, ordered so that nodes that fare alike form blocks."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from agent.findings.report import Table
from coordinator import nodesets
from coordinator.diagnosis.network.blame import Blame, Pair, nodes_of
from coordinator.diagnosis.network.faults import Faults, faults_of, is_blocked
from coordinator.diagnosis.network.inbound import port_kind
from coordinator.diagnosis.network.links import Link, Networks, links_of
from coordinator.diagnosis.survey import Survey
from probes.network import peers
from probes.network.protocol import ALL_PAIRS
from probes.text import clip

PASSED, BLOCKED, STALLED, LOSSY, SLOW = "ok", "blocked", "large packets vanish", "loss", "slow"
MAX_BLOCKS = 6  # in a table
MAX_GAPS = 3


class Matrix(NamedTuple):
    network: str
    in_range: bool
    blocks: Sequence[Sequence[str]]  # the rows and columns, in order; healthy nodes first
    cells: Mapping[Pair, str]  # by caller and called; a pair that is absent was not tested


def matrix_of(faults: Faults) -> Matrix:
    blames = (faults.blocked, faults.stalled, faults.quality.lossy, faults.quality.slow)
    marks: list[Set[str]] = [
        mark for blame in blames for mark in (*blame.groups[1:], blame.receivers, blame.senders) if mark
    ]
    linked = nodes_of(pair for blame in blames for pair in blame.links)
    blocks = defaultdict(list)
    for node in sorted(faults.tested, key=nodesets.natural_order):
        blocks[node in linked and node, *(node in mark for mark in marks)].append(node)
    ordered = sorted(blocks.items(), key=lambda item: (any(item[0]), -len(item[1])))
    cells = {(link.caller, link.called): _state(link, faults) for link in faults.links}
    return Matrix(faults.network, faults.in_range, [nodes for _, nodes in ordered], cells)


def _state(link: Link, faults: Faults) -> str:
    if is_blocked(link) or link.stall:
        return STALLED if link.stall else BLOCKED
    if _covers(faults.quality.lossy, link):
        return LOSSY
    return SLOW if _covers(faults.quality.slow, link) else PASSED


def _covers(blame: Blame, link: Link) -> bool:
    by_node = link.called in blame.receivers or link.caller in blame.senders
    return blame.everywhere or by_node or (link.caller, link.called) in blame.links


def tables(survey: Survey) -> Iterator[Table]:
    return (_folded(matrix, title) for title, matrix in titled_matrices(survey))


def titled_matrices(survey: Survey) -> Iterator[tuple[str, Matrix]]:
    """Only where nodes differ: a finding says the rest in a line."""
    shown: list[Matrix] = []
    for faults in survey.derived(faults_of):
        if not faults.left_out or len((matrix := matrix_of(faults)).blocks) < 2:
            continue
        if shown and shown[-1]._replace(in_range=True) == matrix:
            continue
        shown.append(matrix)
        title = f"Between nodes on {survey.derived(Networks).interface(matrix.network)}"
        yield f"{title}, to {port_kind(survey, True)}" if matrix.in_range else title, matrix


def _folded(matrix: Matrix, title: str) -> Table:
    blocks = list(matrix.blocks[: MAX_BLOCKS - 1])
    if rest := [node for block in matrix.blocks[MAX_BLOCKS - 1 :] for node in block]:
        blocks.append(rest)
    block_of = {node: number for number, block in enumerate(blocks) for node in block}
    states: dict[tuple[int, int], Counter[str]] = defaultdict(Counter)
    for (caller, called), state in matrix.cells.items():
        states[block_of[caller], block_of[called]][state] += 1
    names = [clip(nodesets.fold(block), 24) for block in blocks]
    rows = [
        [name, *(_summed(states[row, column]) for column in range(len(names)))]
        for row, name in enumerate(names)
    ]
    return Table(title, ["from", *(f"to {name}" for name in names)], rows)


def _summed(states: Counter[str]) -> str:
    if len(states) < 2:
        return next(iter(states), "-")
    faulty = sorted(state for state in states if state != PASSED)
    return ", ".join(f"{state} in {states[state]:,} of {states.total():,}" for state in faulty)


def untested_pairs(survey: Survey) -> Iterator[str]:
    """Among the nodes that had a partner. `checked` names those that had none."""
    observations = (observed.get(peers.Observation) for observed in survey.answered().values())
    if not any(seen and seen.partners for seen in observations):
        return
    met = defaultdict(set)
    for link in survey.derived(links_of):
        met[link.caller].add(link.called)
        met[link.called].add(link.caller)
    tested, pairs = sum(map(len, met.values())) // 2, len(met) * (len(met) - 1) // 2
    if tested == pairs:
        return
    if len(met) > ALL_PAIRS:
        fewest = min(map(len, met.values()))
        yield f"{tested:,} of the {pairs:,} pairs of nodes were tested, at least {fewest} for each node."
        return
    gaps = defaultdict(list)
    for node in sorted(met, key=nodesets.natural_order):
        if unmet := frozenset(met.keys() - met[node] - {node}):
            gaps[unmet].append(node)
    said: dict[frozenset[str], str] = {}
    for unmet, nodes in gaps.items():
        ends = [clip(nodesets.fold(each), 60) for each in (nodes, unmet)]
        said.setdefault(frozenset(ends), " with ".join(ends))
    listed = "; ".join(list(said.values())[:MAX_GAPS]) + ("; and more" if len(said) > MAX_GAPS else "")
    yield f"Untested between nodes: {pairs - tested:,} of {pairs:,} pairs ({listed})."
