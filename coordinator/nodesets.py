"""Node sets such as n[001-128], in and out."""

import functools
import math
import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from coordinator.errors import BadInput
from probes.text import clip, printable

MAX_NODES = 200_000
# Names end up in command lines, directives and ClassAds. These characters mean nothing in any of them.
_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,252}")
_NUMBER = re.compile(r"(\d+)")
_VNODE = re.compile(r"(?<![^,])([\w.-]{0,252}\d)\[(\d{1,9})\](?![^,])")
_LONG_NUMBER = re.compile(r"\d{10}")


def is_node_name(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def expand(text: str, already: int = 0) -> list[str]:
    """The names in node sets that are separated by commas or white space, after `already` others."""
    from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet, NodeSetException
    from ClusterShell.RangeSet import RangeSetException

    tight = re.sub(r"\[[^\[\]]*\]", lambda ranges: "".join(ranges[0].split()), text)
    names: dict[str, None] = {}
    for pattern in filter(None, (word.strip(",") for word in tight.split())):
        if _size_at_most(pattern) + len(names) + already > MAX_NODES:
            raise BadInput(f"with node set {clip(pattern, 80)!r} there are more than {MAX_NODES:,} nodes")
        if vnode := _VNODE.search(pattern):
            host, index = vnode.groups()
            raise BadInput(f"{vnode[0]} may be a PBS vnode of {host}, or the node {host}{index}; write which")
        try:
            found = [pattern] if is_node_name(pattern) else NodeSet(pattern, resolver=RESOLVER_NOGROUP)
            if not found:  # `&` and `!` are operators
                raise ValueError(pattern)
            names.update(dict.fromkeys(found))
        except (NodeSetException, RangeSetException, ValueError) as error:
            raise BadInput(f"{clip(pattern, 80)!r} is not a node set such as n[01-16],gpu3") from error
    for name in names:
        if not is_node_name(name):
            raise BadInput(f"{clip(name, 80)!r} is not a node name: use letters, digits, '.', '_' and '-'")
    return list(names)


def fold(names: Collection[str]) -> str:
    if len(names) == 1:
        return printable(next(iter(names)))
    return _folded(frozenset(names))


@functools.lru_cache(maxsize=32)  # a report names the same large sets again and again
def _folded(names: frozenset[str]) -> str:
    unparsed = []
    by_pattern = defaultdict(list)
    for name in names:
        if parts := _pattern_and_numbers(name):
            by_pattern[parts[0]].append(parts[1])
        else:  # a name that a node sent may hold anything, and is then shown as it is rather than parsed
            unparsed.append(name)
    folded = (_fold_pattern(pattern, by_pattern[pattern]) for pattern in sorted(by_pattern))
    return ",".join(filter(None, (*folded, *map(printable, sorted(unparsed)))))


@functools.lru_cache(maxsize=MAX_NODES)  # and each node in many sets
def _pattern_and_numbers(name: str) -> tuple[str, tuple[str, ...]] | None:
    if not is_node_name(name) or _LONG_NUMBER.search(name):
        return None
    parts = _NUMBER.split(name)
    return "%s".join(parts[::2]), tuple(parts[1::2])


def _fold_pattern(pattern: str, numbers: list[tuple[str, ...]]) -> str:
    """Names that differ only in their numbers.

    ClusterShell takes seconds over thousands, so it is left only those with three numbers or more.
    """
    from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet

    if len(numbers[0]) == 1:
        return pattern % _ranges([number for (number,) in numbers])
    if len(numbers[0]) == 2:
        return ",".join(pattern % tuple(map(_ranges, block)) for block in _blocks(numbers))
    return str(NodeSet(",".join(pattern % each for each in numbers), resolver=RESOLVER_NOGROUP))


def _blocks(numbers: list[tuple[str, ...]]) -> list[tuple[Sequence[str], Sequence[str]]]:
    """Racks with the same slots, the largest block first."""
    slots = defaultdict(list)
    for rack, slot in numbers:
        slots[rack].append(slot)
    racks = defaultdict(list)
    for rack in sorted(sorted(slots), key=len):
        racks[tuple(sorted(slots[rack]))].append(rack)
    blocks = [(same_slots, sorted(held, key=len)) for held, same_slots in racks.items()]
    return sorted(
        blocks,
        key=lambda block: (-math.prod(map(len, block)), [(-len(axis), axis[0], axis[-1]) for axis in block]),
    )


def _ranges(numbers: Sequence[str]) -> str:
    from ClusterShell.RangeSet import RangeSet

    return numbers[0] if len(numbers) == 1 else f"[{RangeSet(','.join(numbers))}]"


def natural_order(name: str) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in _NUMBER.split(name)]


def _size_at_most(pattern: str) -> int:
    """Worked out from the text, as ClusterShell would expand n[1-9999999999] before it could be asked."""
    terms = re.findall(r"(?:[^,!&^\[\]]|\[[^\[\]]*\])+", pattern)
    return sum(math.prod(map(_range_size, re.findall(r"\[([^\]]*)\]", term))) for term in terms)


def _range_size(ranges: str) -> int:
    spans = re.findall(r"(\d{1,30})(?:-(\d{1,30}))?", ranges)
    return max(1, sum(abs(int(high or low) - int(low)) + 1 for low, high in spans))
