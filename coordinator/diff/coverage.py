"""Whether one run repeated the test that shows a fault in another."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from agent.diagnosis.network.reach import reaches_of
from agent.diagnosis.network.services import targets_of
from agent.diagnosis.observed import Observed
from agent.diagnosis.pilot.addresses import tried_by
from agent.findings.causes.addresses import NET_NO_WORKING_ADDRESS
from agent.findings.causes.between_nodes import (
    NET_LINK_MISSING,
    NET_LOSS,
    NET_SHARED_BRIDGE,
    NET_SLOW_LINK,
    NET_SPLIT,
)
from agent.findings.causes.environment import ENV_PRELUDE_FAILED, ENV_VERSION_MISMATCH
from agent.findings.causes.paths import (
    NET_IDLE_DROPPED,
    NET_INBOUND_BLOCKED,
    NET_MTU_BLACKHOLE,
    NET_PEER_BLOCKED,
    PORT_CANNOT_BIND,
)
from agent.findings.finding import Finding
from agent.findings.report import OK, UNTESTED
from coordinator.diagnosis.network.interfaces import RDMA
from coordinator.diagnosis.network.links import Networks, links_of
from coordinator.diagnosis.survey import Survey
from probes.job import environment, transfer
from probes.network import idle, inbound, peers, ports, targets

# Of a node's dials with peers: whether it was the caller, and its own address.
_Way = tuple[bool, str]


class Coverage:
    """What one run tested, by the names under which it reports its nodes."""

    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        self.plan = survey.run.plan
        self.environment = self.plan.settings_of(environment.Settings)
        self.hosts = {each.host for each in self.plan.addresses}
        self.targets = {each.name for each in self.plan.settings_of(targets.Settings).targets}
        self.variables = {each.name: each for each in self.environment.wanted}
        asked = self.plan.settings_of(ports.Settings)
        self.port_range = (asked.low, asked.high)
        sizes = self.plan.settings_of(transfer.Settings).sizes if "transfer" in self.plan.settings else ()
        self.largest_file = max(sizes, default=0)
        self.observed: dict[str, list[Observed]] = defaultdict(list)
        for name, observed in survey.answered().items():
            self.observed[survey.nodes[name].label].append(observed)

    def given_to_pilots(self, node: str) -> set[str]:
        """Each host:port that they were given, and dialled."""
        tried = (each for observed in self.observed[node] for each in observed.derived(tried_by))
        return {each.subject for each in tried if each.outcome.code != UNTESTED}

    @cached_property
    def measured(self) -> set[tuple[str, str]]:
        """Each node and network on which loss and speed were measured."""
        return {
            (self.survey.nodes[name].label, network)
            for network, links in self.survey.derived(Networks).links.items()
            for link in links
            if link.measured
            for name in (link.caller, link.called)
        }

    @cached_property
    def partners(self) -> dict[str, dict[_Way, dict[str, bool]]]:
        """For each node and way, whether the dial with each peer worked."""
        found: dict[str, dict[_Way, dict[str, bool]]] = defaultdict(lambda: defaultdict(dict))
        for link in self.survey.derived(links_of):
            caller, called = (self.survey.nodes[name].label for name in (link.caller, link.called))
            for node, calls, address, peer in (
                (caller, True, link.source, called),
                (called, False, link.address, caller),
            ):
                # A group's machines come and go, and their addresses with them.
                known = found[node][calls, "" if self.survey.run.group_by else address]
                known[peer] = known.get(peer, True) and link.outcome.code == OK and not link.stall
        return found


def repeated(finding: Finding, node: str, showing: Coverage, other: Coverage) -> Sequence[bool]:
    """For each test that is behind a finding of `showing`, whether `other` made it too."""
    stalls = finding.cause == NET_MTU_BLACKHOLE and finding.subject in showing.survey.derived(Networks).links
    if finding.cause in (NET_LOSS, NET_SLOW_LINK, NET_LINK_MISSING, NET_SHARED_BRIDGE):
        return [_looked_again(finding, node, other)]
    if stalls or finding.cause in (NET_PEER_BLOCKED, NET_SPLIT):
        return list(_peers_passed(node, showing, other)) or [False]
    given, again = showing.given_to_pilots(node), other.given_to_pilots(node)
    if finding.subject in given:
        return [finding.subject in again]
    if finding.cause == NET_NO_WORKING_ADDRESS and (given or again):
        return [subject in again for subject in given] or [False]
    results = other.observed[node]  # with none, the node's state decides
    return [not results or any(_tested(finding, each, showing, other) for each in results)]


def _looked_again(finding: Finding, node: str, other: Coverage) -> bool:
    if finding.cause in (NET_LOSS, NET_SLOW_LINK) and finding.subject != RDMA:
        return (node, finding.subject) in other.measured
    return any((seen := each.get(peers.Observation)) and seen.id for each in other.observed[node])


def _peers_passed(node: str, showing: Coverage, other: Coverage) -> Iterator[bool]:
    for way, tried in showing.partners[node].items():
        again = other.partners[node].get(way, {})
        # A large run pairs its nodes by chance. For a node that failed with several and all, any will do.
        any_will_do = len(tried) > 1 and not any(tried.values()) and any(again.values())
        for peer in (peer for peer, worked in tried.items() if not worked):
            yield again.get(peer, any_will_do and bool(other.observed[peer]))


def _tested(finding: Finding, observed: Observed, showing: Coverage, other: Coverage) -> bool:
    subject = finding.subject
    if finding.cause == NET_IDLE_DROPPED:
        return (
            other.plan.settings_of(idle.Settings).seconds >= showing.plan.settings_of(idle.Settings).seconds
        )
    if finding.cause == PORT_CANNOT_BIND:
        return other.port_range == showing.port_range
    if finding.cause.code.startswith("transfer.") or subject == "transfer":
        return other.largest_file >= showing.largest_file
    if finding.cause == NET_INBOUND_BLOCKED:
        seen = observed.get(inbound.Observation)
        return bool(seen and seen.dial and seen.dial.worked)
    if finding.cause == NET_NO_WORKING_ADDRESS:
        working = {reach.address.host for reach in observed.derived(reaches_of) if reach.works}
        return not working or not working.isdisjoint(showing.hosts)
    if subject in showing.targets:
        dialled = observed.derived(targets_of)
        return any(target.name == subject and reach.outcome.code != UNTESTED for target, reach in dialled)
    if subject in showing.hosts:
        return subject in other.hosts
    return _environment_tested(finding, observed.get(environment.Observation), showing, other)


def _environment_tested(
    finding: Finding, seen: environment.Observation | None, showing: Coverage, other: Coverage
) -> bool:
    subject, imports = finding.subject, showing.environment.imports
    if finding.cause == ENV_PRELUDE_FAILED:
        return other.environment.prelude
    if subject == "--wrap":
        return other.environment.wrap
    if finding.cause == ENV_VERSION_MISMATCH and imports:
        asked = subject in other.environment.imports if subject in imports else other.environment.imports
        return bool(asked and seen and not (seen.versions and seen.versions.timed_out))
    if variable := showing.variables.get(subject):
        again = other.variables.get(subject)
        return bool(again and again.named >= variable.named and seen and not seen.fallback)
    return True
