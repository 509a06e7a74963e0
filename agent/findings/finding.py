"""The vocabulary of a diagnosis: causes, and the findings that name them."""

from typing import Iterable, Iterator, NamedTuple, Optional, Tuple

ERROR = "error"  # a worker would fail, or something that the user named fails
WARNING = "warning"  # a common default would fail, though a working setting exists
INFO = "info"  # ordinary, and worth knowing
SEVERITIES = (ERROR, WARNING, INFO)

CONFIRMED = "confirmed"
LIKELY = "likely"
POSSIBLE = "possible"  # the fix must name the step that would settle it
CERTAINTIES = (CONFIRMED, LIKELY, POSSIBLE)


class Cause(NamedTuple):
    code: str
    title: str
    advice: str


class Evidence(NamedTuple):
    text: str
    file: Optional[str] = None
    line: Optional[int] = None


class Finding(NamedTuple):
    """One cause seen on some nodes.

    Findings that differ only in nodes, evidence, fix and children are folded into one. So whatever varies
    from node to node belongs in the evidence, never in the subject or summary.
    """

    cause: Cause
    severity: str
    summary: str  # follows "n[1-4]: ", so it starts in lower case and has no full stop
    subject: str = ""
    certainty: str = CONFIRMED
    evidence: Tuple[Evidence, ...] = ()
    fix: str = ""  # where it can say more than the cause's general advice
    nodes: Tuple[str, ...] = ()
    children: Tuple["Finding", ...] = ()  # details and symptoms
    untested: bool = False  # something asked for was not checked, so the verdict cannot be "ok"
    request: str = ""  # what only the site can do; follows "Ask the site to "
    prelude: str = ""  # shell lines that correct the fault from inside the job
    probe: str = ""  # whose rule made it; set from the tables of rules

    @property
    def advice(self) -> str:
        return self.fix or (f"Ask the site to {self.request}." if self.request else self.cause.advice)


def evidence(*texts: str) -> Tuple[Evidence, ...]:
    """Evidence that comes from no file. Empty texts are left out."""
    return tuple(Evidence(text) for text in texts if text)


def walk(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Every finding, each followed by its descendants."""
    for finding in findings:
        yield finding
        yield from walk(finding.children)
