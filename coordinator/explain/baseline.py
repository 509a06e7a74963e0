"""What the logs of jobs that failed have, and those of jobs that worked do not."""

import re

from agent.findings.finding import Evidence
from coordinator.explain.pages import Page, safe
from coordinator.explain.repeats import template

_MAX_LINES = 2000  # from the end of each page
_MAX_TEMPLATES = 200_000
_MAX_BAD_FILES = 50
_MAX_BAD_LINES = 200  # of each
_PATH = re.compile(r"/[\w./+@-]{1,300}")


def _key(text: str) -> int:
    """Paths differ from job to job, as numbers do."""
    return hash(template(_PATH.sub("/", " ".join(text[:300].split()))))


class Baseline:
    def __init__(self) -> None:
        self.files: set[str] = set()
        self._good: set[int] = set()
        self._bad: list[dict[int, Evidence]] = []
        self._reading: dict[int, Evidence] = {}

    def read(self, page: Page) -> None:
        for index in range(max(len(page.lines) - _MAX_LINES, 0), len(page.lines)):
            if (line := page.lines[index]).strip() and len(self._reading) < _MAX_TEMPLATES // 10:
                self._reading.setdefault(_key(line), Evidence(line[:1600], page.name, page.first + index))

    def end_file(self, name: str, good: bool) -> None:
        if good and len(self._good) < _MAX_TEMPLATES:
            self.files.add(name)
            self._good.update(self._reading)
        elif not good and len(self._bad) < _MAX_BAD_FILES:
            self._bad.append(dict(list(self._reading.items())[-_MAX_BAD_LINES:]))
        self._reading = {}

    def has(self, text: str) -> bool:
        return _key(text) in self._good

    def only_in_bad(self) -> list[Evidence]:
        """The last few such lines of the first file that has any."""
        for lines in self._bad if self.files else ():
            if new := [line for key, line in lines.items() if key not in self._good]:
                return [Evidence(safe(each.text, 400), safe(each.file or ""), each.line) for each in new[-5:]]
        return []
