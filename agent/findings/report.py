"""A finished diagnosis, its verdict, and its public JSON form."""

from typing import Any, Dict, Iterable, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from agent.findings.checks import Check
from agent.findings.finding import ERROR, WARNING, Finding, walk
from probes.masking import masked

JSON_FORMAT = 1

OK = "ok"
FAILED = "failed"
UNTESTED = "untested"
INCOMPLETE = "incomplete"
EXIT_CODES = {OK: 0, WARNING: 0, FAILED: 1, INCOMPLETE: 3}


class AddressOutcome(NamedTuple):
    host: str
    port: int
    outcome: str  # "ok", "untested", or a cause's code
    seconds: float


class NodeReport(NamedTuple):
    state: str
    via: Tuple[str, ...] = ()
    addresses: Tuple[AddressOutcome, ...] = ()


class Recommendation(NamedTuple):
    nodes: Tuple[str, ...]
    address: str
    login_interface: str
    node_interface: str
    ports_tested: Tuple[int, ...]


class Remedy(NamedTuple):
    """What makes the workload run on the most nodes. None where nothing was seen to work, or is needed."""

    address: Optional[str] = None
    port_range: Optional[Tuple[int, int]] = None
    node_interface: Optional[str] = None
    exclude: Tuple[str, ...] = ()
    prelude: Optional[str] = None  # shell lines for the job
    ask_site: Optional[str] = None  # text to send
    node_port_range: Optional[Tuple[int, int]] = None  # where the workers' own listeners must stay
    way: Optional[str] = None  # through, where no address serves
    job_script: Optional[str] = None  # that starts the manager on a compute node
    wrapper: Optional[str] = None  # goes before the worker's command, to open its tunnel


class Table(NamedTuple):
    """Something measured that is no fault in itself, such as what each route does to a variable."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    background: bool = False  # nothing that the user asked for depends on it


class Report(NamedTuple):
    verdict: str
    findings: Sequence[Finding]  # in the order in which to act on them
    nodes: Optional[Mapping[str, NodeReport]] = None  # None where nothing was probed, as in `explain`
    recommended: Sequence[Recommendation] = ()
    notes: Sequence[str] = ()  # limits of the run that `checked` does not show
    tables: Sequence[Table] = ()
    remedy: Remedy = Remedy()
    checked: Sequence[Check] = ()


def state_of(findings: Iterable[Finding]) -> str:
    """The state of a node that has these findings."""
    every = list(walk(findings))
    if any(finding.severity == ERROR for finding in every):
        return FAILED
    if any(finding.untested for finding in every):
        return UNTESTED
    return WARNING if any(finding.severity == WARNING for finding in every) else OK


def verdict_of(findings: Iterable[Finding]) -> str:
    state = state_of(findings)
    return INCOMPLETE if state == UNTESTED else state


def to_json(report: Report) -> Dict[str, Any]:
    findings: List[Dict[str, Any]] = []
    _flatten(report.findings, None, findings)
    document = {"format": JSON_FORMAT, "verdict": report.verdict, "findings": findings}
    if report.nodes is not None:
        document["nodes"] = {
            name: {"state": node.state, "via": node.via, "addresses": _outcomes(node)}
            for name, node in report.nodes.items()
        }
        document["recommended"] = [group._asdict() for group in report.recommended]
        document["remedy"] = _masked(report.remedy._asdict())
        document["checked"] = [
            check._replace(reason=_masked(check.reason))._asdict() for check in report.checked
        ]
    document["notes"] = list(report.notes)
    document["tables"] = [
        {"title": table.title, "headings": table.headings, "rows": table.rows} for table in report.tables
    ]
    document.update({key: _masked(document[key]) for key in ("notes", "tables")})
    return document


def _masked(value: Any) -> Any:
    """JSON is the one format whose text does not pass through `printable`."""
    if isinstance(value, dict):
        return {key: _masked(each) for key, each in value.items()}
    if isinstance(value, (list, tuple)):
        return [_masked(each) for each in value]
    return masked(value) if isinstance(value, str) else value


def _outcomes(node: NodeReport) -> List[Dict[str, Any]]:
    """Spelt out, as `_asdict` is slow for so many."""
    return [
        {"host": host, "port": port, "outcome": outcome, "seconds": seconds}
        for host, port, outcome, seconds in node.addresses
    ]


def _flatten(findings: Sequence[Finding], parent: Optional[str], into: List[Dict[str, Any]]) -> None:
    for finding in findings:
        identifier = f"f{len(into) + 1}"
        into.append(
            {
                "id": identifier,
                "parent": parent,
                "code": finding.cause.code,
                "severity": finding.severity,
                "certainty": finding.certainty,
                "nodes": list(finding.nodes),
                "subject": masked(finding.subject),
                "summary": masked(finding.summary),
                "evidence": [_masked(item._asdict()) for item in finding.evidence],
                "fix": masked(finding.advice),
            }
        )
        _flatten(finding.children, identifier, into)
