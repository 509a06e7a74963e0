"""The part of --port-range that passes to the nodes, where its first ports do not."""

from collections import Counter

from coordinator.diagnosis.network.links import links_of
from coordinator.diagnosis.survey import Survey
from probes.network import inbound

Span = tuple[int, int]


def common_span(survey: Survey) -> Span | None:
    """One for the whole run, as a job has one setting: the commonest, narrowed by those that overlap it."""
    spans = Counter((link.port, link.span_end) for link in survey.derived(links_of) if link.span_end)
    for observed in survey.answered().values():
        if seen := observed.get(inbound.Observation):
            spans.update((each.low, each.high) for each in seen.spans)
    common = None
    for low, high in sorted(spans, key=lambda span: (-spans[span], span)):
        narrowed = (max(low, common[0]), min(high, common[1])) if common else (low, high)
        if narrowed[0] < narrowed[1]:
            common = narrowed
    return common


def covers(survey: Survey, low: int, high: int) -> bool:
    common = survey.derived(common_span)
    return common is not None and low <= common[0] and common[1] <= high
