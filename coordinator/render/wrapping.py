"""Lines for a terminal: nothing in them is a control character, and nothing to paste is cut in two."""

import itertools
import re
from collections.abc import Iterator, Sequence

from coordinator import nodesets
from probes.text import clip, printable

GAP = "  "

_WORD = re.compile(r"(?:`[^`]*`|\S)+")  # what is in backquotes counts as one word
_SENTENCE = re.compile(r"For \S+: .*|[A-Z][A-Za-z]*[,:]? (?! *=).*[.:]")


def wrap(text: str, width: int, first: str = "", later: str = "", *, whole_words: bool = False) -> list[str]:
    """With `whole_words`, a command or path that is longer than a line overruns it instead of being cut."""
    lines, line, bare = [], first, True
    for word in _words(printable(text), None if whole_words else width - max(len(first), len(later))):
        if not bare and len(line) + 1 + len(word) > width:
            lines.append(line)
            line, bare = later, True
        line, bare = line + (word if bare else " " + word), False
    return [*lines, line.rstrip()]


def advice_parts(text: str) -> list[tuple[bool, list[str]]]:
    """Advice is a paragraph, and then perhaps more, or lines to paste. True marks a run of such lines."""
    paragraph, *rest = text.rstrip("\n").split("\n")
    runs = itertools.groupby(rest, lambda line: not _SENTENCE.fullmatch(line))
    return [(False, [paragraph]), *((to_paste, list(lines)) for to_paste, lines in runs)]


def wrap_advice(text: str, width: int, first: str = "", later: str = "") -> list[str]:
    """Lines to paste are kept as they are."""
    wrapped: list[str] = []
    for to_paste, lines in advice_parts(text):
        for line in lines:
            margin = later if wrapped else first
            wrapped += (
                [later + printable(line)] if to_paste else wrap(line, width, margin, later, whole_words=True)
            )
    return wrapped


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [GAP.join(map(str.ljust, row, widths)).rstrip() for row in rows]


def some_nodes(names: Sequence[str], limit: int) -> str:
    """A folded node set, cut between two names where it is too long, so that it shows no name falsely."""
    folded = nodesets.fold(names)
    if len(folded) <= limit:
        return folded
    kept, comma, _ = folded[: limit - 4].rpartition(",")
    return kept + ",..." + "]" * (kept.count("[") > kept.count("]")) if comma else clip(folded, limit)


def _words(text: str, longest: int | None) -> Iterator[str]:
    for word in _WORD.findall(text):
        if longest is None or len(word) <= longest:
            yield word
        else:
            yield from (piece for part in word.split() for piece in _pieces(part, longest))


def _pieces(word: str, longest: int) -> Iterator[str]:
    """Cut after a comma where there is one, so that a long node set shows no number in two halves."""
    while len(word) > longest:
        end = word.rfind(",", 0, longest) + 1 or longest
        yield word[:end]
        word = word[end:]
    yield word
