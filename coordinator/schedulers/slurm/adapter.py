"""Builds Slurm's commands."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from typing import ClassVar

from coordinator.runs.events import ENDED
from coordinator.runs.history import JobHistory
from coordinator.runs.records import Job, Node
from coordinator.schedulers.base import SCRIPT_FILE, JobState, Pace, Scheduler, job_prefix
from coordinator.schedulers.commands import SchedulerDown, in_batches
from coordinator.schedulers.script import Payload, render
from coordinator.schedulers.shape import NODES, QUEUE, WALLTIME, Dialect, Directive, Shape, clock, merged
from coordinator.schedulers.slurm import dialect, replies
from probes.text import clip

MOST_LOOKS = 20  # calls of scontrol in one inspection


class Slurm(Scheduler):
    title = "Slurm"
    client = "sbatch"
    dialect: ClassVar[Dialect] = dialect
    pace = Pace(window=200, batch=1, first_pause=1.0, longest_pause=120.0)
    inherits_by_default = True

    @classmethod
    def routes(cls, shape: Shape) -> Sequence[str]:
        return ("inherited",) if shape.find("export") else ("inherited", "--export")

    @classmethod
    def chosen_route(cls, shape: Shape) -> str:
        return "--export" if shape.find("export") else ""

    async def list_nodes(self) -> list[Node] | None:
        listing = (await self._ask("sinfo", "-h", "-N", "-o", replies.NODE_FORMAT)).raise_if_down()
        return (
            replies.nodes_of(listing.out, self.shape.value(QUEUE) or os.getenv("SBATCH_PARTITION", ""))
            or None
        )

    def nodes_a_job(self) -> int:
        return max(map(int, re.findall(r"\d+", self.shape.value(NODES))), default=1)

    def files(self, payload: Payload, jobs: Sequence[Job], nodes: Mapping[str, Node]) -> dict[str, str]:
        size = max((job.size for job in jobs), default=1)
        options = {"job-name": f"db{self.run}", NODES: str(size), "output": "/dev/null", "no-requeue": ""}
        generated = [Directive(name, f"--{name}", value) for name, value in options.items()]
        generated.append(Directive(WALLTIME, "--time", clock(self.shape.walltime)))
        directives = [dialect.line(directive) for directive in merged([*generated, *self.shape.directives])]
        script = render(
            "slurm.sh.j2",
            payload,
            directives=directives,
            one_job=self.shape.one_job,
            output=self.folder.output,
        )
        commands = [self._submission(job, nodes) for job in jobs]
        return {SCRIPT_FILE: script, "submit.sh": render("submit.sh.j2", payload, commands=commands)}

    async def submit(self, jobs: Sequence[Job], nodes: Mapping[str, Node]) -> dict[str, str]:
        (job,) = jobs
        listed = [f"{name}={value}" for name, value in self._carried("--export").items()]
        routes = ["--export=" + ",".join(["ALL", *listed])] if listed else []
        env = self._environment(inherited=True, canaries=self._carried("inherited"))
        reply = await self._offer(self._submission(job, nodes, routes), env)
        identifiers = re.findall(r"^(?:Submitted batch job )?(\d+)(?:;\S+)?$", reply, re.MULTILINE)
        if not identifiers:
            raise SchedulerDown(f"sbatch gave no job id: {clip(reply, 200)}")
        return {job.name: identifiers[-1]}

    async def find(self) -> dict[str, str]:
        listed = await self._queue()
        return {job.name: key for key, job in listed.items() if job.name.startswith(job_prefix(self.run))}

    async def poll(self, jobs: Sequence[JobHistory]) -> dict[str, JobState]:
        listed = await self._queue()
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

    async def cancel(self, jobs: Sequence[JobHistory]) -> None:
        for batch in in_batches([job.id for job in jobs]):
            (await self._ask("scancel", *batch)).raise_if_down()

    async def _queue(self) -> dict[str, replies.Listed]:
        # By user rather than by id: one id that has been purged fails the whole call.
        reply = await self._ask(
            "squeue", "-h", "-a", "-t", "all", "-u", str(os.getuid()), "-o", replies.JOB_FORMAT
        )
        if reply.status:
            raise SchedulerDown(reply.words)
        return replies.jobs_of(reply.raise_if_down().out)

    def _submission(self, job: Job, nodes: Mapping[str, Node], routes: Sequence[str] = ()) -> list[str]:
        words = ["sbatch", "--parsable", f"--job-name={job.name}"]
        if job.nodes:
            words.append("--nodelist=" + ",".join(nodes[name].host for name in job.nodes))
            words += [f"--partition={queue}"] if (queue := nodes[job.nodes[0]].queue) else []
        return [*words, *routes, str(self.folder.private / SCRIPT_FILE)]
