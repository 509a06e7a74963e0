"""A long log says the same few things again and again. Lines that differ only in numbers share a template."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from itertools import compress

MAX_REPEATS = 100  # of a known message
MAX_NEW = 5000  # templates that are read merely for being new
_MAX_TEMPLATES = 20_000
_LONGEST = 600  # of a template that is remembered
_CONTEXT = 8  # lines on each side
# The readers make clues of these, so they count as known messages.
_FOR_READERS = ("exit", "Exit", "FAILED", "Trying", "127.0.", "DPT=", "dialback", "#!")
# These say whose a message is, or that it was got over.
_BACKGROUND = ("job with ID", "STARTING UP", "Match rec", "connected to", "Registered to")


def template(text: str) -> bytes:
    return text.encode(errors="replace").translate(None, b"0123456789abcdef")


class Repeats:
    """Blanks the lines of one file that can say nothing new."""

    def __init__(
        self, matching: Callable[[Collection[str]], set[str]], record_marks: Collection[str], every_job: bool
    ) -> None:
        """`matching` picks the lines that may be known messages. A page with a record's mark stays whole.

        With `every_job`, no known message is blanked, since its numbers may name the job that matters.
        """
        self._matching, self._record_marks, self._every_job = matching, record_marks, every_job
        self._dull: set[bytes] = set()
        self._background: set[bytes] = set()
        self._counts = Counter[bytes]()
        self._new = 0
        self.skips_messages = False

    def blanked(self, text: str) -> str:
        templates = template(text).split(b"\n")
        if self._dull.issuperset(templates):
            return "\n" * (len(templates) - 1)
        if len(self._dull) + len(self._counts) > _MAX_TEMPLATES:
            self._dull, self._background, self._counts = set(), set(), Counter()
        lines = text.split("\n")
        samples = dict(zip(templates, lines, strict=True))
        fresh = {shape: samples[shape] for shape in samples.keys() - self._dull}
        if len(lines) == 1 or _marked(fresh.values(), self._record_marks):
            return text
        wanted = self._wanted(fresh, templates)
        thinned = [""] * len(lines)
        for index in _places(self._background if wanted else (), templates):
            thinned[index] = lines[index]
        for index in _places(wanted, templates):
            near = slice(max(index - _CONTEXT, 0), index + _CONTEXT + 1)
            thinned[near] = lines[near]
        return "\n".join(thinned)

    def _wanted(self, fresh: dict[bytes, str], templates: list[bytes]) -> set[bytes]:
        """Those to read on this page. Learns which to pass over from now on."""
        lines = fresh.values()
        messages = _templates(self._matching(lines) | _marked(lines, _FOR_READERS))
        self._background |= _templates(_marked(lines, _BACKGROUND))
        self._dull.update(shape for shape in fresh.keys() - messages if len(shape) < _LONGEST)
        if messages and not self._every_job:
            self._counts.update(shape for shape in templates if shape in messages and len(shape) < _LONGEST)
            worn = {shape for shape in messages if self._counts[shape] > MAX_REPEATS}
            self._dull |= worn
            self.skips_messages |= bool(worn)
        if self._new >= MAX_NEW:
            return messages
        self._new += len(fresh.keys() - messages)
        return set(fresh)


def _marked(lines: Collection[str], marks: Iterable[str]) -> set[str]:
    text = "\n".join(lines)
    return {line for mark in marks if mark in text for line in lines if mark in line}


def _templates(lines: Iterable[str]) -> set[bytes]:
    return set(map(template, lines))


def _places(wanted: Collection[bytes], templates: list[bytes]) -> Iterable[int]:
    return compress(range(len(templates)), map(wanted.__contains__, templates)) if wanted else ()
