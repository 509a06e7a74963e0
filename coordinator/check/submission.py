"""What `check` asks of a scheduler. Its folder answers with `async def check(job)` in a module `check`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from agent.findings.finding import CONFIRMED, ERROR, Cause, Evidence, Finding
from coordinator.explain.pages import safe
from coordinator.schedulers.commands import Reply, run_command
from coordinator.schedulers.job_spec import Directive
from probes.text import printable


@dataclass
class Submission:
    """The user's job, and what has been found so far. That is kept if a command raises SchedulerDown."""

    scheduler: str
    path: Path
    text: str  # decoded, with Unix line ends
    given: Sequence[Directive] = ()  # by options; they count only where the script has none of their kind
    timeout: float = 60.0
    raw: bytes = b""  # as the scheduler will read it
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    shell: str = ""  # that will read the script, if its first line does not decide

    def quote(self, line: int) -> Evidence:
        """Lines count from 1."""
        return Evidence(safe(self.text.split("\n")[line - 1], 400), printable(str(self.path)), line)

    def add(
        self,
        cause: Cause,
        summary: str,
        *shown: Evidence | str,
        fix: str = "",
        severity: str = ERROR,
        certainty: str = CONFIRMED,
        subject: str = "",
        untested: bool = False,
    ) -> None:
        """A fix is a sentence, and then the lines to paste, each after a line break."""
        items = tuple(Evidence(safe(item, 600)) if isinstance(item, str) else item for item in shown if item)
        self.findings.append(
            Finding(cause, severity, summary, subject, certainty, items, fix, untested=untested)
        )

    async def ask(self, *words: str, stdin: str = "", without: Sequence[str] = ()) -> Reply:
        """Runs a command in the user's own environment and folder, as they would."""
        env = {name: value for name, value in os.environ.items() if name not in without}
        reply = await run_command(words, self.timeout, stdin=stdin, env=env)
        return reply._replace(scheduler=self.scheduler).raise_if_down()
