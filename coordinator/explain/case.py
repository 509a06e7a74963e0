"""All that has been learnt from the input so far, in bounded memory."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import PurePath

from agent.findings.finding import Evidence
from coordinator.explain.clues import Clue
from coordinator.explain.context import Context, same_job
from coordinator.explain.endpoints import Endpoint
from coordinator.explain.pages import Page
from coordinator.explain.readers import (
    ads,
    analysis,
    attempts,
    endings,
    evictions,
    listings,
    nodes,
    scripts,
    settings,
    shell,
    sizes,
)
from coordinator.explain.scan import scan

MOST_SLOTS = 4000
MOST_JOBS = 50
_MOST_KINDS = 200  # of clue, for each cause
_MOST_FACTS = 20_000


@dataclass
class Case:
    job: str = ""  # the one that the user asked about
    own_jobs: set[str] = field(default_factory=set)
    own_files: set[str] = field(default_factory=set)  # those that are about these jobs alone
    shared_files: set[str] = field(default_factory=set)
    submitted: dict[str, int] = field(default_factory=dict)  # when, by job
    started: set[str] = field(default_factory=set)
    successes: dict[str, Evidence] = field(default_factory=dict)  # by job
    finished: set[str] = field(default_factory=set)  # HTCondor jobs whose last word is success
    jobs: dict[str, ads.Ad] = field(default_factory=dict)
    slots: dict[str, ads.Ad] = field(default_factory=dict)
    vm_settings: list[Evidence] = field(default_factory=list)
    error_files: set[str] = field(default_factory=set)  # names of jobs' standard error
    last_lines: dict[str, Evidence] = field(default_factory=dict)  # by file name
    dialled: set[Endpoint] = field(default_factory=set)
    advertised: set[Endpoint] = field(default_factory=set)
    files: set[str] = field(default_factory=set)
    checked_files: set[str] = field(default_factory=set)  # those that are a script or submit file, whole
    notes: list[str] = field(default_factory=list)
    _clues: dict[str, dict[tuple[str, ...], list[Clue]]] = field(default_factory=lambda: defaultdict(dict))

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
        self.add(clue for clue in scan(page, context) if clue.evidence[0].line not in tried)
        for reader in (attempts.read, sizes.read, nodes.read, analysis.read, evictions.read, listings.read):
            self.add(reader(page))
        self._read_jobs(page, context)
        self._read_ads(page)
        self._read_settings(page)
        self._read_scripts(page)
        last = page.text.rstrip().count("\n")
        self.last_lines[PurePath(page.name).name] = page.quote(last)

    def _read_jobs(self, page: Page, context: Context) -> None:
        if context.own_jobs:
            self.own_files.add(page.name)
        if len(self.own_jobs) < _MOST_FACTS:
            self.own_jobs |= {job for job in context.own_jobs if same_job(self.job, job)}
            for job, events in context.condor_events.items():
                if "000" in events and (time := context.time(events["000"])) is not None:
                    self.submitted[job] = time
                if "001" in events:
                    self.started.add(job)
        for job, evidence, clue in endings.read(page, context):
            if clue:
                self.add([clue])
                self.finished.discard(job)
            elif same_job(self.job, job) and len(self.successes) < _MOST_FACTS:
                self.successes[job] = evidence
                events = context.condor_events.get(job, {})
                if "005" in events and events["005"] > events.get("012", -1):
                    self.finished.add(job)

    def _read_ads(self, page: Page) -> None:
        for ad in ads.read(page):
            if not ad.is_slot:
                self._add_job(ad.job or f"{page.name} {len(self.jobs)}", ad)
                self.error_files.add(PurePath(ad.text("err")).name)
            elif len(self.slots) < MOST_SLOTS:
                self.slots[ad.text("name") or ad.text("machine")] = ad.compact()
            else:
                self.note(f"Only the first {MOST_SLOTS:,} slots were used for matching.")

    def _add_job(self, key: str, ad: ads.Ad) -> None:
        if len(self.jobs) >= MOST_JOBS:
            self.note(f"Only the first {MOST_JOBS} jobs were matched; choose another with --job.")
        elif same_job(self.job, ad.job):
            self.jobs[key] = ad

    def _read_settings(self, page: Page) -> None:
        every, submit_files = settings.read(page)
        self.add(settings.unsafe(every))
        self.add(settings.environments(every, submit_files))
        configured = [setting.evidence for setting in every if setting.name in ("VM_TYPE", "VM_MEMORY")]
        self.vm_settings = configured[:2] or self.vm_settings
        for submit in submit_files[:MOST_JOBS]:
            self.add(settings.traps(submit))
            if error := submit.settings.get("error"):
                self.error_files.add(PurePath(error.value).name)
            if job := settings.as_job(submit):
                self._add_job(f"{page.name} {len(self.jobs)}", job)
            if submit.alone:
                self.checked_files.add(page.name)

    def _read_scripts(self, page: Page) -> None:
        for script in shell.find(page):
            self.add(scripts.traps(page, script))
            if script.alone:
                self.checked_files.add(page.name)
            if len(self.advertised) < _MOST_FACTS:
                self.advertised |= attempts.advertised(script.text)
        if len(self.dialled) < _MOST_FACTS:
            self.dialled |= attempts.dialled(page)
