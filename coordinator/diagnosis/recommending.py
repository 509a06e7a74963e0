"""The addresses to give to workers: only what was seen to work, in as few groups as cover the nodes."""

import functools
from collections import defaultdict
from typing import NamedTuple

from agent.diagnosis.network.reach import Reach, preference, reaches_of
from agent.findings.report import Recommendation
from coordinator.diagnosis.survey import Survey
from probes.network.local import needs_scope

Endpoint = tuple[str, int]
Paths = frozenset[tuple[str, int, str]]  # host, port, and the node's interface


class _Alike(NamedTuple):
    """Nodes on which the same endpoints work, through the same interfaces."""

    labels: list[str]
    reaches: dict[str, Reach]


def recommend(survey: Survey) -> list[Recommendation]:
    uncovered = _alike_nodes(survey)
    order = {address.host: position for position, address in enumerate(survey.run.plan.addresses)}
    groups = []
    while uncovered:
        reached: dict[Endpoint, list[Paths]] = defaultdict(list)
        for paths in uncovered:
            for host, port, _ in paths:
                reached[host, port].append(paths)
        costs = {
            (host, port): (
                -sum(len(uncovered[paths].labels) for paths in members),
                max(preference(uncovered[paths].reaches[host]) for paths in members),
                order[host],
                port,
            )
            for (host, port), members in reached.items()
        }
        best = min(costs, key=costs.__getitem__)
        groups.append(_recommendation(best[0], [uncovered.pop(paths) for paths in reached[best]]))
    return groups


def _alike_nodes(survey: Survey) -> dict[Paths, _Alike]:
    by_label: dict[str, tuple[Paths, list[Reach]]] = {}
    for surveyed in survey.nodes.values():
        reaches = surveyed.observed.derived(reaches_of) if surveyed.observed else []
        working = [reach for reach in reaches if reach.works and not reach.stalls]
        # A link-local address needs the node's own name for the link, so it cannot be pasted as it is.
        working = [reach for reach in working if not needs_scope(reach.address.host)] or working
        paths = _paths(
            tuple([(reach.address.host, reach.open_ports, _interface(reach)) for reach in working])
        )
        if paths and surveyed.label in by_label:  # a group gets what works on all its nodes
            here = {path[:2] for path in paths}
            earlier, working = by_label[surveyed.label]
            by_label[surveyed.label] = (frozenset(path for path in earlier if path[:2] in here), working)
        elif paths:
            by_label[surveyed.label] = (paths, working)
    alike: dict[Paths, _Alike] = {}
    for label, (paths, working) in by_label.items():
        if paths and paths not in alike:
            alike[paths] = _Alike([], {reach.address.host: reach for reach in working})
        if paths:
            alike[paths].labels.append(label)
    return alike


@functools.lru_cache(maxsize=1024)  # so that like nodes share one set
def _paths(working: tuple[tuple[str, tuple[int, ...], str], ...]) -> Paths:
    return frozenset((host, port, interface) for host, ports, interface in working for port in ports)


def _recommendation(host: str, members: list[_Alike]) -> Recommendation:
    reaches = [member.reaches[host] for member in members]
    interfaces = {_interface(reach) for reach in reaches}
    return Recommendation(
        nodes=tuple(label for member in members for label in member.labels),
        address=host,
        login_interface=reaches[0].address.interface,
        node_interface=interfaces.pop() if len(interfaces) == 1 else "",
        ports_tested=tuple(sorted(set.intersection(*(set(reach.open_ports) for reach in reaches)))),
    )


def _interface(reach: Reach) -> str:
    return reach.path.dial.interface if reach.path else ""
