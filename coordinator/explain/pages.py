"""Text cut into pages of bounded size and cleaned of what mail, terminals and editors add.

Every reader is a function of one page, which is what keeps memory flat however long a log is.
"""

import html
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from agent.findings.finding import Evidence
from probes.text import clip, printable

PAGE = 1 << 18  # characters; a page ends at a blank line where it can, so that no ad is cut in two
NEARBY = 8  # lines on each side that count as a message's context

_COLOUR = re.compile(r"(?:\x1b|\^\[|\\x1b|\\033|#033|\\u001b|\ufffd|\u241b)\[[\d;?]{0,20}[A-Za-z]")
_QUOTING = re.compile(r"^ {0,4}(?:> ?){1,12}", re.MULTILINE)
_ENTITY = re.compile(r"&(?:lt|gt|amp|quot|nbsp|#39|#x27);")
_QUOTED_PRINTABLE = re.compile(r"=(3D|20|09)|=$", re.MULTILINE)
_RETURN_IN_MESSAGE = re.compile(r"\r(?=[:'\"])")
_ESCAPED_NEWLINE = re.compile(r"\\n(?=[A-Z][a-z]|  )")
_PLAIN = {
    **{0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)},
    **dict.fromkeys((0xA0, 0xDCA0, 0x202F), " "),
    **dict.fromkeys((0x2018, 0x2019, 0xDC91, 0xDC92), "'"),
    **dict.fromkeys((0x201C, 0x201D, 0xDC93, 0xDC94), '"'),
    **dict.fromkeys((0xFEFF, 0x200B), ""),
}


@dataclass(frozen=True)
class Page:
    name: str
    first: int  # the number of its first line
    text: str
    crlf: bool = False
    continues: bool = False  # on another page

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

    def quote(self, index: int, text: str | None = None) -> Evidence:
        shown = safe(self.lines[index] if text is None else text, 400)
        return Evidence(shown, printable(self.name), self.first + index)


def safe(text: str, limit: int = 200) -> str:
    """Part of a log, fit for a report: short, on one line, and without what looks like a secret."""
    return printable(clip(" ".join(text[: 4 * limit].split()), limit))


def paginate(name: str, chunks: Iterable[str]) -> Iterator[Page]:
    first, held = 1, ""
    try:
        for chunk in chunks:
            held += chunk
            start = 0
            while len(held) - start >= 2 * PAGE:
                end = _page_end(held, start)
                page = _page(name, first, held[start:end], continues=True)
                yield page
                first += page.text.count("\n")
                start = end
            held = held[start:]
    except Exception:
        yield _page(name, first, held)  # what a damaged file gave before it broke off
        raise
    yield _page(name, first, held)


def _page_end(text: str, start: int) -> int:
    for boundary in ("\n\n", "\n\r\n", "\n}\n", "\n...\n", "\n", "},", " "):
        found = text.find(boundary, start + PAGE, start + 2 * PAGE)
        if found >= 0:
            return found + len(boundary)
    return start + 2 * PAGE


def _page(name: str, first: int, text: str, continues: bool = False) -> Page:
    crlf = "\r\n" in text
    if "\r" in text:
        text = _RETURN_IN_MESSAGE.sub("^M", text.replace("\r\n", "\n"))
        text = text.replace("\r", " " if "\n" in text else "\n")
    if not text.isascii():
        text = text.translate(_PLAIN)
    text = _ENTITY.sub(lambda match: html.unescape(match[0]), text.replace("\0", ""))
    if "=3D" in text:
        text = _QUOTED_PRINTABLE.sub(lambda match: chr(int(match[1], 16)) if match[1] else "", text)
    if any(mark in text for mark in ("\x1b", "^[", "33[", "1b[", "\ufffd", "\u241b")):
        text = _COLOUR.sub("", text)
    if text.lstrip(" ").startswith(">") or "\n>" in text or " > " in text:
        text = _QUOTING.sub("", text)
    return Page(name, first, _ESCAPED_NEWLINE.sub(" ", text), crlf, continues)
