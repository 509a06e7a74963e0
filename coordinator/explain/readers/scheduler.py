"""What `explain` asks of a scheduler. Its folder answers with a class `Reader` in a module `explain`."""

from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, ClassVar

from coordinator import schedulers
from coordinator.explain.black_holes import Outcomes
from coordinator.explain.clues import Clue
from coordinator.explain.context import Context
from coordinator.explain.pages import Page
from coordinator.explain.readers.directives import Syntax

if TYPE_CHECKING:
    from coordinator.explain.case import Case
    from coordinator.explain.gather import Gathering


class SchedulerReader:
    """One is made for each case, so it may remember what earlier pages said."""

    title: ClassVar[str]
    asked_first: ClassVar[bool] = False  # by `explain --job`, as others would misread its job ids
    syntax: ClassVar[Syntax | None] = None  # of its directives in a job script
    record_marks: ClassVar[tuple[str, ...]] = ()  # text in its listings, no line of which may be skipped
    no_such_job: ClassVar[tuple[str, ...]] = ()  # patterns for its ways to say that it knows nothing of one

    def __init__(self, case: "Case") -> None:
        self.case = case
        self.outcomes = Outcomes()

    @staticmethod
    def gather(job: str, gathering: "Gathering") -> bool:
        """Collect all that it has on this job; False if it does not know the job."""
        return False

    def read(self, page: Page, context: Context) -> Iterator[Clue]:
        """What takes more than one of its messages to understand."""
        return iter(())

    def conclude(self, clues: list[Clue]) -> list[Clue]:
        """The case's clues, with what only the whole input shows."""
        return clues


@cache
def readers() -> list[type[SchedulerReader]]:
    folders = (name for name in schedulers.FOLDERS if find_spec(f"{schedulers.__name__}.{name}.explain"))
    return [schedulers.part(folder, "explain").Reader for folder in folders]
