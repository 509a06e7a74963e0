"""A workload that the user named cannot be `ok` on connections that were not tried."""

from collections.abc import Iterator

from agent.diagnosis.observed import Observed
from agent.findings.causes.own import PROBE_FAILED
from agent.findings.finding import WARNING, Finding, evidence
from coordinator.diagnosis.remedy.fit import Connection, needs
from coordinator.diagnosis.remedy.groups import assessment_of
from coordinator.diagnosis.survey import Survey
from probes.network import inbound, peers
from probes.network.endpoints import NO_ENDPOINT
from probes.network.session import BEHIND_CCB, BEHIND_NAT


def untested_needs(survey: Survey) -> Iterator[Finding]:
    assessment = survey.derived(assessment_of)
    for node, observed in survey.answered().items() if survey.workload_is_asked_for else ():
        fit = assessment.fit(node)
        if observed.result.hostname == survey.run.login.hostname:
            continue
        for connection in fit.untested if fit else _beyond_a_pilot(survey, observed):
            if connection is not Connection.PEERS or len(survey.nodes) > 1:
                yield _finding(survey, observed, connection)._replace(nodes=(node,))


def _beyond_a_pilot(survey: Survey, observed: Observed) -> list[Connection]:
    """One that dials only the addresses that it was given shows nothing of connections to its node."""
    tool = survey.workload
    beyond = [Connection.PEERS] if tool.has_broker else [Connection.INBOUND, Connection.PEERS]
    return [] if observed.result.job else [each for each in beyond if needs(tool, each)]


def _finding(survey: Survey, observed: Observed, connection: Connection) -> Finding:
    is_inbound, title = connection is Connection.INBOUND, survey.workload.title
    seen = observed.get(inbound.Observation) if is_inbound else observed.get(peers.Observation)
    why = seen.skipped if seen else ""
    if why in (BEHIND_NAT, BEHIND_CCB):
        fix = f"The login node can seldom connect through NAT. Start {title}'s manager on a compute node."
    elif why == NO_ENDPOINT:
        fix = "The test needs the collector. Run it again with a free --port that these nodes can reach."
    else:
        together = "" if is_inbound else ", and add --one-job so that the nodes run at the same time"
        fix = f"Run it again with `coordinator run --workload {survey.workload_name}`{together}."
    summary = f"{title} needs {connection.value}, which are untested"
    subject = "inbound" if is_inbound else "peers"
    return Finding(PROBE_FAILED, WARNING, summary, subject, evidence=evidence(why), fix=fix, untested=True)
