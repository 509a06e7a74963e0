"""The table of node groups by address."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import NamedTuple

from agent.diagnosis.report import FAILED, OK, UNTESTED, NodeReport
from coordinator import nodesets
from probes.text import clip, count, printable

MOST_GROUPS = 12
NODE_COLUMN = 28
ADDRESS_COLUMN = 39  # a whole IPv6 address
GAP = "  "

_WORDS = {"net.own-address": "itself", "net.wrong-peer": "stranger", "dns.slow": "slow-dns"}
_ORDER = (FAILED, UNTESTED, "warning", OK)


class _Group(NamedTuple):
    nodes: str
    state: str
    cells: Sequence[str]
    via: str


def address_table(nodes: Mapping[str, NodeReport], width: int) -> list[str]:
    hosts = list(
        dict.fromkeys(a.host for a in next((n.addresses for n in nodes.values() if n.addresses), ()))
    )
    if not hosts:
        return []
    groups, left_out = _groups(nodes, hosts)
    headings = [clip(printable(host), ADDRESS_COLUMN) for host in hosts]
    rows = [[clip(group.nodes, NODE_COLUMN), group.state, *group.cells, group.via] for group in groups]
    lines = aligned([["nodes", "state", *headings, "reported by"], *rows])
    if max(map(len, lines)) > width:
        lines = _turned(groups, headings, width)
    return lines + (
        [f"and {count(left_out, 'node')} in smaller groups; see --format json"] if left_out else []
    )


def _groups(nodes: Mapping[str, NodeReport], hosts: Sequence[str]) -> tuple[list[_Group], int]:
    by_outcomes = defaultdict(list)
    for name, node in nodes.items():
        by_outcomes[node.state, tuple([address.outcome for address in node.addresses])].append(name)
    largest = sorted(by_outcomes.values(), key=lambda names: (nodes[names[0]].state == OK, -len(names)))
    if len(largest) > MOST_GROUPS:
        largest.sort(key=len, reverse=True)
    groups = []
    for names in largest[:MOST_GROUPS]:
        first = nodes[names[0]]
        ways = Counter(way for name in names for way in nodes[name].via)
        # The best way that served the whole group: where that is not the network, the reader should know.
        via = next(
            (way for way in ("network", "output", "shared") if ways[way] == len(names)), "+".join(ways)
        )
        groups.append(
            _Group(nodesets.fold(names), first.state, [_cell(first, host) for host in hosts], via or "-")
        )
    groups.sort(key=lambda group: _ORDER.index(group.state))
    return groups, sum(map(len, largest[MOST_GROUPS:]))


def _cell(node: NodeReport, host: str) -> str:
    outcomes = [address.outcome for address in node.addresses if address.host == host]
    if OK in outcomes:
        return OK if outcomes.count(OK) == len(outcomes) else f"ok {outcomes.count(OK)}/{len(outcomes)}"
    # A rejection that was lost to a rate limit looks like a drop, so any other outcome says more.
    outcome = min(outcomes, key=lambda each: each == "net.dropped", default="-")
    return _WORDS.get(outcome, outcome.rpartition(".")[2])


def _turned(groups: Sequence[_Group], headings: Sequence[str], width: int) -> list[str]:
    """With many or long addresses, they become the rows, and the groups get letters."""
    legend = [
        [f"{letter}:", clip(g.nodes, width - 40), g.state, f"reported by {g.via}" * (g.via != "-")]
        for letter, g in zip(ascii_uppercase, groups, strict=False)
    ]
    lines = aligned(legend)
    columns = [[letter, *g.cells] for letter, g in zip(ascii_uppercase, groups, strict=False) if g.via != "-"]
    widest = max(len(cell) for column in columns for cell in column) + len(GAP)
    fit = max(1, (width - max(7, *map(len, headings))) // widest)
    for start in range(0, len(columns), fit):
        lines += aligned(list(zip(["address", *headings], *columns[start : start + fit], strict=True)))
    return lines


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [GAP.join(map(str.ljust, row, widths)).rstrip() for row in rows]
