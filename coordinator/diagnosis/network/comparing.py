"""Sets a failure beside what the other nodes saw."""

import statistics
from collections import defaultdict

from agent.diagnosis.network.addresses import DIAL_FAILURES
from agent.diagnosis.network.path import CLOCK_TOLERANCE
from agent.diagnosis.network.reach import reaches_of
from agent.diagnosis.network.services import targets_of
from agent.findings.causes.paths import CLOCK_SKEW
from agent.findings.finding import INFO, LIKELY, Finding, evidence
from coordinator.diagnosis.survey import Survey
from probes.network import hello, targets
from probes.text import duration

Times = dict[str, dict[str, float]]  # by address or target, how long each node that reached it took


def beside_the_others(survey: Survey, findings: list[Finding]) -> list[Finding]:
    times: Times = defaultdict(dict)
    for name, observed in survey.answered().items():
        reaches = [(reach.address.host, reach) for reach in observed.derived(reaches_of)]
        reaches += [(target.name, reach) for target, reach in observed.derived(targets_of)]
        for subject, reach in reaches:
            if reach.works:
                times[subject][name] = reach.outcome.seconds
    pool = {target.name for target in survey.run.plan.settings_of(targets.Settings).targets if target.role}
    return [
        _unneeded(finding) if finding.subject in pool - times.keys() else _compared(finding, times, survey)
        for finding in findings
    ]


def _compared(finding: Finding, times: Times, survey: Survey) -> Finding:
    finding = finding._replace(children=tuple(_compared(child, times, survey) for child in finding.children))
    if finding.cause.code not in DIAL_FAILURES or not times.get(finding.subject):
        return finding
    others = times[finding.subject]
    who = f"{len(others):,} other nodes connect" if len(others) > 1 else f"{next(iter(others))} connects"
    if len(others) > 1 and len(others) + len(finding.nodes) == len(survey.nodes):
        who = f"the other {len(others):,} nodes connect"
    words = f"{who} in {duration(statistics.median(others.values()))}"
    return finding._replace(evidence=(*finding.evidence, *evidence(words)))


def _unneeded(finding: Finding) -> Finding:
    """No node reaches this daemon of the pool there, and still they ran jobs."""
    return finding._replace(
        severity=INFO,
        evidence=(*finding.evidence, *evidence("the jobs ran, so the nodes reach the pool another way")),
        fix="This matters only to a glidein or a job that is given this address.",
    )


def whose_clock(survey: Survey, findings: list[Finding]) -> list[Finding]:
    """Nodes that all agree with one another outvote the login node."""
    if not any(finding.cause is CLOCK_SKEW for finding in findings):
        return findings
    seen = (observed.get(hello.Observation) for observed in survey.answered().values())
    offsets = [each.clock_offset for each in seen if each and not each.skipped]
    if len(offsets) < 2 or max(offsets) - min(offsets) > CLOCK_TOLERANCE / 2:
        return findings
    return [
        finding._replace(
            certainty=LIKELY,
            evidence=(*finding.evidence, *evidence("the nodes agree with one another")),
            fix="Ask the site to check time synchronisation on the login node: it is the odd one out.",
        )
        if finding.cause is CLOCK_SKEW
        else finding
        for finding in findings
    ]
