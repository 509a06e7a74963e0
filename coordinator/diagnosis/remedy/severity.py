"""How severe a fault of the network is for the workload, and what to do about it.

It is an error if no setting gets past it, a warning if the workload's defaults meet it, and otherwise
information. Every fix names the one choice that was made for the node.
"""

from collections.abc import Iterator, Sequence

from agent.diagnosis.network.addresses import DIAL_FAILURES
from agent.diagnosis.network.names import OWN_NAME
from agent.findings.causes import addresses, between_nodes, paths
from agent.findings.causes.own import PROBE_FAILED
from agent.findings.finding import ERROR, INFO, SEVERITIES, WARNING, Finding, evidence, walk
from coordinator import nodesets
from coordinator.diagnosis.network.between_nodes import node_networks
from coordinator.diagnosis.remedy.fit import Connection, Fit, default_ports_pass, needs
from coordinator.diagnosis.remedy.groups import Group, assessment_of
from coordinator.diagnosis.remedy.setups import setup_of
from coordinator.diagnosis.survey import Survey
from coordinator.workloads import PLAIN, workload
from coordinator.workloads.base import Manager, Setup
from probes.text import clip, listing

_ONLY_SLOW = (between_nodes.NET_LOSS, between_nodes.NET_SLOW_LINK)  # the job still runs
_UNAVOIDABLE = (
    paths.PORT_CANNOT_BIND,
    paths.NET_NAT,
    paths.NET_INTERFACE_DIFFERS,
    paths.NET_PROXY,
    paths.NET_IDLE_DROPPED,
)


class Weights:
    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._workload = survey.workload
        self._assessment = assessment = survey.derived(assessment_of)
        self._advice = {
            id(group): self._instruction(setup_of(assessment, group), group) for group in assessment.groups
        }

    def weigh(self, finding: Finding, nodes: Sequence[str]) -> Finding:
        connection = connection_of(self._survey, finding)
        if connection is None:
            return self._by_use(finding)
        if connection is Connection.OUTBOUND and self._survey.service_decides:
            return self._beside_the_service(finding, nodes)
        if not needs(self._workload, connection):
            if self._survey.workload_name in ("", PLAIN):  # the user's real workload may need it
                return finding
            return _as(finding, INFO, f"Nothing: {self._workload.title} makes no {connection.value}.")
        if not nodes:
            return finding if self._uses_login_name() else _as(finding, INFO, finding.fix)
        severities = (self._severity(finding, connection, node) for node in nodes)
        severity = min(severities, key=SEVERITIES.index)
        if (
            self._workload.manager is Manager.DEFAULT_ROUTE
            and finding.subject == self._survey.run.login.default_address
        ):
            why = f"{self._workload.title} gives workers this address, that of the default route"
            finding = finding._replace(evidence=(*finding.evidence, *evidence(why * bool(finding.subject))))
        return _as(finding, severity, self._fix(finding, connection, nodes))

    def _severity(self, finding: Finding, connection: Connection, node: str) -> str:
        fit = self._assessment.fit(node)
        if fit is None:
            return finding.severity
        if connection is Connection.OUTBOUND and finding.severity == ERROR:
            return ERROR  # no address works, or one that the user named fails
        is_met = self._is_met_by_default(finding, connection, node, fit)
        is_only_slow = finding.cause in _ONLY_SLOW
        if fit.blocked and fit.blocked[0] is connection:
            is_the_block = (
                is_met if connection is Connection.OUTBOUND else finding.subject in (fit.blocked[1], "")
            )
            return (WARNING if is_only_slow else ERROR) if is_the_block else INFO
        return WARNING if is_met else INFO

    def _is_met_by_default(self, finding: Finding, connection: Connection, node: str, fit: Fit) -> bool:
        if finding.cause is paths.NET_PORT_RANGE:
            plan = self._survey.run.plan
            ports = next(
                (
                    each.ports
                    for each in self._assessment.profiles[node].to_login
                    if each.name == finding.subject
                ),
                None,
            )
            are_named = ports and plan.ports_named and not set(ports.blocked) <= set(plan.default_ports)
            if are_named and finding.severity == WARNING:
                return True
            if ports and default_ports_pass(self._workload, ports):
                return False
        if connection is not Connection.OUTBOUND and self._passes_in_users_range(finding, connection, node):
            return False
        if not finding.subject and connection is not Connection.OUTBOUND:
            return True
        return any(each.subject in fit.defaults for each in walk([finding]))

    def _passes_in_users_range(self, finding: Finding, connection: Connection, node: str) -> bool:
        """Where no workload says where its listeners are, --port-range does."""
        if needs(workload(self._survey.workload_name), connection):
            return False
        profile, is_inbound = self._assessment.profiles[node], connection is Connection.INBOUND
        links = (link for link in (*profile.to_login, *profile.between) if link.network == finding.subject)
        is_only_slow = finding.cause in _ONLY_SLOW
        return not is_only_slow and any(
            (each.inbound if is_inbound else each.peers).in_range for each in links
        )

    def _uses_login_name(self) -> bool:
        manager, login = self._workload.manager, self._survey.run.login
        return manager is Manager.NAME or (manager is Manager.DEFAULT_ROUTE and not login.default_address)

    def _by_use(self, finding: Finding) -> Finding:
        """Faults that only some programs meet."""
        if finding.cause is paths.NET_PROXY and not self._workload.uses_proxy:
            return _as(finding, INFO, f"Nothing: {self._workload.title} does not use the proxy.")
        return finding

    def _beside_the_service(self, finding: Finding, nodes: Sequence[str]) -> Finding:
        """A path that loses large packets loses the service's too. The collector's ports concern nobody."""
        profiles = (self._assessment.profiles.get(node) for node in nodes)
        paths_used = {link.ip for profile in profiles if profile for link in profile.to_login}
        if finding.cause is paths.NET_MTU_BLACKHOLE and finding.subject in paths_used:
            return _as(finding, ERROR, finding.fix)
        if finding.cause is addresses.NET_NO_WORKING_ADDRESS:
            finding = finding._replace(summary="cannot reach dialback's own ports on the login node")
        return _as(
            finding, INFO, "Nothing: only dialback uses these ports. Your service decides the verdict."
        )

    def _fix(self, finding: Finding, connection: Connection, nodes: Sequence[str]) -> str:
        if connection is Connection.INBOUND and self._workload.has_broker:
            return finding.advice
        groups = self._assessment.groups
        group_of = self._assessment.group_of
        left_out = [node for node in nodes if not groups or group_of.get(node) is not groups[0]]
        ask = f"ask the site to {finding.request}" if finding.request else ""
        if not left_out:
            is_avoided = not ask or finding.cause.code in (*DIAL_FAILURES, paths.NET_PORT_RANGE.code)
            return self._advice[id(groups[0])] + ("" if is_avoided else f" To correct the cause, {ask}.")
        who = "these nodes" if len(left_out) == len(nodes) else clip(nodesets.fold(left_out), 60)
        if len(nodes) == 1 and nodes[0] in group_of:
            own = self._advice[id(group_of[nodes[0]])]
            return f"No one setting serves all nodes. Leave {who} out, or start their workers apart: {own}"
        is_own_fix = finding.cause is addresses.NET_NO_WORKING_ADDRESS or not ask
        fix = finding.advice if is_own_fix else f"A{ask[1:]}."
        return f"{fix} Until then, leave {who} out." if groups else fix

    def _instruction(self, setup: Setup, group: Group) -> str:
        parts = []
        if login := setup.login:
            if login.address:
                parts.append(
                    f"give workers {login.address}" + f" ({login.interface})" * bool(login.interface)
                )
            if any(link and link.ports.blocked for link, _ in group.links) or not login.address:
                parts.append(
                    "use ports {}-{}".format(*login.port_range)
                    if login.port_range
                    else f"use port {login.port}"
                )
        if group.choice.network:
            parts.append(f"use {listing(setup.nodes.interfaces) or group.choice.network} between the nodes")
        if setup.nodes.port_range:
            parts.append("keep the workers' own ports within {}-{}".format(*setup.nodes.port_range))
        sentence = ", and ".join(parts)
        tool = self._survey.workload_name
        return (
            f"{sentence[0].upper()}{sentence[1:]}."
            + f" `coordinator report --for {tool}` prints the settings." * bool(tool)
        )


def connection_of(survey: Survey, finding: Finding) -> Connection | None:
    """The kind of connection that it breaks, if the choice of address, ports or network bears on it."""
    hosts, networks = survey.derived(_subjects)
    for each in walk([finding]):
        if each.untested or each.cause in _UNAVOIDABLE:
            return None
        if each.cause is paths.NET_INBOUND_BLOCKED:
            return Connection.INBOUND
        if each.cause is paths.NET_PEER_BLOCKED or each.subject in networks:
            return Connection.PEERS
        if each.subject in hosts:
            return Connection.OUTBOUND
    return None


def _subjects(survey: Survey) -> tuple[set[str], set[str]]:
    networks = {OWN_NAME, *(network.name for network in survey.derived(node_networks))}
    return {address.host for address in survey.run.plan.addresses}, networks


def untested_needs(survey: Survey) -> Iterator[Finding]:
    """A workload that the user named cannot be `ok` on connections that were not tried."""
    if not survey.workload_is_asked_for:
        return
    assessment, name = survey.derived(assessment_of), survey.workload_name
    for node, observed in survey.answered().items():
        fit = assessment.fit(node)
        for connection in (
            fit.untested if fit and observed.result.hostname != survey.run.login.hostname else ()
        ):
            if connection is not Connection.PEERS or len(survey.nodes) > 1:
                yield Finding(
                    PROBE_FAILED,
                    WARNING,
                    f"{survey.workload.title} needs {connection.value}, which are untested",
                    connection.name.lower(),
                    fix=f"Test them with `coordinator run --workload {name}`"
                    + ", and add --one-job so that the nodes run at the same time."
                    * (connection is Connection.PEERS),
                    nodes=(node,),
                    untested=True,
                )


def _as(finding: Finding, severity: str, fix: str, *, at_most: bool = False) -> Finding:
    """Its symptoms get the same fix, and are no more severe than it."""
    own = max(severity, finding.severity, key=SEVERITIES.index) if at_most else severity
    children = tuple(_as(child, severity, fix, at_most=True) for child in finding.children)
    return finding._replace(severity=own, fix=fix, children=children)
