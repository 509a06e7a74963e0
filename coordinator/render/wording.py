"""What every format says in the same words."""

import functools
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from agent.findings.finding import CONFIRMED, ERROR, INFO, WARNING, Evidence, Finding
from agent.findings.report import FAILED, OK, UNTESTED, NodeReport, Recommendation, Report
from coordinator.render.wrapping import some_nodes
from probes.text import clip, count, listing

LONGEST_NODE_SET = 120
HEADLINE_NODE_SET = 30
LONGEST_HEADLINE = 200
LONGEST_BRIEF = 90
MOST_PORTS = 6

MARKS = {ERROR: "✗", WARNING: "!", UNTESTED: "?", INFO: "·"}
STATES = {FAILED: "failed", UNTESTED: "untested", WARNING: "with a warning", OK: "ok"}  # worst first
_OUTCOMES = {"net.own-address": "itself", "dns.slow": "slow-dns"}


def headline(report: Report) -> str:
    """What follows the verdict: the first finding, if it is a fault."""
    if report.findings and report.verdict != OK and kind_of(first := report.findings[0]) != INFO:
        where = f"{who(first.nodes, report, HEADLINE_NODE_SET)}: " if first.nodes else ""
        return where + summary(first._replace(summary=clip(first.summary, LONGEST_HEADLINE)))
    return "no fault was found" if report.verdict == OK else "no conclusion could be reached"


def tally(report: Report) -> str:
    states = Counter(node.state for node in (report.nodes or {}).values())
    parts = ", ".join(f"{states[state]:,} {word}" for state, word in STATES.items() if states[state])
    return f"{count(states.total(), 'node')}, {parts}" if states else ""


def kind_of(finding: Finding) -> str:
    """A key of MARKS."""
    return UNTESTED if finding.untested and finding.severity != ERROR else finding.severity


def summary(finding: Finding) -> str:
    return finding.summary + ("" if finding.certainty == CONFIRMED else f" ({finding.certainty})")


def who(names: Sequence[str], report: Report, limit: int = LONGEST_NODE_SET) -> str:
    total = len(report.nodes or ())
    if len(names) == total > 1:
        return "all nodes"
    folded = some_nodes(names, limit) if names else ""
    return f"{folded} ({len(names):,} of {total:,})" if total and len(names) > 2 else folded


def cited(item: Evidence) -> str:
    place = ":".join(str(part) for part in (item.file, item.line) if part is not None)
    return f"{place}: {item.text}" if place else item.text


def in_brief(detail: Finding) -> str:
    """The evidence of a finding's detail, where it can follow the summary on the same line."""
    text = "; ".join(item.text for item in detail.evidence)
    simple = not detail.children and not any(item.file for item in detail.evidence)
    return text if simple and len(text) <= LONGEST_BRIEF else ""


def harmless_findings(report: Report, full: bool) -> list[Finding]:
    """The findings of severity info. Their fixes are not shown, so those that differ only there are one."""
    background = {row[0] for table in report.tables if table.background and not full for row in table.rows}
    alike = defaultdict(list)
    for finding in report.findings:
        if kind_of(finding) == INFO and finding.subject not in background:
            key = (finding.cause, summary(finding), None if finding.nodes else finding.evidence)
            alike[key].append(finding)
    return [
        group[0]._replace(nodes=tuple(dict.fromkeys(name for each in group for name in each.nodes)))
        for group in alike.values()
    ]


def what_works(group: Recommendation) -> str:
    interface = f" ({group.login_interface})" if group.login_interface else ""
    return f"{group.address}{interface}, on {ports(group.ports_tested)}"


def ports(numbers: Sequence[int]) -> str:
    if len(numbers) > MOST_PORTS:
        return f"{len(numbers)} tested ports from {numbers[0]} to {numbers[-1]}"
    return f"port {numbers[0]}" if len(numbers) == 1 else f"ports {listing(numbers)}"


def hosts_of(nodes: Mapping[str, NodeReport]) -> list[str]:
    return list(dict.fromkeys(dial.host for node in nodes.values() for dial in node.addresses))


def cells(node: NodeReport, hosts: Sequence[str]) -> tuple[str, ...]:
    """A word for each address's outcome, over all its ports."""
    return _cells(tuple([(dial.host, dial.outcome) for dial in node.addresses]), tuple(hosts))


@functools.lru_cache(maxsize=1024)  # most nodes have the same outcomes
def _cells(dials: tuple[tuple[str, str], ...], hosts: tuple[str, ...]) -> tuple[str, ...]:
    by_host = defaultdict(list)
    for host, outcome in dials:
        by_host[host].append(outcome)
    return tuple(_cell(by_host[host]) for host in hosts)


def main_outcome(outcomes: Sequence[str]) -> str:
    """The outcome that best describes an address. A drop may be a rejection lost to a rate limit."""
    return min(outcomes, key=lambda each: (each != OK, each == UNTESTED, each == "net.dropped"), default="-")


def _cell(outcomes: Sequence[str]) -> str:
    outcome = main_outcome(outcomes)
    if outcome == OK and outcomes.count(OK) < len(outcomes):
        return f"ok {outcomes.count(OK)}/{len(outcomes)}"
    return outcome_word(outcome)


def outcome_word(outcome: str) -> str:
    return _OUTCOMES.get(outcome, outcome.rpartition(".")[2])
