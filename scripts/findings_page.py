"""Prints docs/findings.md from the causes in the code:  python -m scripts.findings_page > docs/findings.md"""

from agent.findings.causes import FAMILIES
from agent.findings.finding import Cause

HEAD = """# Finding codes

Every finding of `run`, `report`, `explain` and `probe-agent check` has one of these codes. Codes are
stable, and more may be added. A report usually gives a more exact fix than the general one here.

| severity | meaning |
| --- | --- |
| `error` | a worker on that node would fail, or something that you named fails |
| `warning` | a common default would fail, though a working setting exists; or a check could not be made |
| `info` | ordinary, and no fault |

A finding is `confirmed`, `likely` or `possible`. A `possible` one names the step that would settle it.
"""


def page() -> str:
    lines = [HEAD]
    for family in FAMILIES:
        title = (family.__doc__ or "").splitlines()[0].rstrip(".")
        lines += [f"## {title}\n", "| code | cause | fix |", "| --- | --- | --- |"]
        causes = (cause for cause in vars(family).values() if isinstance(cause, Cause))
        lines += [f"| `{cause.code}` | {_cell(cause.title)} | {_cell(cause.advice)} |" for cause in causes]
        lines.append("")
    return "\n".join(lines)


def _cell(text: str) -> str:
    return text.replace("|", "\\|").replace("\n", " ")


if __name__ == "__main__":
    print(page(), end="")
