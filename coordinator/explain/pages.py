"""Text cut into pages of bounded size and cleaned of what mail, terminals and editors add.

Every reader is a function of one page, which is what keeps memory flat however long a log is.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

from agent.findings.finding import Evidence
from coordinator.explain.cleaning import clean, without_prefixes
from coordinator.explain.repeats import Repeats
from probes.text import clip, printable

PAGE = 1 << 18  # characters; a page ends at a blank line where it can, so that no ad is cut in two
NEARBY = 8  # lines on each side that count as a message's context
_RECORD_END = re.compile(r"\n(?:\r?|\}|\.\.\.)\n")


@dataclass(frozen=True)
class Page:
    name: str
    first: int  # the number of its first line
    text: str
    crlf: bool = False
    continues: bool = False  # on another page
    prefixes: dict[int, tuple[str, str]] = field(default_factory=dict, compare=False)  # and hosts, by line

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def lower(self) -> str:
        return self.text.lower()

    @cached_property
    def _ends(self) -> list[int]:
        return list(accumulate(len(line) + 1 for line in self.lines))

    def mentions(self, *words: str) -> bool:
        """A quick test by which a reader passes over pages that hold nothing for it."""
        return any(word in self.lower for word in words)

    def index_at(self, offset: int) -> int:
        return bisect_right(self._ends, offset)

    def find(self, pattern: re.Pattern[str]) -> Iterator[tuple[int, re.Match[str]]]:
        """Each match, with the index of the line on which it starts."""
        return ((self.index_at(match.start()), match) for match in pattern.finditer(self.text))

    def around(self, index: int, reach: int = NEARBY) -> str:
        return "\n".join(line[:500] for line in self.lines[max(index - reach, 0) : index + reach + 1])

    def prefix(self, index: int) -> str:
        return self.prefixes.get(index, ("", ""))[0]

    def host(self, index: int) -> str:
        return self.prefixes.get(index, ("", ""))[1]

    def quote(self, index: int, text: str | None = None) -> Evidence:
        shown = safe(self.prefix(index) + (self.lines[index] if text is None else text), 400)
        return Evidence(shown, printable(self.name), self.first + index)


def safe(text: str, limit: int = 200) -> str:
    """Part of a log, fit for a report: short, on one line, and without what looks like a secret."""
    return printable(clip(" ".join(text[: 4 * limit].split()), limit))


def paginate(name: str, chunks: Iterable[str], repeats: Repeats | None = None) -> Iterator[Page]:
    """The last page is always whole, as it tells how things ended."""
    first, held = 1, ""
    try:
        for chunk in chunks:
            held += chunk
            start = 0
            while len(held) - start >= 2 * PAGE:
                end = _page_end(held, start)
                text = repeats.blanked(held[start:end]) if repeats else held[start:end]
                page = _page(name, first, text, continues=True)
                yield page
                first += page.text.count("\n")
                start = end
            held = held[start:]
    except Exception:
        yield _page(name, first, held)  # what a damaged file gave before it broke off
        raise
    yield _page(name, first, held)


def _page_end(text: str, start: int) -> int:
    if record_end := _RECORD_END.search(text, start + PAGE, start + PAGE + PAGE // 4):
        return record_end.end()
    for boundary in ("\n", "},", " "):
        found = text.find(boundary, start + PAGE, start + 2 * PAGE)
        if found >= 0:
            return found + len(boundary)
    return start + 2 * PAGE


def _page(name: str, first: int, text: str, continues: bool = False) -> Page:
    if text.isspace():
        return Page(name, first, text.replace("\r", ""), continues=continues)
    cleaned, prefixes = without_prefixes(clean(text))
    return Page(name, first, cleaned, "\r\n" in text, continues, prefixes)
