"""One node's job, as the rules about a missing result read it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from agent.findings.causes.jobs import JOB_KILLED, SCHED_BUSY, SCHED_QUEUE_CLOSED, WAITS
from agent.findings.causes.own import RUN_NO_RESULT
from agent.findings.finding import CONFIRMED, ERROR, INFO, POSSIBLE, WARNING, Cause, Finding, evidence
from coordinator.runs.events import OutputRead
from coordinator.runs.history import History, JobHistory
from coordinator.runs.hostnames import same_host
from coordinator.runs.records import ABSENT, OFFLINE, Node, Run
from coordinator.schedulers import ADAPTERS, adapter_or_plain, part
from coordinator.schedulers.base import Scheduler
from coordinator.schedulers.codes import PERMANENT, TEMPORARY, Codes, Row, codes_of

LAST_LINES = 3


@dataclass
class Case:
    run: Run
    history: History
    job: JobHistory
    node: Node | None

    def fact(self, name: str) -> str:
        return self.job.facts.get(name, "")

    def number(self, name: str) -> int:
        return int(text) if (text := self.fact(name)).lstrip("-").isdecimal() else 0

    def said(self, *names: str) -> list[str]:
        """These facts as sentences, in the scheduler's own wording."""
        wording = {name: text for group in self.codes.facts.values() for name, text in group.items()}
        return [wording[name].format(self.fact(name)) for name in names if self.fact(name)]

    def said_of(self, group: str) -> list[str]:
        """All that is known of why the job is `waiting`, or of its `ending`."""
        return self.said(*self.codes.facts.get(group, ()))

    @property
    def scheduler(self) -> type[Scheduler]:
        return adapter_or_plain(self.run.scheduler)

    @property
    def codes(self) -> Codes:
        return codes_of(self.run.scheduler)

    @property
    def rules(self) -> "Rules":
        rules: Rules = part(ADAPTERS[self.scheduler.name][0], "no_result")
        return rules

    @property
    def node_is_out(self) -> bool:
        return self.node is not None and self.node.state in (ABSENT, OFFLINE)

    @property
    def age(self) -> float:
        """For how long the job was seen in its last phase."""
        return (self.job.removed or self.history.now) - self.job.since

    @cached_property
    def outputs(self) -> list[OutputRead]:
        """Where one job spans nodes, only the files that this node wrote alone."""
        if self.job.job.size == 1 or self.node is None or len(self.job.job.nodes) == 1:
            return list(self.job.outputs.values())
        names = (self.node.host, *self.node.aliases)
        return [
            output
            for file, output in self.job.outputs.items()
            if any(same_host(name, file.partition(".")[2].rpartition(".")[0]) for name in names)
        ]

    def notes(self, kind: str) -> list[str]:
        return [note[-1] for output in self.outputs for note in output.notes if note[0] == kind]

    def note(self, kind: str) -> str | None:
        """The last thing of this kind that the job script said."""
        return next(reversed(self.notes(kind)), None)

    @property
    def started(self) -> bool:
        return self.note("started") is not None

    @property
    def printed(self) -> list[str]:
        return [line for output in self.outputs for line in output.other]

    def last_lines(self) -> list[str]:
        return [f"the job printed: {line}" for line in self.printed[-LAST_LINES:]]


class Rules(Protocol):
    """The module `no_result` in a scheduler's folder. None leaves the case to the general rules."""

    def explain(self, case: Case) -> Finding | None:
        """Why the job left no result."""

    def aftermath(self, case: Case) -> Finding | None:
        """What went wrong with a job that did report."""

    def was_removed(self, case: Case) -> bool:
        """Whether someone ended the job."""


def fault(cause: Cause, summary: str, *texts: str, certainty: str = CONFIRMED, fix: str = "") -> Finding:
    """A failed node; or, where the cause is only possible, an untested one."""
    doubtful = certainty == POSSIBLE

    return Finding(
        cause,
        WARNING if doubtful else ERROR,
        summary,
        "",
        certainty,
        evidence(*texts),
        fix,
        untested=doubtful,
    )


def untested(cause: Cause, severity: str, summary: str, *texts: str, fix: str = "") -> Finding:
    return Finding(cause, severity, summary, evidence=evidence(*texts), fix=fix, untested=True)


def killed_at(limit: str, *texts: str) -> Finding:
    if limit == "walltime":
        fix = "Raise --walltime. If it was minutes already, look for a slow start-up file or a hung mount."
    else:
        fix = f"Ask for more {limit} with --directive."
    return fault(JOB_KILLED, f"the job was killed at its {limit} limit", *texts, fix=fix)._replace(
        subject=limit
    )


def from_row(row: Row, *texts: str, code: object = "") -> Finding:
    """What a row of the scheduler's tables means for the node. Only a permanent fault fails it."""
    summary = row.summary.format(code)
    if row.limit:
        return killed_at(row.limit, *texts)
    if row.kind == PERMANENT:
        return fault(row.cause, summary, *texts, certainty=row.certainty, fix=fix_of(row))
    cause = row.cause if row.kind == TEMPORARY and row.cause != JOB_KILLED else RUN_NO_RESULT
    finding = untested(cause, INFO if row.cause in WAITS else WARNING, summary, *texts, fix=fix_of(row))
    is_wait = cause in (*WAITS, SCHED_QUEUE_CLOSED)
    return with_symptom(finding, SCHED_BUSY, "the job is not running") if is_wait else finding


def fix_of(row: Row) -> str:
    return f"{row.fix} For `coordinator run`, use {row.options}." if row.options else row.fix


def with_symptom(finding: Finding, cause: Cause, summary: str) -> Finding:
    """Programs watch for the code of the symptom, so it stays, under its cause."""
    if finding.cause == cause:
        return finding
    return finding._replace(children=(finding._replace(cause=cause, summary=summary, evidence=()),))
