"""What the user has told us of the real job, as text in which to look for what it uses."""

import re
from pathlib import Path
from typing import NamedTuple

from coordinator.errors import BadInput
from coordinator.planning.facts import Facts
from coordinator.schedulers.job_spec import WALLTIME
from coordinator.text_files import read_text_file

LONGEST_LINE = 2000  # a longer one is data, and slow to search

_PRINTING = re.compile(r"\b(?:echo|printf) [^;&|`(\n]*$", re.MULTILINE)


class JobText(NamedTuple):
    script: str  # the file of --like, whole
    commands: str  # its commands, which the test job does not run
    set_up: str  # --prelude and --wrap, which it does
    directives: str  # those that the test job has
    walltime: int  # 0 if the job names none

    def finds(self, pattern: str) -> re.Match[str] | None:
        return re.search(pattern, f"{self.set_up}\n{self.commands}", re.MULTILINE)


def job_text(facts: Facts) -> JobText:
    options = facts.options
    script, prelude = _text(options.like, "--like file"), _text(options.prelude, "--prelude file")
    set_up = f"{_code(prelude)}\n{options.wrap}"
    directives = "\n".join(f"{each.option}={each.value}" for each in facts.user_job.directives)
    return JobText(script, _code(script), set_up, directives, _walltime(facts, script))


def _text(path: Path | None, what: str) -> str:
    """A pipe has been read already."""
    lines = read_text_file(path, what).split("\n") if path and path.is_file() else []
    return "\n".join(line for line in lines if len(line) <= LONGEST_LINE)


def _code(text: str) -> str:
    """Without comments and messages."""
    return _PRINTING.sub("", re.sub(r"(?m)(^|[ \t])#.*", "", text).replace("\\\n", " "))


def _walltime(facts: Facts, script: str) -> int:
    written = re.findall(facts.scheduler.time_directive, script, re.MULTILINE)
    value = facts.user_job.value(WALLTIME) or "".join(written[-1:])
    try:
        return facts.scheduler.dialect.seconds(value) if value and facts.scheduler.dialect else 0
    except BadInput:  # `check` speaks of it
        return 0
