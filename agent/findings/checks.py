"""What each probe came to, and where: a report's `checked`."""

from typing import NamedTuple, Optional, Tuple

PASSED = "passed"
FAILED = "failed"
SKIPPED = "skipped"

# Why a probe left no observation.
NO_RESULT = "no result came"
TOO_HEAVY = "pilots run light probes only"


class Check(NamedTuple):
    probe: str
    state: str
    nodes: Tuple[str, ...]
    reason: Optional[str] = None  # why it was skipped
    option: Optional[str] = None  # of `coordinator run`, that would make it run
