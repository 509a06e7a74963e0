"""One node's job, as the rules about silence read it."""

from dataclasses import dataclass
from functools import cached_property

from agent.findings.finding import CONFIRMED, ERROR, POSSIBLE, WARNING, Cause, Finding, evidence
from coordinator.runs.events import OutputRead
from coordinator.runs.history import History, JobHistory
from coordinator.runs.hostnames import same_host
from coordinator.runs.records import Node, Run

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
        return [f"{name}: {self.fact(name)}" for name in names if self.fact(name)]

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
