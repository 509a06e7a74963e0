"""A file that came back smaller than it was written."""

import re
from collections.abc import Iterator

from agent.findings.causes.transfer import TRANSFER_TRUNCATED
from agent.findings.finding import LIKELY, POSSIBLE
from coordinator.explain.clues import Clue
from coordinator.explain.pages import Page
from coordinator.explain.records import Record, Voice, voice

_SIZE = r"\d[\d,.]{0,18} ?(?:[KMGT]i?B?|bytes)\b"
_MOVED = r"(?:transferred|transfered|copied|returned|received|arrived|arrives|came back|comes back|made it)"
_SHORT = re.compile(
    rf"only\s(?:about\s|the\sfirst\s|~)?({_SIZE})(?:\sof\s[^.\n]{{1,40}}?)?\s"
    rf"(?:(?:was|were|is|are|gets?|got)\s)?{_MOVED}"
    rf"|{_MOVED}(?:\s[^.\n]{{1,40}}?)?\s(?:only|truncated\s(?:to|at))\s({_SIZE})",
    re.IGNORECASE,
)
_WRITTEN = re.compile(
    r"\bdd [^\n]{0,200}?bs=(?P<block>\d{1,12}[kKMG]?) count=(?P<count>\d{1,12})"
    r"|\b(?:truncate -s|head -c|fallocate -l) ?(?P<size>\d{1,15}[KMGT]?)"
)
_SUCCESS = re.compile(
    r"success|no error|without (?:an|any) error|exit(?:ed)? (?:code|status|with) 0", re.IGNORECASE
)
_MIB = 2**20


def read(page: Page) -> Iterator[Clue]:
    if not page.mentions("only", "truncated"):
        return
    for index, match in page.find(_SHORT):
        line = page.lines[index][:2000]
        start = max(line.find(match[0]), 0)
        if voice(Record(index, (line,)), start, start + len(match[0])) is Voice.NONE:
            continue
        returned = " ".join((match[1] or match[2]).split())
        success = bool(_SUCCESS.search(page.around(index, 1)))
        summary = f"only {returned} came back" + (", with success reported" if success else "")
        evidence = [page.quote(index)]
        if written := _written_before(page, index):
            where, size = written
            if size <= _bytes(returned):
                continue
            summary = f"{size / _MIB:.0f} MiB was written and {summary}"
            evidence.insert(0, page.quote(where))
        certainty = LIKELY if written and success else POSSIBLE
        yield Clue(TRANSFER_TRUNCATED, certainty, summary, tuple(evidence))


def _written_before(page: Page, index: int) -> tuple[int, int] | None:
    for earlier in range(index, max(index - 12, -1), -1):
        if match := _WRITTEN.search(page.lines[earlier][:500]):
            return earlier, _bytes(match["size"] or match["block"]) * int(match["count"] or 1)
    return None


def _bytes(size: str) -> int:
    parts = re.match(r"(\d+(?:\.\d+)?)[\d.]* ?([KMGT]?)", size.upper().replace(",", ""))
    assert parts
    return int(float(parts[1]) * 1024 ** " KMGT".index(parts[2] or " "))
