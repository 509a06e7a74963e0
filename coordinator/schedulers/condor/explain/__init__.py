"""What `explain` gathers from HTCondor, and reads in its ads, logs and submit files."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from agent.findings.causes.jobs import SCHED_BUSY, SCHED_NEVER_MATCHES, SCHED_NODE_ABSENT
from agent.findings.causes.node import VM_NOT_ADVERTISED
from agent.findings.finding import Evidence
from coordinator.explain.case import MOST_FACTS, Case
from coordinator.explain.clues import Clue
from coordinator.explain.context import Context, same_job, seconds_between, slot_host
from coordinator.explain.gather import Gathering, field_of, is_script
from coordinator.explain.pages import Page
from coordinator.explain.readers import endings
from coordinator.explain.readers.job_records import rows_under
from coordinator.explain.readers.scheduler import SchedulerReader
from coordinator.schedulers.condor.ads import Ad
from coordinator.schedulers.condor.explain import ads, analysis, events, jobs, settings, waiting
from coordinator.schedulers.condor.explain.jobs import MOST_JOBS, MOST_SLOTS
from probes.text import duration

_ENDING = re.compile(
    r"(?:Normal termination \(return\s+value |Process exited, pid=\d{1,9}, status="
    r"|terminated: exited with status |ExitCode\"?(?: =|:) ?)(?P<status>-?\d{1,3})\b"
    r"|(?:Abnormal termination \(signal |Process exited, pid=\d{1,9}, signal=|ExitSignal\"?(?: =|:) )"
    r"(?P<signal>\d\d?)"
)
_HISTORY = ("LastRemoteHost", "JobStatus", "ExitCode")
_MATCHING_CAUSES = (SCHED_NEVER_MATCHES, SCHED_BUSY, SCHED_NODE_ABSENT, VM_NOT_ADVERTISED)


class Reader(SchedulerReader):
    title = "HTCondor"
    record_marks = (".000) ", "MyType", "JobStatus", "ClusterId", "Machine = ", "LastRemoteHost")
    asked_first = True

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        self.pool = jobs.Pool({}, {}, set(), {})
        self._events = events.Events(self.outcomes)
        self._vm_settings: list[Evidence] = []

    @staticmethod
    def gather(job: str, gathering: Gathering) -> bool:
        if not re.fullmatch(r"\d+(?:\.\d+)?", job):
            return False
        ad = gathering.ask("condor_q", "-long", job).strip()
        if re.search(r"^JobStatus = 1$", ad, re.MULTILINE):
            gathering.ask("condor_q", "-better-analyze", job)
            gathering.ask("condor_status", "-long")
            if field_of(r"^ConcurrencyLimits = (.*)", ad):
                gathering.ask(*waiting.LIMITS_QUERY)
        ad = ad or gathering.ask("condor_history", "-long", "-limit", "1", job).strip()
        if not ad:
            return False
        if not field_of(r"^UserLog = (.*)", ad):  # which would show the same
            recent = ("-limit", "5000", "-scanlimit", "100000")
            gathering.ask("condor_history", job.partition(".")[0], *recent, "-af:jh", *_HISTORY)
        paths = [field_of(rf'^{name} = "(.*)"$', ad) for name in ("UserLog", "Err", "Out", "JobSubmitFile")]
        command = field_of(r'^Cmd = "(.*)"$', ad)
        gathering.add_files([*paths, command if is_script(command) else ""], field_of(r'^Iwd = "(.*)"$', ad))
        if folder := gathering.ask("condor_config_val", "LOG", keep=False).strip():
            logs = [f"{daemon}Log{age}" for daemon in ("Sched", "Shadow") for age in (".old", "")]
            gathering.add_files(logs, folder, shared=True)
        return True

    def read(self, page: Page, context: Context) -> Iterator[Clue]:
        yield from analysis.read(page)
        self._events.read(page)
        self._read_history(page)
        self.pool.limits.update(waiting.limits_in(page.text) if page.mentions("_limit") else {})
        yield from self._read_events(page, context)
        self._read_ads(page)
        self._read_settings(page)

    def conclude(self, clues: list[Clue]) -> list[Clue]:
        idle, judged = jobs.judge_idle(self.case, self.pool)
        # The ads tell more than the analyser's counts, or the negotiator's last words, do.
        rest = [clue for clue in clues if not (clue.cause in _MATCHING_CAUSES and _is_about(clue, judged))]
        evicted = [clue for clue in self._events.evictions() if same_job(self.case.job, clue.job)]
        return [
            *map(
                self._with_configuration,
                jobs.with_holds(self.case, self.pool, self._events.holds, idle + rest),
            ),
            *evicted,
            *jobs.judge_starts(self.case, self.pool),
            *self.outcomes.black_holes("condor", self.case.job),
        ]

    def _with_configuration(self, clue: Clue) -> Clue:
        if clue.cause is not VM_NOT_ADVERTISED or not self._vm_settings:
            return clue
        summary = f"{clue.summary}, though its configuration sets them"
        return clue._replace(summary=summary, evidence=(*clue.evidence[:6], *self._vm_settings))

    def _read_events(self, page: Page, context: Context) -> Iterator[Clue]:
        case = self.case
        for job, lines in context.condor_events.items() if len(case.own_jobs) < MOST_FACTS else ():
            if "000" in lines and (time := context.time(lines["000"])) is not None:
                case.submitted[job] = time
            if "001" in lines:
                self.pool.started.add(job)
        for ending in endings.find(page, context, _ENDING) if page.mentions("exit", "termination") else ():
            yield from case.ended(ending, after=_run_time(page, context, ending.line))
            lines = context.condor_events.get(ending.job, {})
            if (
                ending.status == 0
                and ending.job in case.successes
                and lines.get("005", -1) > lines.get("012", -1)
            ):
                case.finished.add(ending.job)

    def _read_ads(self, page: Page) -> None:
        for ad in ads.read(page):
            if not ads.is_slot(ad):
                self._count(ad.job, [ad.text(name.lower()) for name in _HISTORY], ad.quoted("lastremotehost"))
                self._add_job(ad.job or f"{page.name} {len(self.pool.jobs)}", ad)
                self.case.error_files.add(PurePath(ad.text("err")).name)
            elif len(self.pool.slots) < MOST_SLOTS:
                self.pool.slots[ad.text("name") or ad.text("machine")] = ad.compact()
            else:
                self.case.note(f"Only the first {MOST_SLOTS:,} slots were used for matching.")

    def _read_history(self, page: Page) -> None:
        for index, row in rows_under(page, "ID", *_HISTORY) if page.mentions("lastremotehost") else ():
            self._count(row[0], row[1:], [page.quote(index)])

    def _count(self, job: str, columns: Sequence[str], lines: Sequence[Evidence]) -> None:
        slot, status, exit_code = columns
        if job and status == "4" and lines:  # completed; after a signal there is no exit code
            self.outcomes.add(job, slot_host(slot) or slot, exit_code != "0", lambda: lines[0])

    def _add_job(self, key: str, ad: Ad) -> None:
        if len(self.pool.jobs) >= MOST_JOBS:
            self.case.note(f"Only the first {MOST_JOBS} jobs were matched; choose another with --job.")
        elif same_job(self.case.job, ad.job):
            self.pool.jobs[key] = ad

    def _read_settings(self, page: Page) -> None:
        every, submit_files = settings.read(page)
        self.case.add(settings.unsafe(every))
        self.case.add(settings.environments(every, submit_files))
        configured = [setting.evidence for setting in every if setting.name in ("VM_TYPE", "VM_MEMORY")]
        self._vm_settings = configured[:2] or self._vm_settings
        if len(submit_files) > MOST_JOBS:
            self.case.note(f"Only the first {MOST_JOBS} submit files in {page.name} were checked.")
        for submit in submit_files[:MOST_JOBS]:
            self.case.add(settings.mistakes(submit))
            if error := submit.settings.get("error"):
                self.case.error_files.add(PurePath(error.value).name)
            if job := settings.as_job(submit):
                self._add_job(f"{page.name} {len(self.pool.jobs)}", job)
            if submit.alone:
                self.case.checked_files.add(page.name)


def _is_about(clue: Clue, names: set[str]) -> bool:
    return clue.job in names if clue.job else bool(names) and "LastRejMatchReason" in clue.evidence[0].text


def _run_time(page: Page, context: Context, index: int) -> str:
    process = re.search(r"Process exited, (pid=\d+)", page.lines[index])
    if not process:
        return ""
    for earlier in range(index - 1, max(index - 60, -1), -1):
        if page.lines[earlier].rstrip().endswith(f"Create_Process succeeded, {process[1]}"):
            start, end = context.time(earlier), context.time(index)
            if start is not None and end is not None:
                seconds = seconds_between(start, end)
                return f" after {duration(seconds)}" if seconds > 0 else " within a second"
    return ""
