"""Pilots outlive collectors, and a collector's absence is no fault of the node."""

from typing import List

from agent.diagnosis.network.reach import reaches_of
from agent.diagnosis.observed import Observed
from agent.findings.causes import addresses as causes
from agent.findings.causes.own import RUN_COLLECTOR_DOWN
from agent.findings.finding import WARNING, Finding, evidence

_AS_IF_ABSENT = (causes.NET_REFUSED.code, causes.NET_WRONG_PEER.code, causes.NET_HOST_DOWN.code)

_DOWN = Finding(
    RUN_COLLECTOR_DOWN,
    WARNING,
    "the coordinator did not answer, so the path to the login node is untested",
    "addresses",
    fix="Start `coordinator serve` on the login node. If it is running, `coordinator run` tests the path.",
    untested=True,
    probe="addresses",
)


def may_be_absent(observed: Observed) -> bool:
    """Judged from the node alone: a collector that has stopped explains a refusal, but not a drop."""
    reaches = reaches_of(observed)
    dials = [reach.path.dial for reach in reaches if reach.path]
    if not dials or any(reach.works for reach in reaches):
        return False
    return all(dial.own for dial in dials) or any(reach.outcome.code in _AS_IF_ABSENT for reach in reaches)


def without_collector_faults(observed: Observed, findings: List[Finding]) -> List[Finding]:
    """A pilot's findings, without those that a stopped collector would explain."""
    reaches = observed.derived(reaches_of)
    if not reaches or not observed.ports_down or any(reach.works for reach in reaches):
        return findings
    tried = evidence(f"tried {', '.join(reach.address.host for reach in reaches)}")
    blame = (causes.NET_NO_WORKING_ADDRESS, RUN_COLLECTOR_DOWN)
    return [_DOWN._replace(evidence=tried), *(each for each in findings if each.cause not in blame)]
