"""The agent's log. It is always on, and travels home inside the result."""

import time
from typing import List

from probes.text import clip, printable

MOST_LINES = 300
LONGEST_LINE = 400


class AgentLog:
    def __init__(self) -> None:
        self.lines: List[str] = []
        self._epoch = time.monotonic()

    def __call__(self, message: str) -> None:
        if len(self.lines) < MOST_LINES:
            self.lines.append(
                f"{time.monotonic() - self._epoch:7.3f} {clip(printable(message), LONGEST_LINE)}"
            )
        elif len(self.lines) == MOST_LINES:
            self.lines.append("(further lines left out)")
