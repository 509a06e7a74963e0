"""Signs that a program went on after an error, which then did not end the job."""

import re

from coordinator.explain import facts
from coordinator.explain.pages import Page
from coordinator.explain.records import Record, is_prose

_REACH = 60  # written lines at the end
_BOX_REACH = 25
_GIVES_UP = re.compile(
    r"\bexit(?!s successfully)|\babort|(?<!normal )terminat|giving up|shutting down|cancel|traceback"
    r"|\bkilled|\bexpired|\bfatal|core dumped",
    re.IGNORECASE,
)
_DOES_WITHOUT = re.compile(
    r"\b(?:us(?:e|ing) (?:\S+ ){1,5}instead|(?:[Uu]sing|[Dd]efaulting to) (?:the )?(?:default|CPU)"
    r"|(?:support|will be|is now) disabled|will not be (?:exported|used|collected|shown|recorded)"
    r"|(?:will|and) continue|warning only|safely ignore|[Nn]on-?fatal)\b|[,.;] [Ss]kipping\b"
)
_CAUGHT = re.compile(r"Exception ignored in|INFO - Batched Comm Closed")  # before a traceback
_BOX_EDGE = re.compile(r"\s{0,16}[-*=]{20}")
_WARNS = re.compile(r"\W{0,16}WARNING\b")
_DETAIL = re.compile(r"\s|\W{3}|.{0,80}[$%] ?$")  # of the error: its details, a rule, or the shell's prompt
_PROGRESS = re.compile(r"\W{0,4}(?i:epoch|iter(?:ation)?|step)\W{1,12}\d")


def is_outlived(page: Page, message: Record, later: list[str]) -> bool:
    """For an unknown error. `later` has the lines that follow it."""
    if _CAUGHT.search("".join(page.lines[max(message.line - 20, 0) : message.line + 1])):
        return True
    if _GIVES_UP.search(message.text):
        return False
    box = _box_around(page, message.line)
    if _DOES_WITHOUT.search(" ".join([message.text, *box])) or any(map(_WARNS.match, box[:1])):
        return True
    ordinary = [line for line in later if not is_prose(line) and not facts.own_advice([line])]
    return bool(ordinary) and not _DETAIL.match(ordinary[-1]) and not any(map(_GIVES_UP.search, later))


def _box_around(page: Page, index: int) -> list[str]:
    """The lines between two rules, as Open MPI and hwloc frame one message."""
    start = max(index - _BOX_REACH, 0)
    near = [line[:300] for line in page.lines[start : index + _BOX_REACH]]
    edges = [at for at, line in enumerate(near) if _BOX_EDGE.match(line)]
    above, below = [at for at in edges if at < index - start], [at for at in edges if at > index - start]
    return [line for line in near[above[-1] + 1 : below[0]] if line.strip()] if above and below else []


def still_working(page: Page) -> int:
    """The number of a line after which the program still made progress, and never gave up; or 0.

    Any sign of giving up counts: buffered output is written after the error that ended the program.
    """
    steps = [at for at, line in enumerate(page.lines[-_REACH:]) if _PROGRESS.match(line)]
    if len(steps) < 2 or _GIVES_UP.search(page.text[-40_000:]):
        return 0
    return page.first + max(len(page.lines) - _REACH, 0) + steps[-2]
