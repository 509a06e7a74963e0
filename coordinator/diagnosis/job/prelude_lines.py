"""Which lines of a prelude failed on a node, and what each printed."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from coordinator.diagnosis.job.job_output import SERIOUS, is_error
from coordinator.diagnosis.no_result.case import Case
from coordinator.runs.result_files import PRELUDE, PRELUDE_LINE
from probes.job.environment import Observation
from probes.masking import masked

_FAILED = re.compile(r"(\d{1,3}) (\d{1,9}) (#?)(.*)")
# Such a line number is of our own script, and so of no use to the reader.
_PLACE = re.compile(r"^(main|(?:\S*/)?[a-z]{0,2}sh): (?:eval: )?(?:line )?\d+: (?:eval: )?")


class Line(NamedTuple):
    number: int  # 0 in the jobs of the first release, which ran a prelude in one piece
    printed: Sequence[str]
    status: int = 0
    text: str = ""  # unexpanded; only a line that failed is sent
    is_exact: bool = False  # nothing in the text is hidden or left out

    @property
    def errors(self) -> list[str]:
        return list(filter(is_error, self.printed))

    @property
    def is_faulty(self) -> bool:
        return bool(self.status and self.errors) or any(map(SERIOUS.search, self.errors))


def tidied(printed: Sequence[str]) -> list[str]:
    return [masked(_PLACE.sub(r"\1: ", line)) for line in printed]


def lines_of(case: Case | None, seen: Observation) -> list[Line]:
    """Those that failed or printed, in order."""
    notes = case.notes if case else lambda kind: []
    printed = defaultdict(list)
    numbers = iter(notes(PRELUDE_LINE))
    for text in tidied(notes(PRELUDE)):
        number = next(numbers, "")
        printed[int(number) if number.isdecimal() else 0].append(text)
    lines = {number: Line(number, texts) for number, texts in printed.items()}
    for found in filter(None, map(_FAILED.fullmatch, seen.failed_lines or notes("prelude-failed"))):
        at, text = int(found[2]), masked(found[4])
        lines[at] = Line(at, printed[at], int(found[1]), text, not found[3] and text == found[4])
    return sorted(lines.values())
