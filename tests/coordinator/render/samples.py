"""Reports that no run would give."""

from agent.findings.causes.addresses import NET_DROPPED
from agent.findings.checks import Check
from agent.findings.finding import ERROR, INFO, Evidence, Finding
from agent.findings.report import AddressOutcome, NodeReport, Recommendation, Remedy, Report, Table


def filled_with(text):
    """A report with this text in every field that a node, a log or a user can reach."""
    quotes = (Evidence(text), Evidence(text, text, 3))
    child = Finding(NET_DROPPED, INFO, text, text, evidence=quotes, fix=text, nodes=(text,))
    return Report(
        "failed",
        [child._replace(severity=ERROR, children=(child,)), child._replace(subject="")],
        {text: NodeReport("failed", (text,), (AddressOutcome(text, 1, "net.dropped", 2.0),))},
        [Recommendation((text,), text, text, text, (1,))],
        [text],
        [Table(text, [text, text], [[text, text]])],
        Remedy(text, (1, 1), text, (text,), None, text),
        [Check("mtu", "skipped", (text,), text, "--probes mtu")],
    )
