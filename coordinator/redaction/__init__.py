"""A report that may be posted in public.

Nothing is searched for secrets. A new report is built from the fields that are known to be safe, so what a
later rule writes is withheld until it is listed here. Summaries, fixes and notes quote nodes, logs and
schedulers, so the cause's fixed text replaces them.
"""

import errno
import re
from collections.abc import Iterator, Sequence

from agent.diagnosis.checked import NO_ADDRESS
from agent.diagnosis.network.outcome import COLLECTOR_BUSY
from agent.findings.checks import NO_RESULT, TOO_HEAVY, Check
from agent.findings.finding import Evidence, Finding, walk
from agent.findings.report import AddressOutcome, NodeReport, Recommendation, Remedy, Report, Table
from coordinator.diagnosis import pilots
from coordinator.diagnosis.job import variable_passing
from coordinator.diff.comparing import Change, Comparison
from coordinator.redaction.aliases import Aliases
from coordinator.runs.events import NETWORK, OUTPUT, SHARED
from coordinator.runs.records import Run
from coordinator.schedulers import ADAPTERS
from probes.network import peers, session
from probes.network.endpoints import NO_ENDPOINT
from probes.probe import NOT_ASKED, NOT_IN_USE
from probes.text import count

_TABLE_TITLES = (variable_passing.TITLE, pilots.TITLE)
# Other reasons for a skip may quote a node.
_REASONS = (
    *(
        None,
        NOT_ASKED,
        NOT_IN_USE,
        NO_RESULT,
        TOO_HEAVY,
        NO_ADDRESS,
        NO_ENDPOINT,
        COLLECTOR_BUSY,
        peers.ALONE,
    ),
    *(session.BEHIND_NAT, session.BEHIND_CCB, session.LINK_LOCAL, session.SAME_HOST, session.IN_PILOT),
)
_ERRORS = frozenset(errno.errorcode.values())


class Redactor:
    """Reports that pass through one redactor share their aliases."""

    def __init__(self, reports: Sequence[Report], runs: Sequence[Run] = ()) -> None:
        self.aliases = aliases = Aliases()
        self._runs = runs
        aliases.reserve_nodes(name for report in reports for name in report.nodes or ())
        aliases.reserve_nodes(name for report in reports for f in walk(report.findings) for name in f.nodes)
        self._interfaces = {each.host: each.interface for run in runs for each in run.plan.addresses}
        for run in runs:
            aliases.reserve(run.login.hostname, "login")
            aliases.reserve(run.login.user, "user")
        for host in self._interfaces:
            aliases.host(host)

    def report(self, report: Report) -> Report:
        nodes = {self.aliases.node(name): self._node(node) for name, node in (report.nodes or {}).items()}
        return Report(
            report.verdict,
            [self.finding(finding) for finding in report.findings],
            None if report.nodes is None else nodes,
            [self._recommendation(group) for group in report.recommended],
            list(self._notes(report)),
            [self._table(table) for table in report.tables],
            self._remedy(report.remedy),
            [self._check(check) for check in report.checked],
        )

    def comparison(self, comparison: Comparison) -> Comparison:
        changes = [
            Change(
                *(change.kind, change.what, change.before, change.after),
                self.aliases.word(change.subject),
                change.port,
                change.finding and self.finding(change.finding),
                tuple(map(self.aliases.node, change.nodes)),
            )
            for change in comparison.changes
        ]
        return Comparison(
            self.report(comparison.before), self.report(comparison.after), changes, comparison.notes
        )

    def finding(self, finding: Finding) -> Finding:
        subject = self.aliases.word(finding.subject)
        interface = self.aliases.interface(self._interfaces.get(finding.subject, ""))
        about = ", ".join(filter(None, (subject, interface)))
        title = finding.cause.title
        title = title if title[1].isupper() else title[0].lower() + title[1:]
        return Finding(
            finding.cause,
            finding.severity,
            f"{title} ({about})" if about else title,
            subject,
            finding.certainty,
            tuple(dict.fromkeys(filter(None, map(self._evidence, finding.evidence)))),
            nodes=tuple(map(self.aliases.node, finding.nodes)),
            children=tuple(map(self.finding, finding.children)),
            untested=finding.untested,
        )

    def _evidence(self, item: Evidence) -> Evidence | None:
        """Its place, so that the poster can look it up, and the names of system errors."""
        errors = ", ".join(sorted(_ERRORS.intersection(re.findall(r"\bE[A-Z0-9]+\b", item.text))))
        if item.file:
            return Evidence(errors or "(withheld)", self.aliases.reserve(item.file, "file"), item.line)
        return Evidence(errors) if errors else None

    def _node(self, node: NodeReport) -> NodeReport:
        return NodeReport(
            node.state,
            tuple(way for way in node.via if way in (NETWORK, OUTPUT, SHARED)),
            tuple(
                AddressOutcome(self.aliases.host(a.host), a.port, a.outcome, a.seconds)
                for a in node.addresses
            ),
        )

    def _recommendation(self, group: Recommendation) -> Recommendation:
        return Recommendation(
            tuple(map(self.aliases.node, group.nodes)),
            self.aliases.host(group.address),
            self.aliases.interface(group.login_interface),
            self.aliases.interface(group.node_interface),
            group.ports_tested,
        )

    def _remedy(self, remedy: Remedy) -> Remedy:
        """Without its free text."""
        return Remedy(
            remedy.address and self.aliases.host(remedy.address),
            remedy.port_range,
            remedy.node_interface and self.aliases.interface(remedy.node_interface),
            tuple(map(self.aliases.node, remedy.exclude)),
            node_port_range=remedy.node_port_range,
            way=remedy.way,
        )

    def _check(self, check: Check) -> Check:
        reason = check.reason if check.reason in _REASONS else "(withheld)"
        return check._replace(nodes=tuple(map(self.aliases.node, check.nodes)), reason=reason)

    def _table(self, table: Table) -> Table:
        # A folded node set has no one alias.
        kept = [position for position, heading in enumerate(table.headings) if heading != "nodes"]
        headings, *rows = [
            [self.aliases.word(cell) for position, cell in enumerate(row) if position in kept]
            for row in (table.headings, *table.rows)
        ]
        return Table(
            table.title if table.title in _TABLE_TITLES else "Also measured:",
            headings,
            rows,
            table.background,
        )

    def _notes(self, report: Report) -> Iterator[str]:
        for run in self._runs:
            if not run.jobs:
                yield "The results are from pilots, which run light probes only."
                continue
            scheduler = run.scheduler if run.scheduler in ADAPTERS else "unknown"
            yield f"Scheduler: {scheduler}. Dial timeout: {run.plan.dial_timeout:g} s."
        withheld = f"free text and {count(len(report.notes), 'note')} are" if report.notes else "free text is"
        yield f"Redacted: names and addresses are replaced, and {withheld} withheld."
