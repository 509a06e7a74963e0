"""A site may keep a folder off all its nodes. A node that lacks what similar nodes have has lost a mount."""

from collections import Counter

from agent.diagnosis.host.folders import subject_of
from agent.findings.causes.node import FS_NOT_SHARED, NODE_USER_UNKNOWN
from agent.findings.finding import ERROR, INFO, WARNING, Cause, Evidence, Finding
from coordinator.diagnosis.survey import Survey
from probes.host import folders
from probes.text import count

_CAUSES = {
    folders.OWN_HOME: NODE_USER_UNKNOWN,
    folders.HOME: FS_NOT_SHARED,
    folders.WORK: FS_NOT_SHARED,
    folders.OUTPUT: FS_NOT_SHARED,
}


def refine(survey: Survey, findings: list[Finding]) -> list[Finding]:
    if not any(finding.cause in _CAUSES.values() for finding in findings):
        return findings
    kinds = {name: each.node.kind if each.node else "" for name, each in survey.nodes.items()}
    holders: Counter[tuple[Cause, str, str]] = Counter()
    for name, observed in survey.answered().items():
        seen = observed.get(folders.Observation)
        if seen and observed.result.hostname != survey.run.login.hostname:
            for folder in seen.folders:
                if folder.role in _CAUSES and not (folder.error or folder.other):
                    holders[_CAUSES[folder.role], subject_of(folder), kinds[name]] += 1

    def weighed(finding: Finding) -> Finding:
        its_kinds = {kinds.get(name, "") for name in finding.nodes}
        others = sum(holders[finding.cause, finding.subject, kind] for kind in its_kinds)
        if not others or others < len(finding.nodes):
            return finding
        return finding._replace(
            severity=WARNING if finding.severity == INFO else ERROR,
            evidence=(*finding.evidence, Evidence(f"it exists on {count(others, 'similar node')}")),
            fix="Keep jobs off these nodes, and ask the site to check their mounts.",
        )

    return [weighed(finding) for finding in findings]
