"""One prelude serves all nodes, so a line that moves TMPDIR must not move it to where another node fails."""

import shlex
from collections.abc import Sequence

from agent.diagnosis.host import tmpdir
from agent.diagnosis.host.folders import usable_scratch
from agent.findings.finding import Finding
from coordinator.diagnosis.survey import Survey
from probes.host import folders

_PLACE_OF = {tmpdir.line_for(place): place for place in tmpdir.PLACES}


def refine(survey: Survey, findings: Sequence[Finding]) -> list[Finding]:
    return [_limited(survey, each) if each.prelude in _PLACE_OF else each for each in findings]


def _limited(survey: Survey, finding: Finding) -> Finding:
    answered = survey.answered()
    every = filter(None, (observed.get(folders.Observation) for observed in answered.values()))
    if all(_PLACE_OF[finding.prelude] in usable_scratch(seen) for seen in every):
        return finding
    hosts = "|".join(sorted({shlex.quote(answered[node].result.hostname) for node in finding.nodes}))
    return tmpdir.with_line(finding, f"case $(uname -n) in {hosts}) {finding.prelude} ;; esac")
