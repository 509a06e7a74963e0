"""Finds a node by any of its names, with or without their domain."""

from collections import defaultdict
from collections.abc import Iterable

from coordinator.runs.records import Node


def same_host(one: str, other: str) -> bool:
    """Whether two names agree, where either may lack its domain."""
    shorter, longer = sorted((one.lower(), other.lower()), key=len)
    return shorter == longer or (bool(shorter) and longer.startswith(shorter + "."))


class Directory:
    def __init__(self, nodes: Iterable[Node]) -> None:
        self._by_short_name: dict[str, list[tuple[str, Node]]] = defaultdict(list)
        for node in nodes:
            for alias in {node.name, node.host, *node.aliases}:
                self._by_short_name[short_name(alias)].append((alias, node))

    def look_up(self, name: str) -> list[Node]:
        """The nodes that have this very name; failing that, those for which it could stand."""
        near = self._by_short_name.get(short_name(name), ())
        found = (
            {node.host: node for alias, node in near if alias == name}
            or {node.host: node for alias, node in near if alias.lower() == name.lower()}
            or {node.host: node for alias, node in near if same_host(alias, name)}
        )
        return list(found.values())


def short_name(name: str) -> str:
    return name.lower().partition(".")[0]
