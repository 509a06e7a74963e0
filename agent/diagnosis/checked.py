"""Where each probe passed, failed or was skipped.

It failed where one of its rules found a fault. It was skipped where it left no observation, where the
observation's `skipped` gives a reason, or where a rule calls it untested. Everywhere else it passed.
"""

from collections import defaultdict
from typing import Callable, Dict, Iterator, List, Mapping, Optional, Sequence, Set

from agent.diagnosis.observed import Observed
from agent.findings.checks import FAILED, NO_RESULT, PASSED, SKIPPED, TOO_HEAVY, Check
from agent.findings.finding import INFO, Finding, walk
from probes import catalog
from probes.pilot import service
from probes.probe import NOT_ASKED, Probe

NO_ADDRESS = "no address was given"


def is_fault(finding: Finding) -> bool:
    return finding.severity != INFO


def checks_of(
    nodes: Mapping[str, Optional[Observed]],
    findings: Sequence[Finding],
    gaps: Optional[Mapping[str, Mapping[str, str]]] = None,
    fails: Callable[[Finding], bool] = is_fault,
) -> Iterator[Check]:
    """`gaps` has, by probe and node, the reasons for a skip that the observation itself does not give."""
    failed: Dict[str, Set[str]] = defaultdict(set)
    untested: Dict[str, Dict[str, str]] = defaultdict(dict)
    for cause in findings:
        for finding in walk([cause]):
            if finding.untested:
                untested[finding.probe].update(dict.fromkeys(finding.nodes, finding.summary))
            # A symptom may be marked harmless under a cause that is not.
            elif fails(finding) or (is_fault(cause) and not cause.probe and not cause.untested):
                failed[finding.probe].update(finding.nodes)
    by_probe = zip(*map(_skips, nodes.values()))
    for (name, probe), skips in zip(catalog.PROBES.items(), by_probe):
        # By node: None for a failure, and otherwise the reason for a skip, if any.
        reasons: Dict[str, Optional[str]] = dict(zip(nodes, skips))
        for known in (untested[name], (gaps or {}).get(name, {}), dict.fromkeys(failed[name])):
            reasons.update((node, known[node]) for node in known.keys() & reasons.keys())
        alike: Dict[Optional[str], List[str]] = defaultdict(list)
        for node, reason in reasons.items():
            alike[reason].append(node)
        for reason, names in sorted(alike.items(), key=lambda item: (item[0] is not None, item[0])):
            state = FAILED if reason is None else SKIPPED if reason else PASSED
            option = (probe.option or f"--probes default,{name}") if reason == NOT_ASKED else None
            yield Check(name, state, tuple(names), reason or None, option)


def _skips(observed: Optional[Observed]) -> List[str]:
    """For each probe, why the node skipped it; empty if it did not."""
    if observed is None:
        return [NO_RESULT] * len(catalog.PROBES)
    seen = observed.result.observations
    return [
        getattr(seen[name], "skipped", "")
        if isinstance(seen.get(name), tuple)
        else _why_skipped(probe, observed)
        for name, probe in catalog.PROBES.items()
    ]


def _why_skipped(probe: Probe, observed: Observed) -> str:
    """Where there is no decoded observation at hand."""
    result = observed.result
    if probe.name in result.observations:
        return getattr(observed.get(catalog.record_of(probe.name)), "skipped", "")
    if result.platform not in probe.platforms:
        return f"not available on {result.platform}"
    if not result.job and probe.name == "addresses":  # a pilot dials those of its command line
        return "" if observed.get(service.Observation) else NO_ADDRESS
    return NOT_ASKED if result.job or probe.light else TOO_HEAVY
