"""The fix for a fault of the network. Every one names the choice that was made for its nodes."""

from collections.abc import Iterator, Sequence

from agent.diagnosis.network.addresses import DIAL_FAILURES
from agent.findings.causes.paths import NET_PORT_RANGE
from agent.findings.finding import Finding
from coordinator import nodesets
from coordinator.diagnosis.remedy.groups import Group, assessment_of
from coordinator.diagnosis.remedy.setups import setup_of
from coordinator.diagnosis.survey import Survey
from coordinator.workloads.base import Setup
from probes.text import clip, listing

# A firewall that a setting avoids may well be the site's policy, so nothing is asked of the site.
_POLICY = (*DIAL_FAILURES, NET_PORT_RANGE.code)


def fix_for(survey: Survey, finding: Finding, nodes: Sequence[str]) -> str:
    assessment, instructions = survey.derived(assessment_of), survey.derived(_instructions)
    groups, group_of = assessment.groups, assessment.group_of
    left_out = [node for node in nodes if not groups or group_of.get(node) is not groups[0]]
    if not left_out:
        asks = finding.request and finding.cause.code not in _POLICY
        cure = f" To correct the cause, ask the site to {finding.request}." if asks else ""
        return instructions[id(groups[0])] + cure
    who = "these nodes" if len(left_out) == len(nodes) else clip(nodesets.fold(left_out), 60)
    if len(nodes) == 1 and nodes[0] in group_of:
        own = instructions[id(group_of[nodes[0]])]
        return f"No one setting serves all nodes. Leave {who} out, or start their workers apart: {own}"
    # The node's own fix may name an address that does not suit the workload; one with symptoms cannot.
    is_sound = not finding.request or (finding.children and finding.request in finding.fix)
    fix = finding.advice if is_sound else f"Ask the site to {finding.request}."
    return f"{fix} Until then, leave {who} out." if groups else fix


def _instructions(survey: Survey) -> dict[int, str]:
    assessment, tool = survey.derived(assessment_of), survey.workload_name
    pointer = f" `coordinator report --for {tool}` prints the settings." if tool else ""
    sentences = {id(g): ", and ".join(_steps(setup_of(assessment, g), g)) for g in assessment.groups}
    return {group: f"{text[0].upper()}{text[1:]}.{pointer}" for group, text in sentences.items()}


def _steps(setup: Setup, group: Group) -> Iterator[str]:
    if login := setup.login:
        if login.address:
            yield f"give workers {login.address}" + (f" ({login.interface})" if login.interface else "")
        if any(link and link.ports.blocked for link, _ in group.links) or not login.address:
            yield (
                "use ports {}-{}".format(*login.port_range) if login.port_range else f"use port {login.port}"
            )
    if group.choice.network:
        yield f"use {listing(setup.nodes.interfaces) or group.choice.network} between the nodes"
    if setup.nodes.port_range:
        yield "keep the workers' own ports within {}-{}".format(*setup.nodes.port_range)
