"""Where only the site can help: a message that is ready to send."""

import time
from collections.abc import Iterator, Sequence

from agent.findings.causes import jobs, node
from agent.findings.finding import ERROR, Finding, walk
from coordinator import nodesets
from coordinator.diagnosis.remedy.groups import assessment_of
from coordinator.diagnosis.remedy.setups import ends_of
from coordinator.diagnosis.remedy.severity import connection_of
from coordinator.diagnosis.survey import Survey
from probes.text import clip, printable

MAX_ITEMS = 10
MAX_EVIDENCE = 6
# Faults of a node that no user can correct, whether or not the finding says what to ask for.
_OF_THE_SITE = (
    jobs.SCHED_START_FAILED,
    node.NODE_USER_UNKNOWN,
    node.FS_HUNG,
    node.CGROUP_UNUSABLE,
    node.PROCD_BINARY,
    node.PROCD_PROCESS_INFO,
    node.PROCD_ADDRESS,
)


def site_request(survey: Survey, findings: Sequence[Finding]) -> str:
    served = survey.derived(assessment_of).group_of
    items = [
        finding
        for finding in findings
        if finding.severity == ERROR and (finding.request or finding.cause in _OF_THE_SITE)
        if not (connection_of(survey, finding) and all(n in served for n in finding.nodes))
    ]
    if not items:
        return ""
    run = survey.run
    what = f"{survey.workload.title} jobs" if survey.workload_is_asked_for else "jobs"
    tested = time.strftime("%Y-%m-%d %H:%M", time.gmtime(run.created))
    lines = [f"My {what} fail on some compute nodes (user {run.login.user} on {run.login.hostname})."]
    for finding in items[:MAX_ITEMS]:
        lines += ["", *_item(survey, finding)]
    lines += ["", f"Tested with dialback on {tested} UTC."]
    return "\n".join(map(printable, lines))


def _item(survey: Survey, finding: Finding) -> Iterator[str]:
    yield f"Please {finding.request or 'look into this fault'}."
    yield f"  Nodes: {nodesets.fold(finding.nodes)}" if finding.nodes else "  On the login node"
    ends = next(filter(None, (ends_of(survey, finding.nodes, each.subject) for each in walk([finding]))), {})
    if ends:
        yield f"  Their addresses: {clip(nodesets.fold([end.address for end in ends.values()]), 2000)}"
    seen = (
        "; ".join([each.summary, *(item.text for item in each.evidence[:MAX_EVIDENCE])])
        for each in walk([finding])
    )
    yield from (f"  Seen: {clip(text, 400)}" for text, _ in zip(seen, range(MAX_EVIDENCE), strict=False))
