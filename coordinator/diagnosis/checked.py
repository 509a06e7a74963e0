"""A run's `checked`: adds what only the coordinator knows to agent/diagnosis/checked.py."""

from collections.abc import Iterator, Sequence

from agent.diagnosis.checked import checks_of, is_fault
from agent.findings.causes.between_nodes import NET_LINK_MISSING, NET_SHARED_BRIDGE
from agent.findings.checks import Check
from agent.findings.finding import Finding
from coordinator.diagnosis import script
from coordinator.diagnosis.network.coverage import gaps_of
from coordinator.diagnosis.survey import Survey
from coordinator.schedulers import adapter_or_plain
from coordinator.schedulers.job_spec import JobSpec
from probes.network import peers
from probes.probe import NOT_ASKED, NOT_IN_USE


def checked(survey: Survey, findings: Sequence[Finding]) -> Iterator[Check]:
    reached = {survey.nodes[name].label for name in survey.answered()}
    nodes = {
        name: node.observed
        for name, node in survey.nodes.items()
        if node.observed or node.label not in reached
    }
    for check in checks_of(nodes, findings, gaps_of(survey), _fails):
        if survey.run.group_by:
            check = check._replace(nodes=tuple(dict.fromkeys(survey.nodes[n].label for n in check.nodes)))
        yield _with_working_option(survey, check)
    yield from script.checked(survey)


def _fails(finding: Finding) -> bool:
    """A blocked connection has not passed, even if this workload can do without it."""
    is_block = finding.probe in ("inbound", "peers") and finding.cause not in (
        NET_LINK_MISSING,
        NET_SHARED_BRIDGE,
    )
    return is_block or is_fault(finding)


def _with_working_option(survey: Survey, check: Check) -> Check:
    scheduler = adapter_or_plain(survey.run.scheduler)
    if (check.probe, check.reason) == ("transfer", NOT_ASKED):
        if scheduler.transfer_obstacle(JobSpec()):
            return check._replace(reason=NOT_IN_USE, option=None)
    elif check.reason == peers.ALONE and not any(job.size > 1 for job in survey.run.jobs):
        if "--one-job" in scheduler.options:
            return check._replace(option="--one-job" if len(survey.nodes) > 1 else "--one-job --count 2")
        if not survey.run.plan.settings_of(peers.Settings).asked:  # a node then waits longer for others
            return check._replace(option="--probes default,peers")
    return check
