"""The report as one page that loads nothing. Findings are plain HTML; a script lists the nodes on demand."""

import base64
import gzip
import hashlib
import json
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from agent.findings.finding import INFO, Finding, walk
from agent.findings.report import OK, NodeReport
from coordinator import nodesets
from coordinator.diagnosis.survey import Survey, SurveyedNode
from coordinator.render import View, wording
from coordinator.render.table import groups_of, largest_groups
from coordinator.render.wrapping import some_nodes
from probes.text import printable

MOST_FINDINGS = 200  # the others are still under their nodes
MOST_GROUPS = 40
NODES_A_CHUNK = 250


def render(view: View) -> str:
    report, survey = view.report, view.survey
    nodes = report.nodes or {}
    hosts = wording.hosts_of(nodes)
    faults = [finding for finding in report.findings if wording.kind_of(finding) != INFO]
    harmless_findings = wording.harmless_findings(report.findings)
    groups, left_out = largest_groups(groups_of(nodes, hosts), MOST_GROUPS)
    # An address that no node reaches, and none needs, is not coloured as a fault.
    harmless = {finding.subject for finding in harmless_findings}
    harmless -= {dial.host for node in nodes.values() for dial in node.addresses if dial.outcome == OK}
    unused = [host in harmless for host in hosts]
    order = list(wording.STATES)
    names = sorted(nodes, key=lambda name: (order.index(nodes[name].state), nodesets.natural_order(name)))
    style, script = _asset("report.css"), _asset("report.js")
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, finalize=_visible
    )
    page = environment.from_string(_asset("report.html.j2")).render(
        report=report,
        wording=wording,
        some_nodes=some_nodes,
        facts=list(_facts(survey)) if survey else [],
        faults=faults,
        harmless_findings=harmless_findings,
        most_findings=MOST_FINDINGS,
        hosts=hosts,
        interfaces={each.host: each.interface for each in survey.run.plan.addresses} if survey else {},
        unused=unused,
        groups=groups,
        left_out=left_out,
        index=_embedded(_index(names, nodes, hosts, [*faults, *harmless_findings]) | {"unused": unused}),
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
        "findings": [
            [wording.kind_of(each), printable(wording.summary(each)), [f.cause.code for f in walk([each])]]
            for each in findings
        ],
        "profiles": list(profiles),
        "nodes": rows,
    }


def _chunks(names: Sequence[str], nodes: Mapping[str, NodeReport], survey: Survey | None) -> Iterator[Markup]:
    """Each node's detail. That of a large run is compressed, so that the file can still be attached."""
    members = defaultdict(list)
    for surveyed in survey.nodes.values() if survey else ():
        members[surveyed.label].append(surveyed)
    for start in range(0, len(names), NODES_A_CHUNK):
        details = [_detail(nodes[name], members[name]) for name in names[start : start + NODES_A_CHUNK]]
        plain = _embedded(details)
        if len(names) <= NODES_A_CHUNK:
            yield plain
        else:
            yield _embedded(base64.b64encode(gzip.compress(plain.encode(), 4, mtime=0)).decode())


def _detail(node: NodeReport, members: Sequence[SurveyedNode]) -> dict[str, Any]:
    return {
        "via": [printable(way) for way in node.via],
        "dials": [[printable(dial.host), *dial[1:]] for dial in node.addresses],
        "log": [printable(line) for member in members for line in _log(member, len(members) > 1)],
    }


def _log(member: SurveyedNode, named: bool) -> Iterator[str]:
    if named:
        yield f"== {member.name}"
    if member.node and member.node.words:
        yield f"scheduler: {member.node.words}"
    if job := member.job:
        facts = "".join(f", {key}={value}" for key, value in job.facts.items())
        yield f"job {job.id or job.job.name}: {job.refusal or job.phase or 'not submitted'}{facts}"
    if member.arrival:
        yield from member.arrival.result.log
    for output in job.outputs.values() if job and len(job.job.nodes) <= 1 else ():
        yield from (": ".join(note) for note in output.notes)
        yield from (f"{output.file}: {line}" for line in output.other)
