"""A long log says the same few things again and again. Lines that differ only in numbers share a template."""

import re
from collections.abc import Callable
from itertools import compress

_NUMBERS = dict.fromkeys(b"0123456789abcdef")
_MAX_TEMPLATES = 20_000
_LONGEST = 600  # of a template that is remembered
_CONTEXT = 8  # lines on each side
# What the readers of tables, ads, events and exit statuses may need, though it is no known message.
_FOR_READERS = re.compile(
    r"^(?:[\s\"{}#.]|\d{3} \(|[\w.]{1,60} ?=|\d[\d_.\[\]]{0,30}(?:batch|extern)?(?:\||  ))"
    r"|(?i:exit|job ?id|job with id|starting up|match rec|trying|connected|registered to"
    r"|127\.0|dpt=|dialback)"
)


def template(text: str) -> str:
    return text.translate(_NUMBERS)


class Repeats:
    """Blanks the lines of one file that were seen on an earlier page, and meant nothing there."""

    def __init__(self, may_matter: Callable[[str], bool]) -> None:
        self._may_matter = may_matter
        self._dull: set[str] = set()

    def blanked(self, text: str) -> str:
        lines, templates = text.split("\n"), template(text).split("\n")
        wanted = set(templates) - self._dull
        kept = list(compress(range(len(lines)), map(wanted.__contains__, templates)))
        if len(self._dull) > _MAX_TEMPLATES:
            self._dull.clear()
        for shape, line in {templates[index]: lines[index] for index in kept}.items():
            if len(line) < _LONGEST and not _FOR_READERS.search(line) and not self._may_matter(line):
                self._dull.add(shape)
        thinned = [""] * len(lines)
        for index in kept:
            near = slice(max(index - _CONTEXT, 0), index + _CONTEXT + 1)
            thinned[near] = lines[near]
        return "\n".join(thinned)
