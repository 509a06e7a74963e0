"""What came of dialling back. A block that is the same on every node is the site's policy, not a fault."""

from collections.abc import Iterator

from agent.diagnosis.causes.paths import NET_INBOUND_BLOCKED
from agent.diagnosis.finding import ERROR, INFO, WARNING, Finding, evidence
from agent.diagnosis.network.fate import Fate, fate_of
from agent.diagnosis.report import OK, UNTESTED
from coordinator.diagnosis.survey import Survey, Surveyed
from probes.network import inbound, ports
from probes.network.protocol import node_dial_timeout
from probes.network.visit import BEHIND_CCB
from probes.text import count


def severity_of_block(asked: bool, some_pass: bool) -> str:
    return ERROR if asked else WARNING if some_pass else INFO


def fates_by_node(survey: Survey) -> dict[str, Fate]:
    """Less the nodes whose probe sent nothing, which another rule reports."""
    return {name: fate for name, node in survey.nodes.items() if (fate := _fate_at(survey, node))}


def _fate_at(survey: Survey, surveyed: Surveyed) -> Fate | None:
    observed = surveyed.observed
    observation = observed.get(inbound.Observation) if observed else None
    if observed is None or observation is None:
        return None
    if observation.dial is None:
        return Fate(UNTESTED, observation.skipped, 0.0)
    fate = fate_of(observation.dial, node_dial_timeout(survey.run.plan.dial_timeout))
    if fate.outcome != OK and surveyed.node and "behind CCB" in surveyed.node.words:
        return Fate(UNTESTED, BEHIND_CCB, 0.0)
    return fate


def rule(survey: Survey) -> Iterator[Finding]:
    plan = survey.run.plan
    fates = survey.derived(fates_by_node)
    passed = sum(fate.outcome == OK for fate in fates.values())
    # The sites of one pool have policies of their own, so a node is compared only within its group.
    groups = {_group(survey.nodes[name]) for name, fate in fates.items() if fate.outcome == OK}
    asked, span = plan.settings_of(inbound.Settings).asked, plan.settings_of(ports.Settings)
    for name, fate in fates.items():
        if fate.outcome not in (OK, UNTESTED):
            differs = _group(survey.nodes[name]) in groups
            yield Finding(
                NET_INBOUND_BLOCKED,
                severity_of_block(asked, differs),
                "the login node cannot connect to a listener there",
                evidence=evidence(
                    f"a port {f'of {span.low}-{span.high}' if span.low else 'that the kernel chose'}: "
                    + _from_login(fate.detail),
                    f"it can connect to {count(passed, 'other node')}" if passed else "",
                ),
                nodes=(name,),
            )


def _group(surveyed: Surveyed) -> str:
    if surveyed.job and surveyed.job.job.group:
        return surveyed.job.job.group
    return surveyed.name if surveyed.node and surveyed.node.pilot else ""


def _from_login(detail: str) -> str:
    """A fate is worded for a node's dial to a port that may be shut. This port was open."""
    return detail.replace("the node", "the login node").replace("nothing listens, or ", "")
