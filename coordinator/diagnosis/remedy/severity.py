"""How severe a fault of the network is for the workload.

It is an error if no setting gets past it, a warning if the workload's defaults meet it, and otherwise
information.
"""

from collections.abc import Sequence

from agent.diagnosis.network.names import OWN_NAME, PEER_NAMES
from agent.findings.causes import addresses, between_nodes, paths
from agent.findings.causes.environment import ENV_BAD_SETTING
from agent.findings.finding import ERROR, INFO, SEVERITIES, WARNING, Finding, evidence, walk
from coordinator.diagnosis.network.between_nodes import node_networks
from coordinator.diagnosis.remedy.fit import Connection, Fit, default_ports_pass, needs
from coordinator.diagnosis.remedy.fixes import fix_for
from coordinator.diagnosis.remedy.groups import assessment_of
from coordinator.diagnosis.survey import Survey
from coordinator.workloads import PLAIN, WORKLOADS, workload
from coordinator.workloads.base import Manager, Peers

_ONLY_SLOW = (between_nodes.NET_LOSS, between_nodes.NET_SLOW_LINK)  # the job still runs
_UNAVOIDABLE = (
    paths.PORT_CANNOT_BIND,
    paths.NET_NAT,
    paths.NET_INTERFACE_DIFFERS,
    paths.NET_PROXY,
    paths.NET_PROXY_ONLY,
    paths.NET_IDLE_DROPPED,
)
_BETWEEN_NODES = (paths.NET_PEER_BLOCKED, between_nodes.NET_SHARED_BRIDGE, between_nodes.NET_LINK_MISSING)


class Weights:
    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._workload = survey.workload
        self._assessment = survey.derived(assessment_of)
        self._weighed: dict[tuple[Finding, int, int], Finding] = {}

    def weigh(self, finding: Finding, nodes: Sequence[str]) -> Finding:
        """A lone node counts only by its profile and its group, which most nodes share."""
        if len(nodes) != 1:
            return self._weigh(finding, nodes)
        key = (
            finding,
            id(self._assessment.profiles.get(nodes[0])),
            id(self._assessment.group_of.get(nodes[0])),
        )
        if (weighed := self._weighed.get(key)) is None:
            weighed = self._weighed[key] = self._weigh(finding, nodes)
        return weighed

    def _weigh(self, finding: Finding, nodes: Sequence[str]) -> Finding:
        if finding.cause is paths.NET_TUNNEL_FAILED and all(map(self._assessment.group_of.get, nodes)):
            return _as(finding, INFO, finding.fix)  # they need no tunnel
        if finding.cause is paths.NET_SLOW_CONNECT:
            fits = filter(None, map(self._assessment.fit, nodes))
            is_met = self._workload.gives_up_soon and any(finding.subject in fit.defaults for fit in fits)
            return _as(finding, WARNING, fix_for(self._survey, finding, nodes)) if is_met else finding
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
        if connection is Connection.INBOUND and self._workload.has_broker:
            return _as(finding, severity, finding.cause.advice)
        return _as(finding, severity, fix_for(self._survey, finding, nodes))

    def _severity(self, finding: Finding, connection: Connection, node: str) -> str:
        fit = self._assessment.fit(node)
        if fit is None:
            return finding.severity
        if connection is Connection.OUTBOUND and finding.severity == ERROR:
            return ERROR  # no address works, or one that the user named fails
        is_met = self._is_met_by_default(finding, connection, node, fit)
        is_only_slow = finding.cause in _ONLY_SLOW
        if fit.blocked and fit.blocked[0] is connection:
            if connection is Connection.OUTBOUND:
                return ERROR if is_met else INFO
            # One network is enough, so the site is asked about the best. The others are not harmless.
            if finding.subject in (fit.blocked[1], "") and not is_only_slow:
                return ERROR
            is_met = is_met or bool(finding.request)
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
        if connection is Connection.PEERS and self._workload.peers is Peers.EVERY:
            is_its_kind = self._workload.ipv6 or ":" not in finding.subject
            return is_its_kind and finding.subject not in (OWN_NAME, PEER_NAMES)
        return any(each.subject in fit.defaults for each in walk([finding]))

    def _passes_in_users_range(self, finding: Finding, connection: Connection, node: str) -> bool:
        """Where no workload says where its listeners are, --port-range does."""
        if needs(workload(self._survey.workload_name), connection):
            return False
        profile, is_inbound = self._assessment.profiles[node], connection is Connection.INBOUND
        links = (link for link in (*profile.to_login, *profile.between) if link.network == finding.subject)
        every = (each.inbound if is_inbound else each.peers for each in links)
        return finding.cause not in _ONLY_SLOW and any(each.in_range and not each.span for each in every)

    def _uses_login_name(self) -> bool:
        manager, login = self._workload.manager, self._survey.run.login
        return manager is Manager.NAME or (manager is Manager.DEFAULT_ROUTE and not login.default_address)

    def _by_use(self, finding: Finding) -> Finding:
        """Faults that only some programs meet."""
        if finding.cause in (paths.NET_PROXY, paths.NET_PROXY_ONLY) and not self._workload.uses_proxy:
            return _as(finding, INFO, f"Nothing: {self._workload.title} does not use the proxy.")
        if finding.cause is ENV_BAD_SETTING and self._is_for_another_tool(finding.subject):
            return _as(
                finding, INFO, f"Nothing for {self._workload.title}, which does not read it. {finding.fix}"
            )
        return finding

    def _is_for_another_tool(self, variable: str) -> bool:
        readers = [name for name in WORKLOADS if variable.startswith(workload(name).variables)]
        return bool(readers) and self._survey.workload_name not in ("", PLAIN, *readers)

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


def connection_of(survey: Survey, finding: Finding) -> Connection | None:
    """The kind of connection that it breaks, if the choice of address, ports or network bears on it."""
    hosts, networks = survey.derived(_subjects)
    for each in walk([finding]):
        if each.untested or each.cause in _UNAVOIDABLE:
            return None
        if each.cause is paths.NET_INBOUND_BLOCKED:
            return Connection.INBOUND
        if each.cause in _BETWEEN_NODES or each.subject in networks:
            return Connection.PEERS
        if each.subject in hosts:
            return Connection.OUTBOUND
    return None


def _subjects(survey: Survey) -> tuple[set[str], set[str]]:
    networks = {OWN_NAME, PEER_NAMES, *(network.name for network in survey.derived(node_networks))}
    return {address.host for address in survey.run.plan.addresses}, networks


def _as(finding: Finding, severity: str, fix: str, *, at_most: bool = False) -> Finding:
    """Its symptoms get the same fix, and are no more severe than it."""
    own = max(severity, finding.severity, key=SEVERITIES.index) if at_most else severity
    children = tuple(_as(child, severity, fix, at_most=True) for child in finding.children)
    return finding._replace(severity=own, fix=fix, children=children)
