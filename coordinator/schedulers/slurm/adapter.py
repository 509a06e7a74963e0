"""Builds Slurm's commands."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

from coordinator import nodesets
from coordinator.errors import BadInput
from coordinator.runs.events import ENDED
from coordinator.runs.history import JobHistory
from coordinator.runs.records import Job, Node
from coordinator.schedulers.base import (
    SCRIPT_FILE,
    JobState,
    Pace,
    Scheduler,
    WholeJob,
    job_prefix,
    variables_like,
)
from coordinator.schedulers.commands import SchedulerDown, SchedulerRefuses, in_batches, unreadable
from coordinator.schedulers.job_spec import (
    INHERITANCE,
    NODES,
    QUEUE,
    WALLTIME,
    Borrowed,
    Dialect,
    Directive,
    JobSpec,
    clock,
    merged,
)
from coordinator.schedulers.queues import Queue
from coordinator.schedulers.script import Payload, render
from coordinator.schedulers.slurm import dialect, queues, replies
from probes.text import clip

MOST_LOOKS = 20  # calls of scontrol in one inspection
PROBE_MEMORY_MB = 256


class Slurm(Scheduler):
    name = "slurm"
    title = "Slurm"
    client = "sbatch"
    imitates = "qsub"
    dialect: ClassVar[Dialect] = dialect
    pace = Pace(window=200, batch=1, first_pause=1.0, longest_pause=120.0)
    options = ("--one-job",)
    expects_shared_folders = owns_its_nodes = starts_mpi_ranks = True
    first_node = '$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)'
    time_directive = r"^#SBATCH\b.*\s(?:--time[= ]|-t)\s*[\"']?([\d:-]+)"
    client_variables = ("SLURM_CONF", "SLURM_CONF_SERVER")
    disturbing_variables = ("SACCT_*", "SCANCEL_*", "SINFO_*", "SQUEUE_*", "SLURM_TIME_FORMAT")
    passing_directives = ("export",)
    former_routes = ("--export",)
    _may_ask_for_memory = True

    @classmethod
    def surroundings(cls) -> Borrowed:
        return dialect.taken([*dialect.from_environment().values()])

    @classmethod
    def allocation_nodes(cls) -> list[str]:
        return (
            nodesets.expand(os.getenv("SLURM_JOB_NODELIST", "")) if os.getenv("SLURM_JOB_NUM_NODES") else []
        )

    @classmethod
    def exclusion(cls, hosts: Sequence[str], working: Sequence[str]) -> Iterator[str]:
        yield f"To keep jobs off the nodes that fail:\n{cls._excluding(hosts)}"

    @staticmethod
    def _excluding(hosts: Sequence[str]) -> str:
        # Folded only where every release of Slurm reads it: one range, at the end of a name.
        plain = [host for host in hosts if re.fullmatch(r"[A-Za-z_.-]+\d+", host)]
        others = sorted({*hosts} - {*plain}, key=nodesets.natural_order)
        listed = ",".join([nodesets.fold(plain), *others] if plain else others)
        return f"#SBATCH --exclude={listed}"

    @classmethod
    def whole_job(cls, hosts: Sequence[str], exclude: Sequence[str]) -> WholeJob | None:
        header = [
            "#SBATCH --nodes=2",
            *([cls._excluding(exclude)] if exclude else []),
            "# Add your own #SBATCH lines here: partition, account, time.",
        ]
        size = '--nodes="$SLURM_JOB_NUM_NODES" --ntasks="$SLURM_JOB_NUM_NODES"'
        return WholeJob(header, [f'SLURM_OVERLAP=1 srun {size} --ntasks-per-node=1 --mpi=none "$@"'])

    @classmethod
    def routes(cls, spec: JobSpec) -> Sequence[str]:
        """Not --export: with it slurmd first runs the user's login scripts, which a plain job does not."""
        return ("inherited",)

    @classmethod
    def route_of(cls, spec: JobSpec, name: str) -> str:
        if spec.lists("export", name):
            return "--export"
        return INHERITANCE if spec.lists("export", "ALL") or not spec.find("export") else ""

    async def list_nodes(self) -> list[Node] | None:
        listing = (await self._ask("sinfo", "-h", "-a", "-N", "-o", replies.NODE_FORMAT)).lines("sinfo")
        return replies.nodes_of(listing, self.spec.value(QUEUE), await self._reserved()) or None

    async def queues(self) -> list[Queue]:
        return await queues.read_queues(self._ask, self.spec)

    async def sizes(self) -> str:
        return (await self._ask("sinfo", "-h", "-a", "-N", "-o", "%N|%c|%m|%T|%G|%f")).lines("sinfo")

    async def _reserved(self) -> frozenset[str] | None:
        """The nodes of the reservation that the job names, if it names one that exists."""
        names = self.spec.value("reservation").split(",")
        listed = await queues.read_reservations(self._ask) if any(names) else []
        found = [queues.hosts_of(each) for each in listed if each["ReservationName"] in names]
        return frozenset().union(*found) or None

    def _client_settings(self) -> Mapping[str, str]:
        return {"SLURM_CLUSTERS": name} if (name := self.spec.value(dialect.CLUSTERS)) else {}

    def nodes_a_job(self) -> int:
        return max(map(int, re.findall(r"\d+", self.spec.value(NODES))), default=1)

    def files(self, payload: Payload, jobs: Sequence[Job], nodes: Mapping[str, Node]) -> dict[str, str]:
        size = max((job.size for job in jobs), default=1)
        if size > 1 and not self.spec.one_job:
            raise BadInput(f"a job of {size} nodes would probe only its first; add --one-job")
        options = {"job-name": f"db{self.run}", NODES: str(size), "output": "/dev/null", "no-requeue": ""}
        generated = [Directive(name, f"--{name}", value) for name, value in options.items()]
        generated.append(Directive(WALLTIME, "--time", clock(self.spec.walltime)))
        directives = [dialect.line(directive) for directive in merged([*generated, *self.spec.directives])]
        script = render(
            "slurm/slurm.sh.j2",
            payload,
            directives=directives,
            one_job=self.spec.one_job,
            output=self.folder.output,
            script=self.folder.private / SCRIPT_FILE,
        )
        commands = [self._submission(job, nodes) for job in jobs]
        return {SCRIPT_FILE: script, "submit.sh": render("submit.sh.j2", payload, commands=commands)}

    async def submit(self, jobs: Sequence[Job], nodes: Mapping[str, Node]) -> dict[str, str]:
        (job,) = jobs
        # Where memory is counted, a job that asks for none takes it all, and cannot share a node.
        shares = len(job.nodes) == 1 and nodes[job.nodes[0]].loaded and not self.spec.find("mem")
        if shares and self._may_ask_for_memory:
            try:
                return await self._sbatch(job, nodes, [f"--mem={PROBE_MEMORY_MB + self.spec.extra_memory}M"])
            except SchedulerRefuses as refusal:
                if "mem" not in str(refusal).lower():
                    raise
                self._may_ask_for_memory = False
        return await self._sbatch(job, nodes, [])

    async def _sbatch(self, job: Job, nodes: Mapping[str, Node], options: Sequence[str]) -> dict[str, str]:
        listed = [f"{name}={value}" for name, value in self._carried("--export").items()]
        routes = ["--export=" + ",".join(["ALL", *listed])] if listed else []
        env = self._environment(inherited=True, canaries=self._carried("inherited"))
        env |= variables_like(["SLURM_JWT"])  # sbatch may need it; no other scheduler's job may have it
        reply = await self._offer(self._submission(job, nodes, [*options, *routes]), env)
        identifiers = re.findall(r"^(?:Submitted batch job )?(\d+)(?:;\S+)?$", reply, re.MULTILINE)
        if not identifiers:
            raise SchedulerDown(f"sbatch gave no job id: {clip(reply, 200)}")
        return {job.name: identifiers[-1]}

    async def find(self) -> dict[str, str]:
        listed = await self._queue()
        return {job.name: key for key, job in listed.items() if job.name.startswith(job_prefix(self.run))}

    async def remaining(self, known: Sequence[JobHistory]) -> list[JobHistory]:
        ids = {job.id for job in known}
        return [
            JobHistory(Job(job.name), key)
            for key, job in (await self._queue_with(known)).items()
            if job.state.phase != ENDED and (key in ids or job.name.startswith(job_prefix(self.run)))
        ]

    async def poll(self, jobs: Sequence[JobHistory]) -> dict[str, JobState]:
        listed = await self._queue_with(jobs)
        return {job.job.name: listed[job.id].state if job.id in listed else JobState(ENDED) for job in jobs}

    async def inspect(self, jobs: Sequence[JobHistory], nodes: Mapping[str, Node]) -> dict[str, JobState]:
        ended = [job for job in jobs if job.phase == ENDED]
        facts = {}
        for job in ended[:MOST_LOOKS]:
            facts[job.id] = replies.shown_job((await self._ask("scontrol", "show", "job", job.id)).out)
        forgotten = [job.id for job in ended if not facts.get(job.id)] if shutil.which("sacct") else []
        for batch in in_batches(forgotten):
            reply = await self._ask("sacct", "-nXP", "-o", replies.ACCOUNTING_FORMAT, "-j", ",".join(batch))
            facts |= replies.accounted(reply.out)
        return {job.job.name: JobState(ENDED, facts=facts.get(job.id, {})) for job in ended}

    async def cancel(self, jobs: Sequence[JobHistory]) -> str:
        return await self._remove(["scancel", *batch] for batch in in_batches([job.id for job in jobs]))

    async def _queue_with(self, expected: Sequence[JobHistory]) -> dict[str, replies.Listed]:
        """Slurm lists an ended job for minutes, so one that is missing gets a second look."""
        listed = await self._queue()
        return listed if all(job.id in listed for job in expected) else listed | await self._queue()

    async def _queue(self) -> dict[str, replies.Listed]:
        # By user rather than by id: one id that has been purged fails the whole call.
        reply = await self._ask("squeue", "-a", "-t", "all", "-u", str(os.getuid()), "-o", replies.JOB_FORMAT)
        if reply.raise_if_down().status or replies.JOB_HEADER not in reply.out:
            raise unreadable("squeue", reply)
        return replies.jobs_of(reply.lines("squeue"))

    def _submission(self, job: Job, nodes: Mapping[str, Node], options: Sequence[str] = ()) -> list[str]:
        words = ["sbatch", "--parsable", f"--job-name={job.name}"]
        if job.nodes:
            words.append("--nodelist=" + ",".join(nodes[name].host for name in job.nodes))
            words += [f"--partition={queue}"] if (queue := nodes[job.nodes[0]].queue) else []
        return [*words, *options, str(self.folder.private / SCRIPT_FILE)]
