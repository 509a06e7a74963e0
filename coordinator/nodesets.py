"""Node sets such as n[001-128], in and out."""

import math
import re
from collections.abc import Collection

from coordinator.errors import BadInput
from probes.text import clip, printable

MOST_NODES = 200_000
# Names end up in command lines, directives and ClassAds. These characters mean nothing in any of them.
_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,252}")
_LONG_NUMBER = re.compile(r"\d{10}")


def is_node_name(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def expand(text: str) -> list[str]:
    """The names in node sets that are separated by commas or white space."""
    from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet, NodeSetException
    from ClusterShell.RangeSet import RangeSetException

    tight = re.sub(r"\[[^\[\]]*\]", lambda ranges: "".join(ranges[0].split()), text)
    names: dict[str, None] = {}
    for pattern in filter(None, (word.strip(",") for word in tight.split())):
        if _size_at_most(pattern) + len(names) > MOST_NODES:
            raise BadInput(f"node set {clip(pattern, 80)!r} has more than {MOST_NODES:,} nodes")
        try:
            found = [pattern] if is_node_name(pattern) else NodeSet(pattern, resolver=RESOLVER_NOGROUP)
            names.update(dict.fromkeys(found))
        except (NodeSetException, RangeSetException, ValueError) as error:
            raise BadInput(f"{clip(pattern, 80)!r} is not a node set such as n[01-16],gpu3") from error
    for name in names:
        if not is_node_name(name):
            raise BadInput(f"{clip(name, 80)!r} is not a node name: use letters, digits, '.', '_' and '-'")
    return list(names)


def expand_lines(text: str) -> list[str]:
    """The names in a node file: sets, `#` comments, and MPI's `n1 slots=4` or `n1:4`."""
    words = re.sub(r"#.*|[;\"']", " ", text).split()
    return expand(" ".join(re.sub(r":\d+$", "", word) for word in words if "=" not in word))


def fold(names: Collection[str]) -> str:
    if len(names) == 1:
        return printable(next(iter(names)))
    from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet

    # A name that a node sent may hold anything, and is then shown as it is rather than parsed.
    odd = {name for name in names if not is_node_name(name) or _LONG_NUMBER.search(name)}
    folded = NodeSet(",".join(name for name in names if name not in odd), resolver=RESOLVER_NOGROUP)
    return ",".join(filter(None, (str(folded), *map(printable, sorted(odd)))))


def natural_order(name: str) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def _size_at_most(pattern: str) -> int:
    """Worked out from the text, as ClusterShell would expand n[1-9999999999] before it could be asked."""
    terms = re.findall(r"(?:[^,!&^\[\]]|\[[^\[\]]*\])+", pattern)
    return sum(math.prod(map(_range_size, re.findall(r"\[([^\]]*)\]", term))) for term in terms)


def _range_size(ranges: str) -> int:
    spans = re.findall(r"(\d{1,30})(?:-(\d{1,30}))?", ranges)
    return max(1, sum(abs(int(high or low) - int(low)) + 1 for low, high in spans))
