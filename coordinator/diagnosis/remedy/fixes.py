"""The fix for a fault of the network. Every one names the choice that was made for its nodes."""

from collections.abc import Iterator, Sequence

from agent.diagnosis.network.addresses import DIAL_FAILURES
from agent.findings.causes.paths import NET_PORT_RANGE
from agent.findings.finding import Finding
from coordinator import nodesets
from coordinator.diagnosis.remedy.groups import Group, assessment_of
from coordinator.diagnosis.remedy.setups import setup_of
from coordinator.diagnosis.remedy.ways import chosen_way, untried_probes
from coordinator.diagnosis.survey import Survey
from coordinator.workloads import IN_JOB, PLAIN, PROXY, REVERSE_TUNNEL, TUNNEL
from coordinator.workloads.base import Setup
from probes.text import clip, listing

# A firewall that a setting avoids may well be the site's policy, so nothing is asked of the site.
_POLICY = (*DIAL_FAILURES, NET_PORT_RANGE.code)
WAY_STEPS = {
    IN_JOB: "Start the manager on a compute node, in one job with its workers: the nodes reach one another.",
    PROXY: "Connect through the job's proxy, if your worker follows the proxy variables.",
    TUNNEL: "Connect through an ssh tunnel, if the site's rules allow it.",
    REVERSE_TUNNEL: "Connect through ssh tunnels that the login node opens, if the site's rules allow it.",
}


def fix_for(survey: Survey, finding: Finding, nodes: Sequence[str]) -> str:
    assessment, instructions = survey.derived(assessment_of), survey.derived(_instructions)
    groups, group_of = assessment.groups, assessment.group_of
    left_out = [node for node in nodes if not groups or group_of.get(node) is not groups[0]]
    if not left_out:
        asks = finding.request and finding.cause.code not in _POLICY
        cure = f" To correct the cause, ask the site to {finding.request}." if asks else ""
        return instructions[id(groups[0])] + cure
    who = "these nodes" if len(left_out) == len(nodes) else clip(nodesets.fold(left_out), 60)
    way = survey.derived(chosen_way)
    has_way = way and survey.derived(_on_the_way).issuperset(left_out)
    if len(nodes) == 1 and nodes[0] in group_of and not has_way:
        own = instructions[id(group_of[nodes[0]])]
        return f"No one setting serves all nodes. Leave {who} out, or start their workers apart: {own}"
    # The node's own fix may name an address that does not suit the workload; one with symptoms cannot.
    is_sound = not finding.request or (finding.children and finding.request in finding.fix)
    fix = finding.advice if is_sound else f"Ask the site to {finding.request}."
    if way and has_way:
        return f"{WAY_STEPS[way.name]} {settings_pointer(survey)} Or else: {fix}"
    if groups or way:
        return f"{fix} Until then, leave {who} out."
    return f"{fix} {survey.derived(worth_trying)}".rstrip()


def settings_pointer(survey: Survey) -> str:
    way = f" --way {survey.way}" * bool(survey.way)
    return f"`coordinator report --for {survey.workload_name or PLAIN}{way}` prints the settings."


def worth_trying(survey: Survey) -> str:
    probes = untried_probes(survey)
    ways = " or ".join({"via_proxy": "the job's proxy", "tunnel": "an ssh tunnel"}[name] for name in probes)
    options = f"--probes default,{','.join(probes)}"
    if survey.workload_name not in (survey.run.workload, PLAIN):
        options += f" --workload {survey.workload_name}"
    return f"To try {ways}, run it again with `{options}`." if probes else ""


def _on_the_way(survey: Survey) -> set[str]:
    way = survey.derived(chosen_way)
    return set(way.nodes if way else ())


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
        if login.is_slow:
            yield "allow them 10 s or more to connect"
    if group.choice.network:
        yield f"use {listing(setup.nodes.interfaces) or group.choice.network} between the nodes"
    if setup.nodes.port_range:
        yield "keep the workers' own ports within {}-{}".format(*setup.nodes.port_range)
