"""The report's words, explained for a reader who was sent the page and has never seen dialback."""

from collections.abc import Iterator

from agent.findings.causes import BY_CODE
from agent.findings.report import Report
from coordinator.render import wording

_OF_FINDINGS = {
    "error": "A worker would fail, or something that the user named fails.",
    "warning": "A common default would fail, though a working setting exists.",
    "untested": "Something that was asked for could not be checked. A report with such a gap is incomplete.",
    "likely, possible": "The evidence points to this cause, or only fits it. Other findings are confirmed.",
}
_OF_RUNS = {
    "login node": "The machine where dialback ran, and to which workers connect back.",
    "agent, probe": "The agent is the small program that each job ran. A probe is one of its checks.",
    "n[1-3,7]": "A node set: n1, n2, n3 and n7.",
    "failed": "The node has an error.",
    "ok 2/3": "Two of the three ports that were tried at this address passed.",
    "-": "The node did not try this address.",
    "reported by": "How the result came back: by network, in the job's output, or in a shared folder.",
}


def terms_of(report: Report) -> Iterator[tuple[str, str]]:
    yield from _OF_FINDINGS.items()
    if report.nodes:
        yield from _OF_RUNS.items()
        codes = {dial.outcome for node in report.nodes.values() for dial in node.addresses}
        for code in sorted(codes & BY_CODE.keys()):
            yield wording.outcome_word(code), f"{BY_CODE[code].title} ({code})."
