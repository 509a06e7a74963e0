"""What the rest of the coordinator asks of a scheduler."""

import os
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple

from coordinator.runs.folder import RunFolder
from coordinator.runs.history import JobHistory
from coordinator.runs.records import Job, Node
from coordinator.schedulers.commands import Reply, harmless_environment, run_command
from coordinator.schedulers.job_spec import EXPORT, Dialect, JobSpec
from coordinator.schedulers.script import Payload

SCRIPT_FILE = "job.sh"

_PASS_BY_NAME = ("-v", "export", "getenv")


class JobState(NamedTuple):
    phase: str
    host: str = ""
    facts: Mapping[str, str] = {}


class Pace(NamedTuple):
    window: int  # jobs in the scheduler's hands at once
    batch: int  # jobs in one submission
    first_pause: float  # between polls, while things change
    longest_pause: float


class Scheduler(ABC):
    """Any method may raise SchedulerDown. States are returned by job name; a job left out has not changed."""

    title: ClassVar[str]
    client: ClassVar[str] = ""  # the command without which it cannot be used; empty if it has no queue
    dialect: ClassVar[Dialect | None] = None
    pace: ClassVar[Pace]
    withheld_canaries: ClassVar[Sequence[str]] = ()  # those that would disturb the scheduler
    transfers_by_default: ClassVar[bool] = False

    def __init__(self, spec: JobSpec, folder: RunFolder, run: str, elsewhere: bool = False) -> None:
        self.spec = spec
        self.folder = folder
        self.run = run
        self.elsewhere = elsewhere  # this is not the login node on which the run began
        self.refused_routes: Collection[str] = ()

    @classmethod
    def routes(cls, spec: JobSpec) -> Sequence[str]:
        """Its own routes for variables that go with the user's directives, the usual one first."""
        return ()

    @classmethod
    def route_of(cls, spec: JobSpec, name: str) -> str:
        """The route by which the user's own job would get this variable, if any."""
        return ""

    @classmethod
    def usual_route(cls, spec: JobSpec, value: str) -> str:
        """The route for a value that dialback is asked to send."""
        return EXPORT

    @classmethod
    def transfer_obstacle(cls, spec: JobSpec) -> str:
        """Why it cannot transfer the probe's files; empty if it can."""
        return f"{cls.title} has no file transfer of its own"

    async def list_nodes(self) -> list[Node] | None:
        """None where the site does not tell."""
        return None

    def nodes_a_job(self) -> int:
        """More than one only if the user's directives say so."""
        return 1

    @abstractmethod
    def files(self, payload: Payload, jobs: Sequence[Job], nodes: Mapping[str, Node]) -> dict[str, str]:
        """The job script and its companions, by their names in private/."""

    @abstractmethod
    async def submit(self, jobs: Sequence[Job], nodes: Mapping[str, Node]) -> dict[str, str]:
        """Submit all of these or none, and return their ids. May raise SchedulerRefuses."""

    @abstractmethod
    async def find(self) -> dict[str, str]:
        """The ids of this run's jobs that the scheduler still knows."""

    @abstractmethod
    async def poll(self, jobs: Sequence[JobHistory]) -> dict[str, JobState]:
        """In bulk, and as cheaply as the scheduler allows."""

    async def inspect(self, jobs: Sequence[JobHistory], nodes: Mapping[str, Node]) -> dict[str, JobState]:
        """A costlier look at jobs that are slow to start or that left no output."""
        return {}

    @abstractmethod
    async def cancel(self, jobs: Sequence[JobHistory]) -> None:
        """Jobs that have gone already are no error."""

    def _carried(self, route: str) -> Mapping[str, str]:
        return {} if route in self.refused_routes else self.spec.carried.get(route, {})

    def _environment(self, inherited: bool, canaries: Mapping[str, str]) -> dict[str, str]:
        """For the submit command. What a job inherits may be public, so it is only what was named."""
        if not inherited:
            return {**os.environ, **self.spec.typed, **canaries}
        mentioned = {
            word
            for directive in self.spec.directives
            for word in directive.variables
            if directive.kind in _PASS_BY_NAME or f"$ENV({word}" in directive.value
        }
        named = {name: os.environ[name] for name in (*self.spec.passed, *mentioned) if name in os.environ}
        return {**harmless_environment(), **named, **self.spec.typed, **canaries}

    async def _ask(self, *words: str) -> Reply:
        return await run_command(words, self.spec.command_timeout)

    async def _offer(
        self, words: Sequence[str], env: Mapping[str, str], stdin: str = "", cwd: Path | None = None
    ) -> str:
        reply = await run_command(words, self.spec.command_timeout, stdin=stdin, cwd=cwd, env=env)
        return reply.checked()


def job_prefix(run: str) -> str:
    """Job names add a number to this, and stay within the 15 characters that old PBS allows."""
    return f"db{run}-"
