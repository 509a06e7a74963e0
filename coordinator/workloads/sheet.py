"""The whole answer to `report --for TOOL`: valid as it stands in the tool's own language."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import NamedTuple

from agent.diagnosis.network.reach import reaches_of
from agent.diagnosis.pilot.addresses import tried_by
from agent.findings.causes import addresses, paths
from agent.findings.finding import ERROR, WARNING, Cause
from agent.findings.report import FAILED, OK, UNTESTED, Recommendation, Report
from coordinator import nodesets
from coordinator.diagnosis.survey import Survey
from coordinator.render import wording
from coordinator.render.wrapping import wrap
from coordinator.workloads import BETWEEN_NODES, TOOLS
from coordinator.workloads.excluding import exclusion, hosts_of
from coordinator.workloads.route import Lines, Route, Setting
from probes.network.local import as_address, is_loopback, needs_scope
from probes.text import listing, printable

WIDTH = 80

# Faults of an address or port that was named. The settings name another.
_AVOIDED = {paths.NET_PORT_RANGE, *(each for each in vars(addresses).values() if isinstance(each, Cause))}


class Sheet(NamedTuple):
    text: str
    has_settings: bool


def sheet_for(tool: str, report: Report, survey: Survey) -> Sheet:
    advise = getattr(import_module(f"{__package__}.{TOOLS[tool]}"), tool)
    faults = _other_faults(tool, report, survey)
    groups = _without(report.recommended, faults)
    served = {name for group in groups for name in group.nodes}
    states = {name: node.state for name, node in (report.nodes or {}).items()}
    untested = [name for name in _untested(states, survey) if name not in served]
    blocks = [list(_preface(report, survey, groups, faults, untested))]
    in_effect = False
    for group in groups:
        members = set(group.nodes)
        others = states.keys() - members - set(untested)
        observed = [
            each.observed for each in survey.nodes.values() if each.observed and each.label in members
        ]
        route = Route(survey, group, observed, hosts_of(survey, others))
        lines = [f"Seen to work from {wording.who(group.nodes, report)}: {group.address}."]
        lines += _why_unusable(route) or advise(route)
        if others:
            lines += exclusion(survey, others, members)
        if in_effect:  # or else the last and smallest group would win, for whoever takes the sheet whole
            lines = [Setting(f"# {line}") if isinstance(line, Setting) else line for line in lines]
        in_effect = in_effect or any(isinstance(line, Setting) for line in lines)
        blocks.append(lines)
    text = "\n\n".join("\n".join(_written(block)) for block in blocks if block) + "\n"
    return Sheet(text, in_effect)


def _untested(states: dict[str, str], survey: Survey) -> list[str]:
    """A pilot may pass all its checks without having dialled the login node's addresses."""
    dialled = {
        each.label for each in survey.nodes.values() if each.observed and each.observed.derived(reaches_of)
    }
    return [
        name
        for name, state in states.items()
        if state == UNTESTED or (state != FAILED and name not in dialled)
    ]


def _other_faults(tool: str, report: Report, survey: Survey) -> dict[str, set[str]]:
    """For each node that connects, the codes of the errors that no address mends."""
    connecting = {name for group in report.recommended for name in group.nodes}
    faults = defaultdict(set)
    for finding in report.findings:
        is_own_host = any(finding.subject == each.host for each in survey.run.plan.addresses)
        cut_off = tool in BETWEEN_NODES and (finding.cause, finding.severity) == (
            paths.NET_PEER_BLOCKED,
            WARNING,
        )
        if (finding.severity == ERROR or cut_off) and not (finding.cause in _AVOIDED and is_own_host):
            for name in connecting.intersection(finding.nodes):
                faults[name].add(finding.cause.code)
    return faults


def _without(groups: Sequence[Recommendation], faults: dict[str, set[str]]) -> Sequence[Recommendation]:
    """Less the faulty nodes, unless that would leave none."""
    sound = [group._replace(nodes=tuple(n for n in group.nodes if n not in faults)) for group in groups]
    return sorted((group for group in sound if group.nodes), key=lambda group: -len(group.nodes)) or groups


def _preface(
    report: Report,
    survey: Survey,
    groups: Sequence[Recommendation],
    faults: dict[str, set[str]],
    untested: Sequence[str],
) -> Lines:
    served = {name for group in groups for name in group.nodes}
    unserved = sorted((report.nodes or {}).keys() - served - set(untested) - faults.keys())
    given = (each for observed in survey.answered().values() for each in observed.derived(tried_by))
    if not groups and any(each.outcome.code == OK for each in given):
        yield (
            "No address is known to lead to the login node, so there is nothing to set. A pilot does not "
            "verify the addresses that it is given; with none, `probe-agent check --run` tests the run's."
        )
        return
    if not groups and untested and not unserved:
        yield "No address of the login node was tested, so there is nothing to set."
        return
    if not groups:
        yield "No address was seen to work, so there is nothing to set. `coordinator report` says why."
        return
    if len(groups) > 1 or unserved or faults.keys() - served:
        yield "No single setting serves all nodes."
    if len(groups) > 1:
        yield "The largest group's settings are in effect. For another group, uncomment its own instead."
    if unserved:
        yield f"Nothing was seen to work from {wording.who(unserved, report)}; `coordinator report` says why."
    if faults:
        codes = listing(sorted(set().union(*faults.values())))
        yield f"On {wording.who(list(faults), report)} the connection works, but workers may fail: {codes}."
    if any(is_loopback(group.address) for group in groups):
        yield "A loopback address serves only workers on the login node itself."
    if untested:
        yield f"Not tested, and so not excluded either: {wording.who(untested, report)}."
    if survey.run.sampled:
        yield "The run took a sample of the nodes. To test every one: `coordinator run --nodes all`"


def _why_unusable(route: Route) -> list[str]:
    if not (as_address(route.address) or nodesets.is_node_name(route.address)):
        return ["That is neither an address nor a host name."]
    if needs_scope(route.address):
        return ["A link-local address needs each node's own name for the link, so it cannot be pasted."]
    return []


def _written(lines: Sequence[str]) -> Iterator[str]:
    """A remark is a paragraph, and then perhaps lines to paste elsewhere, which are never wrapped."""
    for line in lines:
        if isinstance(line, Setting):
            yield line
        else:
            paragraph, *pasted = line.split("\n")
            yield from wrap(paragraph, WIDTH, "# ", "# ", whole_words=True)
            yield from (f"#   {printable(each)}" for each in pasted)
