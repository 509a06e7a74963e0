"""What came of dialling back. A block that is the same on every node is the site's policy, not a fault."""

from collections.abc import Iterator

from agent.diagnosis.network.outcome import Outcome, dial_outcome
from agent.findings.causes.paths import NET_INBOUND_BLOCKED
from agent.findings.finding import ERROR, INFO, WARNING, Finding, evidence
from agent.findings.report import OK, UNTESTED
from coordinator.diagnosis.survey import Survey, SurveyedNode
from probes.network import inbound, ports
from probes.network.protocol import node_dial_timeout
from probes.network.session import BEHIND_CCB
from probes.text import count


def severity_of_block(asked: bool, some_pass: bool) -> str:
    return ERROR if asked else WARNING if some_pass else INFO


def outcomes_by_node(survey: Survey) -> dict[str, Outcome]:
    """Less the nodes whose probe sent nothing, which another rule reports."""
    return {name: outcome for name, node in survey.nodes.items() if (outcome := _outcome_at(survey, node))}


def _outcome_at(survey: Survey, surveyed: SurveyedNode) -> Outcome | None:
    observed = surveyed.observed
    observation = observed.get(inbound.Observation) if observed else None
    if observed is None or observation is None:
        return None
    if observation.dial is None:
        return Outcome(UNTESTED, observation.skipped, 0.0)
    outcome = dial_outcome(observation.dial, node_dial_timeout(survey.run.plan.dial_timeout))
    if outcome.code != OK and surveyed.node and "behind CCB" in surveyed.node.words:
        return Outcome(UNTESTED, BEHIND_CCB, 0.0)
    return outcome


def rule(survey: Survey) -> Iterator[Finding]:
    plan = survey.run.plan
    outcomes = survey.derived(outcomes_by_node)
    passed = sum(outcome.code == OK for outcome in outcomes.values())
    # The sites of one pool have policies of their own, so a node is compared only within its group.
    groups = {_group(survey.nodes[name]) for name, outcome in outcomes.items() if outcome.code == OK}
    asked, span = plan.settings_of(inbound.Settings).asked, plan.settings_of(ports.Settings)
    for name, outcome in outcomes.items():
        if outcome.code not in (OK, UNTESTED):
            differs = _group(survey.nodes[name]) in groups
            yield Finding(
                NET_INBOUND_BLOCKED,
                severity_of_block(asked, differs),
                "the login node cannot connect to a listener there",
                evidence=evidence(
                    f"a port {f'of {span.low}-{span.high}' if span.low else 'that the kernel chose'}: "
                    + _from_login(outcome.detail),
                    f"it can connect to {count(passed, 'other node')}" if passed else "",
                ),
                nodes=(name,),
            )


def _group(surveyed: SurveyedNode) -> str:
    if surveyed.job and surveyed.job.job.group:
        return surveyed.job.job.group
    return surveyed.name if surveyed.node and surveyed.node.pilot else ""


def _from_login(detail: str) -> str:
    """An outcome is worded for a node's dial to a port that may be shut. This port was open."""
    return detail.replace("the node", "the login node").replace("nothing listens, or ", "")
