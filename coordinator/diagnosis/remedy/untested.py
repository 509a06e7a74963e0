"""A workload that the user named cannot be `ok` on connections that were not tried."""

from collections.abc import Iterator

from agent.diagnosis.observed import Observed
from agent.findings.causes.own import PROBE_FAILED
from agent.findings.finding import WARNING, Finding, evidence
from coordinator.diagnosis.remedy.fit import Connection
from coordinator.diagnosis.remedy.groups import assessment_of
from coordinator.diagnosis.survey import Survey
from probes.network import inbound, peers
from probes.network.session import BEHIND_NAT


def untested_needs(survey: Survey) -> Iterator[Finding]:
    assessment = survey.derived(assessment_of)
    for node, observed in survey.answered().items() if survey.workload_is_asked_for else ():
        fit = assessment.fit(node)
        if fit is None or observed.result.hostname == survey.run.login.hostname:
            continue
        for connection in fit.untested:
            if connection is not Connection.PEERS or len(survey.nodes) > 1:
                yield _finding(survey, observed, connection)._replace(nodes=(node,))


def _finding(survey: Survey, observed: Observed, connection: Connection) -> Finding:
    is_inbound, title = connection is Connection.INBOUND, survey.workload.title
    seen = observed.get(inbound.Observation) if is_inbound else observed.get(peers.Observation)
    why = seen.skipped if seen else ""
    if why == BEHIND_NAT:
        fix = f"The login node can seldom connect through NAT. Start {title}'s manager on a compute node."
    else:
        together = "" if is_inbound else ", and add --one-job so that the nodes run at the same time"
        fix = f"Run it again with `coordinator run --workload {survey.workload_name}`{together}."
    summary = f"{title} needs {connection.value}, which are untested"
    subject = "inbound" if is_inbound else "peers"
    return Finding(PROBE_FAILED, WARNING, summary, subject, evidence=evidence(why), fix=fix, untested=True)
