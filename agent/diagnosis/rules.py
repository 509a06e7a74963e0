"""The rules that need one node's observations alone. A pilot's agent and the coordinator both run them."""

from typing import Callable, Iterable, Iterator, List, Mapping, Sequence, Tuple, TypeVar

from agent.diagnosis import host, job, network, pilot
from agent.diagnosis.host import windows
from agent.diagnosis.observed import Observed
from agent.diagnosis.pilot.collector import without_collector_faults
from agent.findings.causes.own import PROBE_FAILED
from agent.findings.finding import WARNING, Finding, evidence
from probes.catalog import runs_on
from probes.result import CRASHED, HUNG

T = TypeVar("T")
Rules = List[Tuple[str, Callable[[T], Iterable[Finding]]]]


def by_probe(*tables: Mapping[str, Sequence[Callable[[T], Iterable[Finding]]]]) -> Rules[T]:
    """Each rule, with the probe that fails if it finds a fault; "" for a rule about no one probe."""
    return [(probe, rule) for table in tables for probe, rules in table.items() for rule in rules]


def apply(rules: Rules[T], subject: T) -> List[Finding]:
    return [found._replace(probe=found.probe or probe) for probe, rule in rules for found in rule(subject)]


RULES = by_probe(network.RULES, host.RULES, job.RULES, pilot.RULES)


def diagnose_node(observed: Observed) -> List[Finding]:
    findings = apply(RULES, observed)
    findings.extend(_unfinished_probes(observed))
    if observed.on_windows:
        findings = list(map(windows.reworded, findings))
    return findings if observed.result.job else without_collector_faults(observed, findings)


def _unfinished_probes(observed: Observed) -> Iterator[Finding]:
    result = observed.result
    failures = {failure.probe: failure for failure in result.failures}
    for probe in observed.plan.probes:
        if not runs_on(probe, result.platform):
            continue
        if probe in observed.unreadable:
            what, detail = "sent something unreadable", observed.unreadable[probe]
        elif probe in failures:
            what = {HUNG: "hung", CRASHED: "crashed"}.get(failures[probe].kind, "was stopped by a signal")
            detail = failures[probe].detail
        elif result.job and result.observations.get(probe) is None:  # a pilot chooses its own probes
            what, detail = "sent nothing", ""
        else:
            continue
        summary = f"the {probe} probe {what}, so its checks are untested"
        yield Finding(
            PROBE_FAILED, WARNING, summary, probe, evidence=evidence(detail), untested=True, probe=probe
        )
