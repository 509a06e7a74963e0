"""The table of node groups by address."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from agent.findings.report import NodeReport
from coordinator.render import wording
from coordinator.render.wrapping import GAP, aligned, some_nodes
from probes.text import clip, count, printable

MOST_GROUPS = 12
MOST_ADDRESS_ROWS = 4
NODE_COLUMN = 28
ADDRESS_COLUMN = 39  # a whole IPv6 address


class Group(NamedTuple):
    """Nodes with the same state, and the same outcome for every address."""

    names: Sequence[str]
    state: str
    cells: Sequence[str]
    via: str


def groups_of(nodes: Mapping[str, NodeReport], hosts: Sequence[str]) -> list[Group]:
    """The worst first, and then the largest."""
    alike = defaultdict(list)
    for name, node in nodes.items():
        alike[node.state, wording.cells(node, hosts)].append(name)
    groups = [Group(names, state, cells, _via(nodes, names)) for (state, cells), names in alike.items()]
    order = list(wording.STATES)
    return sorted(groups, key=lambda group: (order.index(group.state), -len(group.names)))


def largest_groups(groups: Sequence[Group], limit: int) -> tuple[list[Group], int]:
    """The largest group of each state, then the largest others; and how many nodes that leaves out."""
    leaders = {group.state: id(group) for group in reversed(groups)}
    ranked = sorted(groups, key=lambda group: (leaders[group.state] != id(group), -len(group.names)))
    kept = set(map(id, ranked[:limit]))
    return [group for group in groups if id(group) in kept], sum(len(g.names) for g in ranked[limit:])


def address_table(nodes: Mapping[str, NodeReport], width: int, full: bool = False) -> list[str]:
    hosts = wording.hosts_of(nodes)
    if not hosts:
        return []
    groups, left_out = largest_groups(groups_of(nodes, hosts), len(nodes) if full else MOST_GROUPS)
    headings = [clip(printable(host), ADDRESS_COLUMN) for host in hosts]
    rows = [[some_nodes(g.names, NODE_COLUMN), g.state, *g.cells, g.via] for g in groups]
    lines = aligned([["nodes", "state", *headings, "reported by"], *rows])
    if max(map(len, lines)) > width:
        lines = _transposed(groups, headings, width, full)
    if left_out:
        lines.append(f"and {count(left_out, 'node')} in smaller groups; --full shows them")
    return lines


def _via(nodes: Mapping[str, NodeReport], names: Sequence[str]) -> str:
    """The best delivery method that worked for the whole group. It matters if that is not the network."""
    ways = Counter(way for name in names for way in nodes[name].via)
    shared = (way for way in ("network", "output", "shared") if ways[way] == len(names))
    return printable(next(shared, "+".join(ways))) or "-"


def _transposed(groups: Sequence[Group], headings: Sequence[str], width: int, full: bool) -> list[str]:
    """With many or long addresses, they become the rows, and the groups get letters."""
    lettered = [(_letters(number), group) for number, group in enumerate(groups)]
    lines = aligned(
        [
            [f"{key}:", some_nodes(g.names, width - 44), g.state, f"reported by {g.via}" * (g.via != "-")]
            for key, g in lettered
        ]
    )
    columns = [[key, *group.cells] for key, group in lettered if set(group.cells) != {"-"}]
    rows = list(zip(["address", *headings], *columns, strict=True))
    if len(headings) > MOST_ADDRESS_ROWS and not full:
        rows = _failures_folded(rows)
    widest = max(len(cell) for row in rows for cell in row[1:]) + len(GAP)
    fit = max(1, (width - max(len(row[0]) for row in rows)) // widest)
    for start in range(1, len(columns) + 1, fit):
        lines += aligned([[row[0], *row[start : start + fit]] for row in rows])
    return lines


def _failures_folded(rows: Sequence[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Addresses that work nowhere, and fail alike, share a row."""
    alike = defaultdict(list)
    for row in rows:
        works = any(cell.startswith("ok") for cell in row[1:])
        alike[row if works else row[1:]].append(row)
    return [
        (f"{first[0]} and {len(rest)} more" if rest else first[0], *first[1:])
        for first, *rest in alike.values()
    ]


def _letters(number: int) -> str:
    """A to Z, then AA."""
    return (_letters(number // 26 - 1) if number >= 26 else "") + chr(ord("A") + number % 26)
