"""Tells error messages from the other lines that a job printed."""

import re
from collections.abc import Sequence

from agent.findings.finding import Evidence, evidence

MOST_LINES = 4

# The shell and the loader themselves, and tools that are known to fail with status 0.
SERIOUS = re.compile(
    r"^\S+: (?:line )?\d+: |^-?\S*sh(?::\d+)?: |^\S+: command not found|error while loading shared"
    r"|^error:|lmod has detected|unable to locate a modulefile"
    r"|condaerror|commandnotfounderror|could not find conda|^\w*(?:Module|Import)\w*Error: ",
    re.IGNORECASE,
)
# Any program, which puts its name first.
_ERROR = re.compile(
    rf"{SERIOUS.pattern}|^\S+: .*(?:not ?found|no such file|denied|not permitted|cannot |can't |could not "
    r"|illegal|invalid|undefined variable|inappropriate ioctl|no value for \$term|not a tty)"
    r"|^[\w.]+(?:Error|Exception): |^not a tty",
    re.IGNORECASE,
)


def is_error(line: str) -> bool:
    return bool(_ERROR.search(line)) and "File exists" not in line


def quoted(lines: Sequence[str]) -> tuple[Evidence, ...]:
    return evidence(*(f"it printed: {line}" for line in lines[:MOST_LINES]))
