"""Compares each node with similar nodes, and reports the outliers."""

import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from agent.diagnosis.host.sizes import SCALES
from agent.diagnosis.host.system import low_limit, numbers_in
from agent.diagnosis.observed import Observed
from agent.findings.causes.node import NODE_DIFFERS, NODE_LIMIT
from agent.findings.finding import INFO, WARNING, Finding, evidence
from coordinator.diagnosis.survey import Survey
from probes.host import mounts, system
from probes.text import count, listing

MOST_MODELS = 4


class _Trait(NamedTuple):
    name: str
    of: Callable[[system.Observation], str]
    harms: Callable[[str, str], bool]  # whether what runs with the usual value may fail with the odd one


_TRAITS = (
    _Trait("OS", lambda seen: seen.platform.os, lambda odd, usual: odd.split(".")[0] != usual.split(".")[0]),
    _Trait("glibc", lambda seen: seen.platform.glibc, lambda odd, usual: numbers_in(odd) < numbers_in(usual)),
    _Trait(
        "Python", lambda seen: seen.python, lambda odd, usual: numbers_in(odd)[:2] != numbers_in(usual)[:2]
    ),
    _Trait("kernel", lambda seen: seen.platform.kernel, lambda odd, usual: False),
)


def rule(survey: Survey) -> Iterator[Finding]:
    for group in _groups(survey):
        systems = {name: seen for name, node in group.items() if (seen := node.get(system.Observation))}
        for finding in (*_traits(systems), *_instructions(systems), *_limits(systems), *_mounts(group)):
            # A pilot lands wherever there is room, so nothing promises that pilots are alike.
            yield finding._replace(severity=INFO) if _is_pilot(survey, finding.nodes[0]) else finding


def _groups(survey: Survey) -> list[dict[str, Observed]]:
    """Nodes are similar if the scheduler describes them the same way and they have the same CPU model."""
    groups: dict[tuple[str, ...], dict[str, Observed]] = defaultdict(dict)
    for name, surveyed in survey.nodes.items():
        if surveyed.observed:
            seen = surveyed.observed.get(system.Observation)
            hardware = (seen.platform.architecture, seen.platform.cpu) if seen else ()
            node = surveyed.node or survey.history.nodes.get(name)
            site = surveyed.label if surveyed.label != name else ""
            groups[(node.kind if node else "", site, *hardware)][name] = surveyed.observed
    return list(groups.values())


def _is_pilot(survey: Survey, name: str) -> bool:
    surveyed = survey.nodes[name]
    by_hand = surveyed.observed is not None and not surveyed.observed.result.job
    return by_hand or surveyed.label != name or bool(surveyed.node and surveyed.node.pilot)


def _is_usual(holders: int, nodes: int) -> bool:
    """Two thirds agree. A more even split is two kinds of node, and neither is an outlier."""
    return holders >= 2 and 3 * holders >= 2 * nodes


def _traits(systems: Mapping[str, system.Observation]) -> Iterator[Finding]:
    for trait in _TRAITS:
        values = {name: value for name, seen in systems.items() if (value := trait.of(seen))}
        for usual, holders in Counter(values.values()).most_common(1):
            for name, value in values.items() if _is_usual(holders, len(values)) else ():
                if value != usual:
                    yield Finding(
                        NODE_DIFFERS,
                        WARNING if trait.harms(value, usual) else INFO,
                        f"the {trait.name} version differs from that of similar nodes",
                        trait.name,
                        evidence=evidence(f"{value}, where {count(holders, 'similar node')} have {usual}"),
                        nodes=(name,),
                    )


def _instructions(systems: Mapping[str, system.Observation]) -> Iterator[Finding]:
    split = functools.cache(lambda words: frozenset(words.split()))
    held = {name: split(seen.platform.instructions) for name, seen in systems.items()}
    for name, lacking in _lacking(held):
        summary = "the CPU lacks instructions that similar nodes have"
        proof = evidence(f"no {listing(lacking)}, though the model is the same")
        yield Finding(NODE_DIFFERS, WARNING, summary, "CPU flags", evidence=proof, nodes=(name,))


def _mounts(group: Mapping[str, Observed]) -> Iterator[Finding]:
    tables = {name: node.get(mounts.Observation) for name, node in group.items()}
    held = {name: frozenset(table.lasting) for name, table in tables.items() if table and table.listed}
    for name, lacking in _lacking(held):
        table = tables[name]
        summary = "a filesystem that similar nodes have is not mounted"
        proof = evidence(
            *(f"nothing is mounted at {point}" for point in lacking if table and table.lacks(point))
        )
        if proof:
            yield Finding(NODE_DIFFERS, WARNING, summary, "mounts", evidence=proof, nodes=(name,))


def _lacking(held: Mapping[str, frozenset[str]]) -> Iterator[tuple[str, list[str]]]:
    holders: Counter[str] = Counter()
    for items, nodes in Counter(held.values()).items():
        holders.update(dict.fromkeys(items, nodes))
    usual = {item for item, number in holders.items() if _is_usual(number, len(held))}
    return ((name, sorted(usual - items)) for name, items in held.items() if not usual <= items)


def _limits(systems: Mapping[str, system.Observation]) -> Iterator[Finding]:
    for what, scale in SCALES.items():
        limits = {name: seen.limits[what] for name, seen in systems.items() if what in seen.limits}
        ranked = sorted(limit.soft for limit in limits.values())
        usual = ranked[len(ranked) // 2] if ranked else 0
        for name, limit in limits.items():
            if scale.is_far_lower(limit.soft, usual):
                others = f"similar nodes have {scale.show(usual)}"
                finding = low_limit(what, limit, "is far lower than on similar nodes", usual, others)
                yield finding._replace(nodes=(name,))


def drop_repeats(survey: Survey, findings: list[Finding]) -> list[Finding]:
    """An outlier need not also be reported as differing from the login node."""
    compared = [finding for finding in findings if finding.cause in (NODE_DIFFERS, NODE_LIMIT)]
    odd = {(each.subject, name) for each in compared if each.severity == WARNING for name in each.nodes}
    kept = []
    for finding in findings:
        is_harmless = finding.cause in (NODE_DIFFERS, NODE_LIMIT) and finding.severity == INFO
        if not (is_harmless and all((finding.subject, name) in odd for name in finding.nodes)):
            kept.append(finding)
    return kept


def hardware(survey: Survey) -> Iterator[str]:
    every = (observed.get(system.Observation) for observed in survey.answered().values())
    models = Counter(seen.platform.cpu for seen in every if seen and seen.platform.cpu)
    if len(models) > 1:
        shown = [f"{model} ({number:,})" for model, number in models.most_common(MOST_MODELS)]
        shown += ["others"] * (len(models) > MOST_MODELS)
        yield f"Nodes were compared only within each of {count(len(models), 'CPU model')}: {listing(shown)}."
