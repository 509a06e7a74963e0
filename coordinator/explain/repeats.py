"""A long log says the same few things again and again. Lines that differ only in numbers share a template."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import compress

_NUMBERS = dict.fromkeys(b"0123456789abcdef")
MAX_REPEATS = 100  # of a known message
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
    """Blanks the lines of one file that were seen on an earlier page, and can say nothing new."""

    def __init__(self, may_match: Callable[[str], bool], every_job: bool) -> None:
        """With `every_job`, no known message is blanked, since its numbers may name the job that matters."""
        self._may_match, self._every_job = may_match, every_job
        self._dull: set[str] = set()
        self._counts = Counter[str]()
        self.skips_messages = False

    def blanked(self, text: str) -> str:
        templates = template(text).split("\n")
        if self._dull.issuperset(templates):
            return "\n" * (len(templates) - 1)
        lines, wanted = text.split("\n"), set(templates) - self._dull
        kept = list(compress(range(len(lines)), map(wanted.__contains__, templates)))
        if len(self._dull) + len(self._counts) > _MAX_TEMPLATES:
            self._dull, self._counts = set(), Counter()
        self._counts.update(templates[index] for index in kept if len(lines[index]) < _LONGEST)
        for shape, line in {templates[index]: lines[index] for index in kept}.items():
            if len(line) < _LONGEST and not _FOR_READERS.search(line):
                known = self._may_match(line)
                if not known or (not self._every_job and self._counts[shape] > MAX_REPEATS):
                    self._dull.add(shape)
                    self.skips_messages |= known
        thinned = [""] * len(lines)
        for index in kept:
            near = slice(max(index - _CONTEXT, 0), index + _CONTEXT + 1)
            thinned[near] = lines[near]
        return "\n".join(thinned)
