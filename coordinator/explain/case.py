"""All that has been learnt from the input so far, in bounded memory."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import PurePath

from agent.findings.finding import Evidence
from coordinator.explain.baseline import Baseline
from coordinator.explain.clues import Clue
from coordinator.explain.context import Context, same_job
from coordinator.explain.endpoints import Endpoint
from coordinator.explain.going_on import still_working
from coordinator.explain.next_step import scheduler_in
from coordinator.explain.pages import Page
from coordinator.explain.readers import (
    addresses,
    attempts,
    endings,
    listings,
    own_output,
    scripts,
    shell,
    sizes,
)
from coordinator.explain.readers.scheduler import readers
from coordinator.explain.scan import scan
from coordinator.explain.tools import tools_in
from coordinator.explain.unknown import guesses
from coordinator.explain.wording import Wording
from coordinator.schedulers.codes import Row

_MOST_KINDS = 200  # of clue, for each cause
MOST_FACTS = 20_000


@dataclass
class Case:
    job: str = ""  # the one that the user asked about
    shell: str = ""  # that will read a script which names none
    own_jobs: set[str] = field(default_factory=set)
    own_files: set[str] = field(default_factory=set)  # those that are about these jobs alone
    shared_files: set[str] = field(default_factory=set)
    submitted: dict[str, int] = field(default_factory=dict)  # when, by job
    successes: dict[str, Evidence] = field(default_factory=dict)  # by job
    finished: set[str] = field(default_factory=set)  # jobs whose last word is success
    error_files: set[str] = field(default_factory=set)  # names of jobs' standard error
    last_lines: dict[str, Evidence] = field(default_factory=dict)  # by file name
    dialled: set[Endpoint] = field(default_factory=set)
    advertised: set[Endpoint] = field(default_factory=set)
    files: set[str] = field(default_factory=set)
    checked_files: set[str] = field(default_factory=set)  # those that are a script or submit file, whole
    addresses: list[Clue] = field(default_factory=list)  # that matter only if a connection failed
    baseline: Baseline = field(default_factory=Baseline)
    baseline_given: bool = False
    succeeded_files: set[str] = field(default_factory=set)  # whose last word is success
    workflow_files: set[str] = field(default_factory=set)  # of those, where a workflow tool says so
    still_working: dict[str, int] = field(default_factory=dict)  # by file, up to which line at least
    shut_down: bool = False  # a workflow stopped its workers in order
    scheduler: Wording | None = None  # whose text this is
    tools: set[str] = field(default_factory=set)  # likewise
    notes: list[str] = field(default_factory=list)
    _explained: set[int | None] = field(default_factory=set)  # numbers of lines, on this page
    _clues: dict[str, dict[tuple[str, ...], list[Clue]]] = field(default_factory=lambda: defaultdict(dict))

    def __post_init__(self) -> None:
        self.readers = [reader(self) for reader in readers()]

    @property
    def clues(self) -> list[Clue]:
        return [clue for kinds in self._clues.values() for kept in kinds.values() for clue in kept]

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def add(self, clues: Iterable[Clue]) -> None:
        """Keep the first and the latest clue of each kind, and the first and the latest kinds."""
        for clue in clues:
            file = (clue.evidence[0].file or "") if clue.evidence else ""
            self._explained.update(item.line for item in clue.evidence if not clue.guess)
            if not same_job(self.job, clue.job) or (file in self.shared_files and not clue.job):
                continue
            kinds = self._clues[clue.cause.code]
            kinds.setdefault((clue.summary, clue.subject, clue.job, clue.node, file), [])[1:] = [clue]
            if len(kinds) > _MOST_KINDS:
                del kinds[next(islice(kinds, _MOST_KINDS // 2, None))]
                self.note(
                    f"There are very many kinds of {clue.cause.code}; "
                    "only the first and the latest were kept."
                )

    def read(self, page: Page) -> None:
        if not page.text.strip():
            return
        context = Context(page)
        self.files.add(page.name)
        # A worker's attempts are judged together, since one address that works excuses the rest.
        tried = attempts.failures(page)
        self._explained = {*tried}
        self.add(clue for clue in scan(page, context) if clue.evidence[0].line not in tried)
        for read in (attempts.read, sizes.read, listings.read, own_output.read):
            self.add(read(page))
        self.addresses += islice(addresses.read(page), max(_MOST_KINDS - len(self.addresses), 0))
        if page.first == 1 or not page.continues:
            ends = page.text[:20_000] + page.text[20_000:][-20_000:]
            self.scheduler = self.scheduler or scheduler_in(ends)
            self.tools |= tools_in(ends)
        if context.own_jobs:
            self.own_files.add(page.name)
        if len(self.own_jobs) < MOST_FACTS:
            self.own_jobs |= {job for job in context.own_jobs if same_job(self.job, job)}
        for ending in endings.find(page, context, endings.WRAPPERS) if page.mentions("exit") else ():
            self.add(self.ended(ending))
        self.read_with_readers(page, context)
        if not page.continues:
            self._read_end(page, context)
        last = page.text.rstrip().count("\n")
        self.last_lines[PurePath(page.name).name] = page.quote(last)

    def _read_end(self, page: Page, context: Context) -> None:
        """The program's last word: success, or errors that nothing has accounted for."""
        self.still_working[page.name] = still_working(page)
        self.shut_down |= endings.shut_down(page)
        success, known = endings.success(page), self._explained
        errors = [
            clue
            for clue in guesses(page, context, known)
            if (clue.evidence[0].line or 0) > page.first + success
        ]
        self.add(errors)
        if success >= 0 and not errors and not any((line or 0) > page.first + success for line in known):
            self.succeeded_files.add(page.name)
            if endings.WORKFLOW_DONE.search(page.lines[success][:2000]):
                self.workflow_files.add(page.name)
            self.successes.setdefault("", page.quote(success))

    def read_with_readers(self, page: Page, context: Context) -> None:
        """Listings, submit files and scripts, as opposed to single messages."""
        for reader in self.readers:
            self.add(reader.read(page, context))
        self._read_scripts(page)
        if max(map(len, (self.own_jobs, self.successes, self.advertised, self.dialled))) >= MOST_FACTS:
            self.note(
                f"Only the first {MOST_FACTS:,} jobs and addresses were followed; name a job with --job."
            )

    def ended(self, ending: endings.Ending, row: Row | None = None, after: str = "") -> Iterator[Clue]:
        """Notes a success, or yields the clue of a failure."""
        if clue := ending.clue(row, after):
            self.finished.discard(ending.job)
            yield clue
        elif ending.status == 0 and same_job(self.job, ending.job) and len(self.successes) < MOST_FACTS:
            self.successes[ending.job] = ending.evidence

    def _read_scripts(self, page: Page) -> None:
        syntaxes = [reader.syntax for reader in self.readers if reader.syntax]
        for script in shell.find(page, [syntax.prefix for syntax in syntaxes]):
            self.add(scripts.mistakes(page, script, syntaxes, self.shell))
            if script.cut:
                self.note(
                    f"The script in {page.name} is too long to check whole: only its first "
                    f"{len(script.lines):,} lines were checked for mistakes."
                )
            if script.alone:
                self.checked_files.add(page.name)
            if len(self.advertised) < MOST_FACTS:
                self.advertised |= attempts.advertised(script.text)
        if len(self.dialled) < MOST_FACTS:
            self.dialled |= attempts.dialled(page)
