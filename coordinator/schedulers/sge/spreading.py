"""How one job gets a slot on each of several hosts. Grid Engine grants slots, by a parallel environment."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Environment(NamedTuple):
    name: str = "*"
    rule: str = "1"  # its allocation_rule
    slots: Mapping[str, int] = {}  # by host

    @property
    def rank(self) -> tuple[int, float]:
        """The best reaches the most hosts, and then takes the fewest slots on each."""
        cost = int(self.rule) if self.rule.isdecimal() else 1.5 if self.rule == "$round_robin" else math.inf
        return -len(self.slots), cost

    def request(self, size: int, hosts: Sequence[str]) -> str:
        """The value of -pe for `size` hosts."""
        if self.rule != "$fill_up":
            return f"{self.name} {size * (int(self.rule) if self.rule.isdecimal() else 1)}"
        sizes = sorted(self.slots.get(host, 1) for host in hosts or self.slots)[-size:]
        return f"{self.name} {sum(sizes[1:]) + 1}"  # too many for any fewer hosts


def spans_nodes(settings: Mapping[str, str]) -> bool:
    """By `qconf -sp`. Without control_slaves, qrsh starts no task."""
    is_wide = settings.get("allocation_rule", "$pe_slots") != "$pe_slots"
    return is_wide and settings.get("control_slaves", "").upper() == "TRUE"
