"""Builds LSF's commands."""

import contextlib
import getpass
import math
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

from coordinator import nodesets
from coordinator.errors import BadInput
from coordinator.runs.events import ENDED, HELD, QUEUED
from coordinator.runs.history import JobHistory
from coordinator.runs.records import Job, Node
from coordinator.schedulers.base import SCRIPT_FILE, JobState, Pace, Scheduler, WholeJob, job_prefix
from coordinator.schedulers.commands import Reply, SchedulerDown, in_batches, unreadable
from coordinator.schedulers.job_spec import INHERITANCE, QUEUE, WALLTIME, Dialect, Directive, JobSpec
from coordinator.schedulers.lsf import dialect, replies, site
from coordinator.schedulers.queues import Queue
from coordinator.schedulers.script import Payload, render
from probes.text import clip

MOST_HISTORIES = 20  # in one inspection; bhist reads the whole cluster's event log


class Lsf(Scheduler):
    name = "lsf"
    title = "LSF"
    client = "bsub"
    dialect: ClassVar[Dialect] = dialect
    pace = Pace(window=200, batch=1, first_pause=1.0, longest_pause=120.0)
    options = ("--one-job",)
    expects_shared_folders = owns_its_nodes = True
    first_node = '$(echo "$LSB_MCPU_HOSTS" | cut -d " " -f 1)'
    time_directive = r"^#BSUB\b.*\s-W\s*[\"']?([\d:]+)"
    client_variables = ("LSF_*DIR", "EGO_*DIR", "LSB_DEFAULT*")
    disturbing_variables = ("LSB_B*_FORMAT", "LSB_BJOBS_*", "LSB_SHORT_HOSTLIST")
    passing_directives = ("-env",)

    _expands: Sequence[str] = ("-X",)  # lists each host of a condensed group; some releases refuse it
    _queue_listing: tuple[Mapping[str, str], Sequence[str], str] | None = None

    @classmethod
    def allocation_nodes(cls) -> list[str]:
        return nodesets.expand(" ".join(os.getenv("LSB_MCPU_HOSTS", "").split()[::2]))

    @classmethod
    def exclusion(cls, hosts: Sequence[str], working: Sequence[str]) -> Iterator[str]:
        yield (
            "To keep jobs off the nodes that fail, add this, or join it to the job's own -R:\n"
            f'#BSUB -R "{_avoiding(hosts)}"'
        )

    @classmethod
    def whole_job(cls, hosts: Sequence[str], exclude: Sequence[str]) -> WholeJob | None:
        avoiding = f"{_avoiding(exclude)} " if exclude else ""
        header = [
            "#BSUB -n 2",
            f'#BSUB -R "{avoiding}span[ptile=1]"',
            "#BSUB -o job.%J.out",
            "# Add your own #BSUB lines here: queue, project, time. Submit with `bsub < FILE`.",
            'cd "$LS_SUBCWD" || exit',
        ]
        loop = [
            """for node in $(echo "$LSB_MCPU_HOSTS" | xargs -n 2 | cut -d ' ' -f 1); do""",
            '    launch=(blaunch -no-shell -z "$node")',
            '    command -v blaunch >/dev/null || launch=(lsrun -m "$node" --)',
            '    "${launch[@]}" env "$@" </dev/null &',
            "done",
            "wait",
        ]
        return WholeJob(header, loop)

    @classmethod
    def routes(cls, spec: JobSpec) -> Sequence[str]:
        return ("inherited",)

    @classmethod
    def route_of(cls, spec: JobSpec, name: str) -> str:
        items = [item.strip().partition("=")[0] for item in (spec.value("-env") or "all").split(",")]
        if name in items:
            return "bsub -env"
        return INHERITANCE if items[0].lower() == "all" and f"~{name}" not in items else ""

    async def hosts(self, *options: str) -> dict[str, site.Host]:
        reply = await self._ask("bhosts", "-w", *self._expands, *options)
        if self._expands and "usage" in reply.err.lower():
            self._expands = ()
            return await self.hosts(*options)
        return site.hosts_of(reply.lines("bhosts"))

    async def hardware(self) -> str:
        return (await self._ask("lshosts", "-w")).lines("lshosts")

    async def queue_listing(self) -> tuple[Mapping[str, str], Sequence[str], str]:
        """Each queue's text, the names of those that take this user's jobs, and the groups of hosts."""
        if self._queue_listing is None:
            every = site.blocks((await self._ask("bqueues", "-l")).lines("bqueues"))
            mine = (await self._ask("bqueues", "-w", "-u", getpass.getuser())).lines("bqueues")
            names = re.findall(r"(?m)^(\S+) +\d+ ", mine) or list(every)  # a lost reply bars nobody
            groups = (await self._ask("bmgroup", "-w", "-r")).lines("bmgroup")
            self._queue_listing = every, names, groups
        return self._queue_listing

    async def list_nodes(self) -> list[Node] | None:
        hosts = await self.hosts()
        queues = await self._queues(hosts)
        return site.nodes_of(hosts, await self.hardware(), queues, bool(self.spec.value(QUEUE))) or None

    async def queues(self) -> list[Queue]:
        if not (queues := await self._queues(await self.hosts())):
            raise SchedulerDown("bqueues lists no queues")
        return queues

    async def _queues(self, hosts: Mapping[str, site.Host]) -> list[Queue]:
        every, mine, groups = await self.queue_listing()
        named = self.spec.value(QUEUE) or os.getenv("LSB_DEFAULTQUEUE", "")
        return site.queues_of(every, mine, named.split(), groups, hosts)

    def _client_settings(self) -> Mapping[str, str]:
        # Left alone, its commands wait for ever for a server that is down, or for room in a full queue.
        return {"LSB_NTRIES": "1"}

    def nodes_a_job(self) -> int:
        total, each = self._tasks()
        return math.ceil(total / each) if each else 1

    def files(self, payload: Payload, jobs: Sequence[Job], nodes: Mapping[str, Node]) -> dict[str, str]:
        size, path = max((job.size for job in jobs), default=1), str(self.folder.private / SCRIPT_FILE)
        if size > 1 and not self.spec.one_job:
            raise BadInput(f"a job of {size} nodes would probe only its first; add --one-job")
        if self.spec.one_job and shlex.quote(path) != path:
            raise BadInput(f"blaunch cannot be given {self.folder.path}: use a --dir with a plain name")
        limit = dialect.minutes(self.spec.walltime + 59)
        # With no -o, LSF would mail the output.
        generated = [Directive("-o", "-o", os.devnull), Directive(WALLTIME, "-W", limit)]
        sized = dialect.placement(self._tasks()[1] or 1, size) if size > 1 else []
        script = render(
            "lsf/lsf.sh.j2",
            payload,
            directives=dialect.options([*generated, *self.spec.directives, *sized]),
            one_job=self.spec.one_job,
            clients=str(shutil.which(self.client) or "/usr/bin/").rpartition("/")[0],
            script=path,
            output=self.folder.output,
        )
        commands = [["sh", "-c", 'exec "$@" <"$0"', path, *self._submission(job, nodes)] for job in jobs]
        return {SCRIPT_FILE: script, "submit.sh": render("submit.sh.j2", payload, commands=commands)}

    async def submit(self, jobs: Sequence[Job], nodes: Mapping[str, Node]) -> dict[str, str]:
        """Only a script on standard input has its directives read, and needs no shared folder."""
        (job,) = jobs
        env = self._environment(inherited=True, canaries=self._carried("inherited"))
        script = os.fsdecode((self.folder.private / SCRIPT_FILE).read_bytes())
        reply = await self._offer(self._submission(job, nodes), {**env, **self._client_settings()}, script)
        if not (identifiers := re.findall(r"Job <([1-9]\d*)> is submitted", reply)):
            raise SchedulerDown(f"bsub gave no job id: {clip(reply, 200)}")
        return {job.name: identifiers[-1]}

    async def find(self) -> dict[str, str]:
        listed = replies.jobs_of((await self._jobs("-J", f"{job_prefix(self.run)}*")).out)
        return {name: job for job, (name, _) in listed.items() if name.startswith(job_prefix(self.run))}

    async def poll(self, jobs: Sequence[JobHistory]) -> dict[str, JobState]:
        states: dict[str, JobState] = {}
        for batch in in_batches([job.id for job in jobs]):
            reply = await self._jobs(*batch)
            states |= dict.fromkeys(replies.NO_JOB.findall(reply.err + reply.out), JobState(ENDED))
            states |= {job: state for job, (_, state) in replies.jobs_of(reply.out).items()}
        return {job.job.name: states[job.id] for job in jobs if job.id in states}

    async def inspect(self, jobs: Sequence[JobHistory], nodes: Mapping[str, Node]) -> dict[str, JobState]:
        facts: dict[str, dict[str, str]] = {job.id: {} for job in jobs}
        for job, record in (await self._records([job for job in jobs if job.phase == ENDED])).items():
            facts[job] = replies.ending(record)
        waiting = [job for job in jobs if job.phase in (QUEUED, HELD)]
        for job, record in (await self._records(waiting, "-p")).items():  # -p names the hosts
            facts[job] = {"reason": clip(" ".join(replies.reasons(record)), 600)}
        # A job that a node sends back is tried there again, and is rarely seen between two tries.
        tried = [
            job.id
            for job in jobs
            if job.phase != ENDED and not job.outputs and (job.host or "Requeued" in str(facts[job.id]))
        ]
        with contextlib.suppress(SchedulerDown, BadInput):
            history = (await self._ask("bhist", "-l", *tried[:MOST_HISTORIES])).out if tried else ""
            for job, record in replies.records(history).items():
                for number, (said, row) in enumerate(replies.failed_starts(record), 1):
                    facts[job] |= {"returned": said, "returned_as": row.names[0], "returns": str(number)}
        return {job.job.name: JobState(job.phase, facts=facts[job.id]) for job in jobs}

    async def cancel(self, jobs: Sequence[JobHistory]) -> str:
        return await self._remove(["bkill", *batch] for batch in in_batches([job.id for job in jobs]))

    async def _jobs(self, *which: str) -> Reply:
        reply = await self._ask("bjobs", "-a", "-o", replies.JOB_FORMAT, *which)
        if not replies.jobs_of(reply.lines("bjobs")) and not replies.NO_JOB.search(reply.err + reply.out):
            raise unreadable("bjobs", reply)
        return reply

    async def _records(self, jobs: Sequence[JobHistory], *options: str) -> dict[str, str]:
        found: dict[str, str] = {}
        for batch in in_batches([job.id for job in jobs if job.id.isdecimal()]):
            found |= replies.records((await self._ask("bjobs", "-UF", *options, *batch)).raise_if_down().out)
        return found

    def _tasks(self) -> tuple[int, int]:
        return dialect.tasks({directive.kind: directive for directive in self.spec.directives})

    def _submission(self, job: Job, nodes: Mapping[str, Node]) -> list[str]:
        words = ["bsub", "-J", job.name]
        if job.nodes:
            hosts = [nodes[name].host for name in job.nodes]
            words += ["-m", " ".join(hosts + ["others"] * (job.size > len(hosts)))]
            words += ["-q", queue] if (queue := nodes[job.nodes[0]].queue) else []
        return words


def _avoiding(hosts: Sequence[str]) -> str:
    terms = (f"hname!='{host}'" for host in sorted(hosts, key=nodesets.natural_order))
    return f"select[{' && '.join(terms)}]"
