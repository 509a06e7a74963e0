"""First cause first."""

from typing import Iterable, List, Tuple

from agent.findings.causes import BY_CODE
from agent.findings.finding import CERTAINTIES, ERROR, POSSIBLE, WARNING, Finding

_STAGE = {code: position for position, code in enumerate(BY_CODE)}


def rank(findings: Iterable[Finding]) -> List[Finding]:
    """Order findings as their verdicts rank, then by how early in a job's life their cause occurs."""
    return sorted(findings, key=_urgency)


def _urgency(finding: Finding) -> Tuple[int, ...]:
    return (
        finding.severity != ERROR,
        not finding.untested,
        finding.severity != WARNING,
        finding.certainty == POSSIBLE,
        _STAGE[finding.cause.code],
        CERTAINTIES.index(finding.certainty),
        -len(finding.nodes),
    )
