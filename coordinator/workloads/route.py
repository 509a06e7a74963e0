"""What is known of the way from one group of nodes to the login node."""

import ipaddress
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from agent.diagnosis.network.reach import Reach, reaches_of
from agent.diagnosis.observed import Observed
from agent.findings.report import Recommendation
from coordinator.diagnosis.survey import Survey
from probes.network import addresses, ports
from probes.network.local import as_address
from probes.network.records import LocalAddress

# Nodes name their own interfaces, and these names go into code.
_INTERFACE = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.:-]{0,14}")


class Setting(str):
    """A line that takes effect. A plain string among `Lines` is a remark, and becomes a comment."""


Lines = Iterator[str]


@dataclass
class Route:
    survey: Survey
    group: Recommendation
    members: Sequence[Observed]
    to_avoid: Sequence[str]  # the scheduler's names for the nodes that these settings do not serve

    @property
    def address(self) -> str:
        return self.group.address

    @cached_property
    def ip(self) -> str:
        """Empty for a name that the nodes resolve differently."""
        ips = {as_address(reach.path.ip) for _, reach in self._reaches if reach.path}
        return as_address(self.address) or (len(ips) == 1 and ips.pop()) or ""

    @property
    def is_own(self) -> bool:
        """Whether the login node is known to hold the address, as it must for a tool to listen on it."""
        return any(each.host == self.ip and each.interface for each in self.survey.run.plan.addresses)

    @cached_property
    def login_interface(self) -> str:
        """Empty unless the name stands for this address alone. Tools take an interface's first IPv4 one."""
        name = usable(self.group.login_interface)
        same = [each for each in self.survey.run.plan.addresses if each.interface == name]
        ipv4 = [each.host for each in same if ":" not in each.host]
        # With --address, the run does not record what else the interface holds.
        return name if ipv4 == [self.address] and not any(each.named for each in same) else ""

    @cached_property
    def node_ends(self) -> list[tuple[Observed, LocalAddress]]:
        """The address from which each node connected. Empty unless that is known for all."""
        ends = [
            (member, end)
            for member, reach in self._reaches
            if reach.path and (end := local_end(member, reach.path.dial.source))
        ]
        return ends if len(ends) == len(self.members) else []

    @cached_property
    def node_interface(self) -> str:
        """Empty unless every node has one name for it, and no other IPv4 address there."""
        names = {end.interface for _, end in self.node_ends}
        unambiguous = all(is_alone(member, end) for member, end in self.node_ends)
        return names.pop() if len(names) == 1 and unambiguous else ""

    @cached_property
    def port_range(self) -> tuple[int, int] | None:
        """The widest span in which every tested port passed: a sample of --port-range, or adjacent ports."""
        plan = self.survey.run.plan
        asked = plan.settings_of(ports.Settings)
        steps = list(itertools.pairwise(sorted(plan.ports)))

        def joins(step: tuple[int, int]) -> bool:
            related = step[1] == step[0] + 1 or asked.low <= step[0] < step[1] <= asked.high
            return related and set(step) <= set(self.group.ports_tested)

        runs = [list(run) for joined, run in itertools.groupby(steps, joins) if joined]
        spans = [(run[0][0], run[-1][1]) for run in runs]
        return max(spans, key=lambda span: span[1] - span[0], default=None)

    @property
    def port(self) -> int:
        return self.port_range[0] if self.port_range else self.group.ports_tested[0]

    @cached_property
    def _reaches(self) -> list[tuple[Observed, Reach]]:
        return [
            (member, reach)
            for member in self.members
            for reach in member.derived(reaches_of)
            if reach.address.host == self.address
        ]


def usable(interface: str) -> str:
    return interface if _INTERFACE.fullmatch(interface) else ""


def locals_of(member: Observed) -> Sequence[LocalAddress]:
    observation = member.get(addresses.Observation)
    return observation.local if observation else ()


def local_end(member: Observed, source: str) -> LocalAddress | None:
    return next((end for end in locals_of(member) if end.address == source and usable(end.interface)), None)


def is_alone(member: Observed, end: LocalAddress) -> bool:
    """Whether this is the only IPv4 address of its interface."""
    return [end] == [e for e in locals_of(member) if e.interface == end.interface and ":" not in e.address]


def subnet(end: LocalAddress) -> str:
    try:
        return str(ipaddress.IPv4Network((end.address, end.prefix), strict=False))
    except ValueError:
        return ""
