"""What came of dialling back. A block that is the same on every node is the site's policy, not a fault."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agent.diagnosis.network.outcome import Outcome, dial_outcome
from agent.findings.causes.paths import NET_INBOUND_BLOCKED
from agent.findings.finding import ERROR, INFO, WARNING, Finding, evidence
from agent.findings.report import OK, UNTESTED
from coordinator.diagnosis.network.links import Networks
from coordinator.diagnosis.network.open_span import common_span, covers
from coordinator.diagnosis.survey import Survey, SurveyedNode
from probes.network import inbound, ports
from probes.network.protocol import node_dial_timeout
from probes.network.session import BEHIND_CCB
from probes.text import count


class DialBack(NamedTuple):
    network: str
    address: str  # the node's
    in_range: bool
    outcome: Outcome
    span_passes: bool = False  # it failed, but the run's common span of the range passes


def _every_dial(survey: Survey) -> dict[str, list[DialBack]]:
    networks, span = survey.derived(Networks), survey.run.plan.settings_of(ports.Settings)
    timeout = node_dial_timeout(survey.run.plan.dial_timeout)
    found = {}
    for name, observed in survey.answered().items():
        if (seen := observed.get(inbound.Observation)) is None:
            continue
        node = survey.nodes[name].node
        range_ports = range(span.low, span.high + 1) if seen.range_ports is None else seen.range_ports
        dials, spanned = [], {each.address for each in seen.spans if covers(survey, each.low, each.high)}
        for dial in (seen.dial, *seen.others) if seen.dial else ():
            outcome = dial_outcome(dial, timeout)
            if outcome.code != OK and node and "behind CCB" in node.words:
                outcome = Outcome(UNTESTED, BEHIND_CCB, 0.0)
            in_range, network = dial.port in range_ports, networks.name_at(name, dial.host)
            dials.append(DialBack(network, dial.host, in_range, outcome, in_range and dial.host in spanned))
        found[name] = dials or [DialBack("", "", False, Outcome(UNTESTED, seen.skipped, 0.0))]
    return found


def dial_backs(survey: Survey) -> dict[str, list[DialBack]]:
    """The conclusive ones, by node. First comes that on the best path, and in the range if there is one."""
    return {
        name: [dial for dial in dials if dial.outcome.code != UNTESTED]
        for name, dials in survey.derived(_every_dial).items()
    }


def outcomes_by_node(survey: Survey) -> dict[str, Outcome]:
    """On the best path. Less the nodes whose probe sent nothing, which another rule reports."""
    return {name: dials[0].outcome for name, dials in survey.derived(_every_dial).items()}


def shut_nodes(survey: Survey, network: str, in_range: bool) -> set[str]:
    """Those that refuse the login node on this network or, where it could not try that, on every other."""
    shut = set()
    for name, every in survey.derived(dial_backs).items():
        dials = [dial for dial in every if dial.in_range == in_range]
        dials = [dial for dial in dials if dial.network == network] or dials
        if dials and all(dial.outcome.code != OK for dial in dials):
            shut.add(name)
    return shut


def rule(survey: Survey) -> Iterator[Finding]:
    by_node, networks = survey.derived(dial_backs), survey.derived(Networks)
    # The sites of one pool have policies of their own, so a node is compared only within its group.
    passed = Counter(
        (_group(survey.nodes[name]), dial.network, dial.in_range)
        for name, dials in by_node.items()
        for dial in dials
        if dial.outcome.code == OK
    )
    passing_groups = {(group, in_range) for group, _, in_range in passed}
    asked = survey.run.plan.settings_of(inbound.Settings).asked
    for name, dials in by_node.items():
        failed = [dial for dial in dials if dial.outcome.code != OK]
        for network in dict.fromkeys(dial.network for dial in failed):
            here = [dial for dial in failed if dial.network == network]
            group, first = _group(survey.nodes[name]), here[0]
            others = passed[group, network, first.in_range]
            if first is not dials[0]:
                severity = INFO  # the best path works
            elif len(failed) < len(dials):
                severity = WARNING if asked or others else INFO
            else:
                severity = ERROR if asked else WARNING if (group, first.in_range) in passing_groups else INFO
            partly = len(here) < sum(dial.network == network for dial in dials)
            which = f" on {port_kind(survey, first.in_range)}" if partly else ""
            where = f" over {networks.interface(network)}" if len(here) < len(dials) else ""
            yield Finding(
                NET_INBOUND_BLOCKED,
                severity,
                f"the login node cannot connect to a listener there{which}{where}",
                network,
                evidence=evidence(
                    *_details(survey, here),
                    f"it can connect to {count(others, 'other node')}" if others else "",
                ),
                fix=NET_INBOUND_BLOCKED.advice,
                request=f"allow TCP from the login node to these nodes in {network or 'their network'}, "
                f"on {needed_ports(survey, first.in_range)}",
                nodes=(name,),
            )


def port_kind(survey: Survey, in_range: bool) -> str:
    span = survey.run.plan.settings_of(ports.Settings)
    return f"a port of {span.low}-{span.high}" if in_range else "a port that the kernel chose"


def needed_ports(survey: Survey, in_range: bool) -> str:
    span = survey.run.plan.settings_of(ports.Settings)
    can_be_confined = survey.workload.manager or survey.workload.takes_node_ports
    if in_range and can_be_confined:
        return f"ports {span.low}-{span.high}"
    return (
        "ports 1024-65535"
        if span.low or not can_be_confined
        else "ports 1024-65535, or on a range of their choice"
    )


def _details(survey: Survey, failed: Sequence[DialBack]) -> Iterator[str]:
    """An outcome is worded for a node's dial to a port that may be shut. These ports were open."""
    for dial in failed:
        detail = dial.outcome.detail.replace("the node", "the login node").replace("nothing listens, or ", "")
        yield f"{port_kind(survey, dial.in_range)}: {detail}"
        if dial.span_passes:
            yield span_words(survey)


def span_words(survey: Survey) -> str:
    span = survey.derived(common_span)
    return "a sample of ports {}-{} does pass".format(*span) if span else ""


def _group(surveyed: SurveyedNode) -> str:
    if surveyed.job and surveyed.job.job.group:
        return surveyed.job.job.group
    return surveyed.name if surveyed.node and surveyed.node.pilot else ""
