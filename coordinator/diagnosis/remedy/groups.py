"""The address, ports and network to use: only what was seen to work, in as few groups as cover the nodes."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from coordinator.diagnosis.network.between_nodes import node_networks
from coordinator.diagnosis.remedy.fit import Fit, fit_of, listeners_of, passes, usable_spans
from coordinator.diagnosis.remedy.links import Link, Profile, profiles_of
from coordinator.diagnosis.survey import Survey
from coordinator.workloads.base import Manager, Setup, Workload
from probes.network.local import as_address

ANY_ADDRESS = ""  # the workload's own search, where it has one


class Choice(NamedTuple):
    address: str | None  # None for a workload with no manager
    port: int
    network: str | None  # None unless the workload chooses it apart from the address


class Group(NamedTuple):
    choice: Choice
    nodes: Sequence[str]
    links: Sequence[tuple[Link | None, Link | None]]  # to the login node and between nodes, by kind of node


class Assessment:
    """One workload on all the nodes of a run."""

    def __init__(self, survey: Survey, workload: Workload) -> None:
        self.survey = survey
        self.workload = workload
        self.profiles = survey.derived(profiles_of)
        self.setups: dict[Choice, Setup] = {}  # kept by `setup_of`, which reads every node of a group
        self._fits = {id(each): fit_of(workload, each, survey) for each in survey.derived(_distinct)}

    def fit(self, node: str) -> Fit | None:
        return self._fits.get(id(self.profiles.get(node)))

    @functools.cached_property
    def groups(self) -> list[Group]:
        """The largest first."""
        offers = self._offers()
        uncovered: dict[frozenset[Choice], list[str]] = defaultdict(list)
        for nodes in self._by_label():
            choices = frozenset.intersection(*(offers[id(self.profiles[node])] for node in nodes))
            uncovered[choices] += nodes
        kinds = {choices: {id(self.profiles[n]): n for n in nodes} for choices, nodes in uncovered.items()}
        groups = []
        while candidates := frozenset().union(*uncovered):
            ranked = []
            for choice in candidates:
                members = [choices for choices in uncovered if choice in choices]
                links = [self._links(node, choice) for each in members for node in kinds[each].values()]
                size = sum(len(uncovered[each]) for each in members)
                ranked.append(((-size, *self._rank(choice, links)), choice, members, links))
            _, choice, members, links = min(ranked, key=lambda each: each[0])
            groups.append(Group(choice, [node for each in members for node in uncovered.pop(each)], links))
        return groups

    @functools.cached_property
    def group_of(self) -> dict[str, Group]:
        return {node: group for group in self.groups for node in group.nodes}

    def _by_label(self) -> Iterator[list[str]]:
        """The nodes of one --group-by value get what works on all of them."""
        labels = defaultdict(list)
        for node, profile in self.profiles.items():
            if not self._fits[id(profile)].blocked:
                labels[self.survey.nodes[node].label].append(node)
        return iter(labels.values())

    def _offers(self) -> dict[int, frozenset[Choice]]:
        """What would serve each kind of node."""
        workload = self.workload
        every = (link for fit in self._fits.values() for link in fit.to_login)
        starts = {low for link in every for low, _ in usable_spans(workload, link)}
        offers = {}
        for profile in self.survey.derived(_distinct):
            fit = self._fits[id(profile)]
            endpoints: set[tuple[str | None, int]] = set() if workload.manager else {(None, 0)}
            for link in fit.to_login:
                spans = usable_spans(workload, link)
                ports = [port for port in starts if any(low <= port <= high for low, high in spans)]
                endpoints.update((link.name, port) for port in ports)
                if workload.manager is Manager.ANY and _is_searched(link, profile):
                    endpoints.update((ANY_ADDRESS, port) for port in ports)
            networks: list[str | None] = [link.name for link in fit.between]
            networks = networks or [None] * (workload.manager is not None)
            offers[id(profile)] = frozenset(Choice(*each, name) for each in endpoints for name in networks)
        return offers

    def _links(self, node: str, choice: Choice) -> tuple[Link | None, Link | None]:
        fit = self._fits[id(self.profiles[node])]
        with_port = (link for link in fit.to_login if any(a <= choice.port <= b for a, b in link.ports.spans))
        return (
            next((link for link in with_port if choice.address in (link.name, ANY_ADDRESS)), None),
            next((link for link in fit.between if link.name == choice.network), None),
        )

    def _rank(self, choice: Choice, links: Sequence[tuple[Link | None, Link | None]]) -> tuple[object, ...]:
        """Of choices that serve as many nodes. Lower is better."""
        plan, workload = self.survey.run.plan, self.workload
        needed = [each for pair in links for each in listeners_of(workload, *pair)]
        to_login = [link for link, _ in links if link]
        used = {(between or link or Link("")).network for link, between in links}
        spans = (span for link in to_login for span in link.ports.spans if span[0] <= choice.port <= span[1])
        return (
            any(passes(workload, each) is None for each in needed),
            plan.ports_named and choice.port in plan.default_ports,
            any(not each.on_any_port for each in needed),
            workload.peers is not None and not used.isdisjoint(self.survey.derived(_slow_networks)),
            choice.address == ANY_ADDRESS,
            max((link.rank for link in to_login), default=()),
            max((between.rank for _, between in links if between), default=()),
            any(link and between and link.network != between.network for link, between in links),
            choice.port - min((high for _, high in spans), default=0),
            (choice.address or "", choice.port, choice.network or ""),
        )


def assessment_of(survey: Survey) -> Assessment:
    return Assessment(survey, survey.workload)


def _distinct(survey: Survey) -> list[Profile]:
    return list({id(each): each for each in survey.derived(profiles_of).values()}.values())


def _slow_networks(survey: Survey) -> set[str]:
    """Only a wide margin counts, so that the same site gets the same advice."""
    speeds = {network.name: network.speed for network in survey.derived(node_networks) if network.speed}
    degraded = {network.name for network in survey.derived(node_networks) if network.degraded}
    return degraded | {name for name, speed in speeds.items() if 3 * speed < max(speeds.values())}


def _is_searched(link: Link, profile: Profile) -> bool:
    is_ipv4 = bool(as_address(link.name)) and ":" not in link.name
    return is_ipv4 and not any(other.is_trap for other in profile.to_login)
