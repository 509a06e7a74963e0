"""The report as one page that loads nothing. Findings are plain HTML; a script lists the nodes on demand."""

import base64
import gzip
import hashlib
import json
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.resources import files
from itertools import groupby
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from agent.findings.checks import NO_RESULT
from agent.findings.finding import INFO, Finding, walk
from agent.findings.report import OK, NodeReport
from coordinator import nodesets
from coordinator.diagnosis.network.matrix import titled_matrices
from coordinator.diagnosis.survey import Survey
from coordinator.render import View, wording
from coordinator.render.node_logs import NodeLogs
from coordinator.render.remedy import advice_of
from coordinator.render.table import groups_of, largest_groups
from coordinator.render.terms import terms_of
from coordinator.render.wrapping import advice_parts, some_nodes
from probes.catalog import PROBES
from probes.network import addresses
from probes.text import printable

MOST_FINDINGS = 200  # the others are still under their nodes
MOST_GROUPS = 40
NODES_A_CHUNK = 250
LARGEST_MATRIX = 64  # beyond it few pairs are tested, and the folded table says more
LONGEST_NODE_SET = 400


def render(view: View) -> str:
    report, survey = view.report, view.survey
    nodes = report.nodes or {}
    hosts = wording.hosts_of(nodes)
    faults = [finding for finding in report.findings if wording.kind_of(finding) != INFO]
    harmless_findings = wording.harmless_findings(report, view.full)
    groups, left_out = largest_groups(groups_of(nodes, hosts), MOST_GROUPS)
    # An address that no node reaches, and none needs, is not coloured as a fault.
    harmless = {finding.subject for finding in harmless_findings}
    harmless -= {dial.host for node in nodes.values() for dial in node.addresses if dial.outcome == OK}
    unused = [host in harmless for host in hosts]
    checks = [check for check in report.checked if check.reason != NO_RESULT]
    order = list(wording.STATES)
    names = sorted(nodes, key=lambda name: (order.index(nodes[name].state), nodesets.natural_order(name)))
    style, script = _asset("report.css"), "".join(map(_asset, ("copy.js", "nodes.js", "filter.js")))
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, finalize=_visible
    )
    page = environment.from_string(_asset("report.html.j2")).render(
        report=report,
        wording=wording,
        some_nodes=some_nodes,
        advice_parts=advice_parts,
        nodes_link=_nodes_link,
        node_sets=list(_node_sets(nodes)),
        remedy=advice_of(view, LONGEST_NODE_SET),
        probes=PROBES,
        silent=next((check.nodes for check in report.checked if check.reason == NO_RESULT), ()),
        matrices=dict(titled_matrices(survey)) if survey else {},
        largest_matrix=LARGEST_MATRIX,
        checked={name: list(group) for name, group in groupby(checks, lambda check: check.probe)},
        terms=list(terms_of(report)),
        facts=list(_facts(survey)) if survey else [],
        faults=faults,
        harmless_findings=harmless_findings,
        most_findings=MOST_FINDINGS,
        hosts=hosts,
        interfaces={each.host: each.interface for each in survey.run.plan.addresses} if survey else {},
        unused=unused,
        groups=groups,
        left_out=left_out,
        index=_embedded(
            _index(names, nodes, hosts, [*faults, *harmless_findings])
            | {"unused": unused, "own": _own_addresses(survey) if survey else {}}
        ),
        chunks=list(_chunks(names, nodes, survey)),
        style=Markup(style),
        script=Markup(script),
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; base-uri 'none'; "
        "form-action 'none'",
    )
    return page.encode("ascii", "xmlcharrefreplace").decode() + "\n"  # whatever the terminal's encoding


def _asset(name: str) -> str:
    return (files(__package__) / "page" / name).read_text(encoding="ascii")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _visible(value: object) -> object:
    return printable(value) if type(value) is str else value


def _embedded(data: object) -> Markup:
    """JSON that cannot end its script element."""
    return Markup(json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"))


def _facts(survey: Survey) -> Iterator[tuple[str, str]]:
    run = survey.run
    yield "Run", run.plan.run
    yield "Started", time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(run.created))
    yield "From", f"{run.login.user}@{run.login.hostname}"
    yield "Scheduler", run.scheduler


def _node_sets(nodes: Mapping[str, NodeReport]) -> Iterator[tuple[str, int, str]]:
    for state in wording.STATES:
        if state != OK and (names := [name for name, node in nodes.items() if node.state == state]):
            yield state, len(names), nodesets.fold(names)


def _nodes_link(finding: Finding, number: int) -> str:
    """To the filter that shows its nodes: their set, where that is short and can be read back."""
    folded = nodesets.fold(finding.nodes)
    is_plain = len(folded) <= LONGEST_NODE_SET and all(map(nodesets.is_node_name, finding.nodes))
    return "#filter=" + quote(folded if is_plain else f"finding:{number + 1}")


def _own_addresses(survey: Survey) -> dict[str, str]:
    """For the filter, by node: a log often gives a worker's address and not its name."""
    own: dict[str, set[str]] = defaultdict(set)
    for name, observed in survey.answered().items():
        if seen := observed.get(addresses.Observation):
            own[survey.nodes[name].label].update(each.address for each in seen.local)
    return {printable(name): " ".join(sorted(held - {"127.0.0.1", "::1"})) for name, held in own.items()}


def _index(
    names: Sequence[str], nodes: Mapping[str, NodeReport], hosts: Sequence[str], findings: Sequence[Finding]
) -> dict[str, Any]:
    """What the filter and the map need. Similar nodes share one profile, which keeps both quick."""
    found = defaultdict(list)
    for number, finding in enumerate(findings):
        for name in {name for each in walk([finding]) for name in each.nodes}:
            found[name].append(number)
    profiles: dict[object, int] = {}
    rows = []
    for name in names:
        node = nodes[name]
        profile = (node.state, wording.cells(node, hosts), tuple(found[name]))
        slowest_first = sorted(node.addresses, key=lambda dial: -dial.seconds)
        best = {dial.host: dial.seconds for dial in slowest_first if dial.outcome == OK}
        rows.append([printable(name), profiles.setdefault(profile, len(profiles)), [*map(best.get, hosts)]])
    return {
        "chunk": NODES_A_CHUNK,
        "hosts": list(map(printable, hosts)),
        "findings": [
            [wording.kind_of(each), printable(wording.summary(each)), [f.cause.code for f in walk([each])]]
            for each in findings
        ],
        "profiles": list(profiles),
        "nodes": rows,
    }


def _chunks(names: Sequence[str], nodes: Mapping[str, NodeReport], survey: Survey | None) -> Iterator[Markup]:
    """Each node's detail. That of a large run is compressed, so that the file can still be attached."""
    logs = NodeLogs(survey) if survey else None
    for start in range(0, len(names), NODES_A_CHUNK):
        chunk = names[start : start + NODES_A_CHUNK]
        details = [_detail(nodes[name], logs.lines(name) if logs else ()) for name in chunk]
        plain = _embedded(details)
        if len(names) <= NODES_A_CHUNK:
            yield plain
        else:
            yield _embedded(base64.b64encode(gzip.compress(plain.encode(), 4, mtime=0)).decode())


def _detail(node: NodeReport, log: Iterable[str]) -> dict[str, Any]:
    return {
        "via": [printable(way) for way in node.via],
        "dials": [[printable(dial.host), *dial[1:]] for dial in node.addresses],
        "log": list(map(printable, log)),
    }
