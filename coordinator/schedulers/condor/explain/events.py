"""What became of each start of a job, from its user log."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from agent.findings.causes.jobs import SCHED_PREEMPTED, SCHED_START_FAILED
from agent.findings.finding import CONFIRMED, ERROR, LIKELY, POSSIBLE, WARNING, Evidence, Finding
from coordinator import nodesets
from coordinator.explain.black_holes import Outcomes
from coordinator.explain.case import MOST_FACTS
from coordinator.explain.clues import Clue
from coordinator.explain.context import job_id, slot_host
from coordinator.explain.pages import Page
from coordinator.explain.readers.job_records import sections
from coordinator.schedulers.codes import PERMANENT
from coordinator.schedulers.condor import userlog as log
from coordinator.schedulers.condor.adapter import Condor
from coordinator.schedulers.condor.explain.waiting import Hold
from coordinator.schedulers.condor.slots import CODES
from probes.text import count

_HEAD = re.compile(r"^ {0,8}(\d{3}) \((\d{1,9}\.\d{1,9})\.\d+\) ", re.MULTILINE)
_OFTEN = 3
_CHECKPOINTED = "1025"


@dataclass
class _Job:
    host: str = ""  # of its latest start
    has_run: bool = False  # a starter that fails logs the job as executing too, but reports no use
    has_error: bool = False
    evictions: list[tuple[str, Evidence, str]] = field(default_factory=list)  # host, line, reason's code
    evicted: int = 0
    is_idle: bool = True


class Events:
    def __init__(self, outcomes: Outcomes) -> None:
        self.holds: dict[str, Hold] = {}  # of the jobs that are held at the log's end
        self._jobs: dict[str, _Job] = defaultdict(_Job)
        self._outcomes = outcomes

    def read(self, page: Page) -> None:
        for index, head, text in sections(page, _HEAD) if page.mentions(".000) ") else ():
            name = job_id(head[2])
            if name in self._jobs or len(self._jobs) < MOST_FACTS:
                self._apply(int(head[1]), name, text.partition("\n...")[0], page, index)

    def _apply(self, kind: int, name: str, text: str, page: Page, index: int) -> None:
        job, facts = self._jobs[name], log.facts_in(text)
        if kind in (log.EXECUTING, log.TRANSFER):
            job.host = slot_host(text) or log.alias(text) or job.host
            job.is_idle = False
        job.has_run |= kind == log.IMAGE_SIZE
        job.has_error |= kind in (log.SHADOW_EXCEPTION, log.REMOTE_ERROR)
        if "exit" in facts or "signal" in facts:  # also in an eviction, where the job is to be retried
            self._outcomes.add(
                name,
                job.host,
                facts.get("exit") != "0",
                partial(page.quote, index + (kind == log.TERMINATED)),
            )
        elif kind == log.EVICTED and facts.get("hold_code") != _CHECKPOINTED:
            job.evicted, job.is_idle = job.evicted + 1, True
            job.evictions = [*job.evictions[-20:], (job.host, page.quote(index), facts.get("hold_code", ""))]
        elif kind == log.PUT_ON_HOLD:
            reason = re.sub(r"^Code \d+ Subcode.*", "", "".join(text.split("\n")[1:2]).strip())
            said = page.quote(index + bool(reason))
            self.holds[name] = Hold(int(facts.get("hold_code", 0)), reason, said, page.quote(index))
            if is_failure(self.holds[name].code):
                self._outcomes.add(name, slot_host(reason) or job.host, True, partial(page.quote, index))
        if kind in (log.RELEASED, log.ABORTED, log.TERMINATED):
            self.holds.pop(name, None)
        if kind in (log.PUT_ON_HOLD, log.TERMINATED):  # which says more
            del self._jobs[name]

    def evictions(self) -> Iterator[Clue]:
        for name, job in self._jobs.items():
            if job.evicted >= _OFTEN or (job.evicted and job.is_idle and _was_preempted(job)):
                evidence = tuple(line for _, line, _ in job.evictions[-_OFTEN:])
                yield (_preempted if _was_preempted(job) else _not_kept)(job, evidence)._replace(job=name)


def is_failure(hold_code: int | None) -> bool:
    row = CODES.get("hold", hold_code)
    return row is not None and row.kind == PERMANENT


def _was_preempted(job: _Job) -> bool:
    """Only newer versions give a code for the reason."""
    code = int(job.evictions[-1][2] or 0)
    return not is_failure(code) if code else job.has_run and not job.has_error


def _preempted(job: _Job, evidence: tuple[Evidence, ...]) -> Clue:
    hosts = sorted({host for host, _, _ in job.evictions if host}, key=nodesets.natural_order)
    where = f" from {nodesets.fold(hosts)}" if hosts else ""
    summary = f"the job started and was evicted{where} {count(job.evicted, 'time')}"
    fix = "Each time it begins again, unless it saves checkpoints (checkpoint_exit_code). "
    fix += Condor.group_exclusion("Machine", hosts, "that evict it") if hosts else ""
    certainty = CONFIRMED if job.evictions[-1][2] else LIKELY
    if job.evicted < _OFTEN:
        return Clue(SCHED_PREEMPTED, certainty, summary, evidence, "", WARNING, "Wait: it is matched again.")
    symptom = Finding(SCHED_START_FAILED, ERROR, "no start of the job has lasted")
    return Clue(SCHED_PREEMPTED, certainty, summary, evidence, fix=fix.strip(), details=(symptom,))


def _not_kept(job: _Job, evidence: tuple[Evidence, ...]) -> Clue:
    summary = f"the job was evicted {job.evicted} times" + ("" if job.host else " and never started")
    fix = "Only the node's StartLog and StarterLog say why: give those to `coordinator explain`."
    return Clue(SCHED_START_FAILED, POSSIBLE if job.host else LIKELY, summary, evidence, fix=fix)
