"""What the rest of the coordinator asks of a scheduler."""

import os
import shutil
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import ClassVar, NamedTuple

from coordinator import nodesets
from coordinator.runs.events import ENDED
from coordinator.runs.folder import RunFolder
from coordinator.runs.history import JobHistory
from coordinator.runs.records import Job, Node
from coordinator.schedulers import ADAPTERS, adapter
from coordinator.schedulers.commands import Reply, run_command
from coordinator.schedulers.job_spec import EXPORT, Borrowed, Dialect, JobSpec
from coordinator.schedulers.queues import Queue
from coordinator.schedulers.script import Payload
from probes.network.targets import Target

SCRIPT_FILE = "job.sh"

# With the variables that schedulers' clients need, this is all that a job may inherit from the user.
HARMLESS = (
    *("HOME", "LANG", "LD_LIBRARY_PATH", "LOGNAME", "PATH", "SHELL", "TMPDIR", "TZ", "USER"),
    *("BEARER_TOKEN_FILE", "KRB5CCNAME", "PROJECT", "X509_USER_PROXY", "XDG_RUNTIME_DIR"),
)


class JobState(NamedTuple):
    phase: str
    host: str = ""
    facts: Mapping[str, str] = {}


class Pace(NamedTuple):
    window: int  # jobs in the scheduler's hands at once
    batch: int  # jobs in one submission
    first_pause: float  # between polls, while things change
    longest_pause: float


class WholeJob(NamedTuple):
    """Its parts of a bash script that holds a manager and its workers."""

    header: Sequence[str]  # asks for two nodes, and ends in the folder from which the job was submitted
    on_each_node: Sequence[str]  # runs "$@" once on each node of the job, in that folder, and waits


class Scheduler(ABC):
    """Any method may raise SchedulerDown. States are returned by job name; a job left out has not changed."""

    name: ClassVar[str] = ""  # its key in the registry
    title: ClassVar[str]
    client: ClassVar[str] = ""  # the command without which it cannot be used; empty if it has no queue
    imitates: ClassVar[str] = ""  # another scheduler's client, for which it ships a wrapper
    dialect: ClassVar[Dialect | None] = None
    pace: ClassVar[Pace]
    options: ClassVar[Collection[str]] = ()  # those of --launcher, --group-by and --one-job that apply

    is_local: ClassVar[bool] = False  # it runs its one job on this machine
    needs_named_nodes: ClassVar[bool] = False
    sends_variables: ClassVar[bool] = True  # false if only the job script can set them
    may_share_folders: ClassVar[bool] = True  # so it is worth looking for the login node's folders
    expects_shared_folders: ClassVar[bool] = False  # so a job that lacks them deserves a warning
    owns_its_nodes: ClassVar[bool] = False  # so an HTCondor that is installed on one is not in use
    starts_mpi_ranks: ClassVar[bool] = False  # so its PMI must suit the MPI library
    transfers_by_default: ClassVar[bool] = False
    absent_node_advice: ClassVar[str] = ""
    first_node: ClassVar[str] = ""  # shell text that gives the name of a job's first node
    time_directive: ClassVar[str] = ""  # a pattern for a script's time limit, which is its one group

    client_variables: ClassVar[Sequence[str]] = ()  # patterns: those that its commands need
    disturbing_variables: ClassVar[Sequence[str]] = ()  # patterns: those that reshape their replies
    passing_directives: ClassVar[Collection[str]] = ()  # kinds that pass variables by name
    former_routes: ClassVar[Sequence[str]] = ()  # those that only older run folders have
    withheld_canaries: ClassVar[Sequence[str]] = ()  # those that would disturb the scheduler

    def __init__(self, spec: JobSpec, folder: RunFolder, run: str, elsewhere: bool = False) -> None:
        self.spec = spec
        self.folder = folder
        self.run = run
        self.elsewhere = elsewhere  # this is not the login node on which the run began
        self.refused_routes: Collection[str] = ()

    @classmethod
    async def is_installed(cls) -> bool:
        return bool(cls.client and shutil.which(cls.client))

    @classmethod
    def check(cls, spec: JobSpec) -> None:
        """Raises BadInput if its own options are missing or malformed."""
        return

    @classmethod
    def surroundings(cls) -> Borrowed:
        """What its submit command takes from the user's environment, in preference to a script."""
        return Borrowed()

    @classmethod
    def allocation_nodes(cls) -> list[str]:
        """The nodes of the job that this command runs in, if it does."""
        return []

    @classmethod
    async def services(cls) -> list[Target]:
        """Its own daemons that nodes must be able to dial."""
        return []

    @classmethod
    def exclusion(cls, hosts: Sequence[str], working: Sequence[str]) -> Iterator[str]:
        """How to keep jobs off `hosts`: each item is a sentence, then lines to paste."""
        yield f"Leave these out of your list of hosts:\n{nodesets.fold(hosts)}"

    @classmethod
    def whole_job(cls, hosts: Sequence[str], exclude: Sequence[str]) -> WholeJob | None:
        """None where a job cannot span nodes. `hosts` were seen to reach one another."""
        return None

    @classmethod
    def group_exclusion(cls, attribute: str, values: Sequence[str]) -> str:
        """The same for whole groups of --group-by; empty if it cannot be said."""
        return ""

    @classmethod
    def routes(cls, spec: JobSpec) -> Sequence[str]:
        """Its own routes for variables that go with the user's directives, the usual one first.

        With no directives, that is all of them. Name a new one as it is typed, such as "bsub -env".
        """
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

    async def queues(self) -> list[Queue]:
        """With their limits for this user and job."""
        return []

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
        """The ids of this run's jobs that the scheduler still knows, by name. Silence is not "none"."""

    async def remaining(self, known: Sequence[JobHistory]) -> list[JobHistory]:
        """This run's jobs that have not ended, whether or not they are among those `known`."""
        jobs = {job.job.name: job for job in known}
        for name, identifier in (await self.find()).items():
            jobs.setdefault(name, JobHistory(Job(name), identifier, time.time()))
        states = await self.poll(list(jobs.values())) if jobs else {}
        return [job for name, job in jobs.items() if states.get(name, job).phase != ENDED]

    @abstractmethod
    async def poll(self, jobs: Sequence[JobHistory]) -> dict[str, JobState]:
        """In bulk, and as cheaply as the scheduler allows."""

    async def inspect(self, jobs: Sequence[JobHistory], nodes: Mapping[str, Node]) -> dict[str, JobState]:
        """A costlier look at jobs that are slow to start or that left no output."""
        return {}

    @abstractmethod
    async def cancel(self, jobs: Sequence[JobHistory]) -> str:
        """Returns its complaint, if any. That may only be of jobs that have gone already."""

    async def _remove(self, commands: Iterable[Sequence[str]]) -> str:
        replies = [(await self._ask(*words)).raise_if_down() for words in commands]
        return next((reply.words for reply in replies if reply.status), "")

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
            if directive.kind in self.passing_directives or f"$ENV({word}" in directive.value
        }
        named = {name: os.environ[name] for name in (*self.spec.passed, *mentioned) if name in os.environ}
        harmless = variables_like([*HARMLESS, *_of_every_scheduler()])
        return {**harmless, **named, **self.spec.typed, **canaries}

    def _client_settings(self) -> Mapping[str, str]:
        """Variables that point its commands at the cluster that the job names."""
        return {}

    async def _ask(self, *words: str) -> Reply:
        disturbing = variables_like(self.disturbing_variables)
        env = {name: value for name, value in os.environ.items() if name not in disturbing}
        env |= self._client_settings()
        return (await run_command(words, self.spec.command_timeout, env=env))._replace(scheduler=self.name)

    async def _offer(
        self, words: Sequence[str], env: Mapping[str, str], stdin: str = "", cwd: Path | None = None
    ) -> str:
        reply = await run_command(words, self.spec.command_timeout, stdin=stdin, cwd=cwd, env=env)
        return reply._replace(scheduler=self.name).checked()


def job_prefix(run: str) -> str:
    """Job names add a number to this, and stay within the 15 characters that old PBS allows."""
    return f"db{run}-"


def variables_like(patterns: Sequence[str]) -> dict[str, str]:
    return {k: v for k, v in os.environ.items() if any(fnmatchcase(k, pattern) for pattern in patterns)}


def _of_every_scheduler() -> list[str]:
    """One scheduler's client may wrap another's, and a job may start another's daemons."""
    return [pattern for name in ADAPTERS for pattern in adapter(name).client_variables]
