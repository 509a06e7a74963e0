"""A bad TMPDIR stops few workers, as Python falls back to another folder, and one line corrects it."""

from typing import Sequence

from agent.findings.finding import WARNING, Finding, evidence

PLACES = ("/tmp", "/var/tmp")


def line_for(place: str) -> str:
    return f"export TMPDIR={place}"


def with_line(finding: Finding, line: str) -> Finding:
    return finding._replace(fix=f"Add this to the job, before the worker starts:\n{line}", prelude=line)


def moved(finding: Finding, usable: Sequence[str]) -> Finding:
    if not usable:
        return finding
    proof = (*finding.evidence, *evidence(f"{usable[0]} can be written, and has room"))
    return with_line(finding._replace(severity=WARNING, evidence=proof), line_for(usable[0]))
