"""The state of a run's jobs, rebuilt from its events. A live coordinator and a later report share it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from coordinator.runs import events
from coordinator.runs.decoding import decode
from coordinator.runs.events import ENDED, QUEUED, Event, OutputRead
from coordinator.runs.records import Job, Node, Run
from probes.codec import CodecError


class _Named(NamedTuple):
    event: str


@dataclass(slots=True)
class JobHistory:
    job: Job
    id: str = ""
    tried: float = 0.0  # when it was last offered to the scheduler
    refusal: str = ""
    phase: str = ""  # empty until it is accepted
    since: float = 0.0  # when that phase began
    host: str = ""
    facts: dict[str, str] = field(default_factory=dict)
    removed: float = 0.0
    outputs: dict[str, OutputRead] = field(default_factory=dict)

    @property
    def live(self) -> bool:
        return bool(self.id) and self.phase != ENDED and not self.removed

    @property
    def unsent(self) -> bool:
        return not self.id and not self.refusal


class History:
    def __init__(self, run: Run) -> None:
        self.jobs = {job.name: JobHistory(job) for job in run.jobs}
        self.nodes: dict[str, Node] = {node.name: node for node in run.nodes}
        self.in_doubt: list[str] = []  # offered to the scheduler, with no answer
        self.began: events.Began | None = None  # the latest
        self.first_began = 0.0
        self.limited: events.Limited | None = None
        self.unplaced: events.Unplaced | None = None
        self.finished: events.Finished | None = None
        self.outage = ""
        self.refused_routes: dict[str, str] = {}  # with the scheduler's message
        self.returned: dict[str, events.FileReturned] = {}
        self.crowded: list[events.Crowded] = []
        self.outputs: dict[str, OutputRead] = {}
        self.now = run.created  # the time of the latest event
        self.torn_lines = 0

    def replay(self, lines: Iterable[bytes]) -> None:
        for line in lines:
            try:
                kind = events.BY_NAME.get(decode(_Named, line).event)
                if kind:  # a later release may know more
                    self.apply(decode(kind, line))
            except (CodecError, KeyError):
                self.torn_lines += 1

    def apply(self, event: Event) -> None:
        self.now = max(self.now, event.time)
        match event:
            case events.JobSeen():
                self._see(self.jobs[event.job], event)
            case events.OutputRead():
                self.outputs[event.file] = event
                if job := self.jobs.get(event.file.partition(".")[0]):
                    job.outputs[event.file] = event
            case events.Submitting():
                self.in_doubt = list(event.jobs)
                for name in event.jobs:
                    self.jobs[name].tried = event.time
            case events.Submitted():
                self.in_doubt = []
                for name, identifier in event.ids.items():
                    job = self.jobs[name]
                    job.id, job.phase, job.since = identifier, QUEUED, event.time
            case events.Refused():
                for name in event.jobs:
                    self.jobs[name].refusal = event.words
            case events.Removed():
                for name in event.jobs:
                    self.jobs[name].removed = event.time
            case events.Unplaced():
                self.unplaced = event
                self.jobs = {name: self.jobs[name] for name in event.jobs}
                for job in self.jobs.values():
                    job.job = job.job._replace(nodes=())
            case events.NodesSeen():
                self.nodes.update((node.name, node) for node in event.nodes)
            case events.FileReturned():
                self.returned[event.file] = event
            case events.RoutesRefused():
                self.refused_routes.update(dict.fromkeys(event.routes, event.words))
            case events.Outage():
                self.outage = event.words
            case events.Crowded():
                self.crowded.append(event)
            case events.Began():
                self.began, self.first_began = event, self.first_began or event.time
            case events.Limited():
                self.limited = event
            case events.Finished():
                self.finished = event

    @staticmethod
    def _see(job: JobHistory, event: events.JobSeen) -> None:
        if event.phase != job.phase:
            job.phase, job.since = event.phase, event.time
        job.host = event.host or job.host
        job.facts.update(event.facts)
