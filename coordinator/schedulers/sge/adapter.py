"""Builds Grid Engine's commands."""

import contextlib
import getpass
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from coordinator.errors import BadInput
from coordinator.runs.events import ENDED, HELD, QUEUED, RUNNING
from coordinator.runs.history import JobHistory
from coordinator.runs.records import Job, Node
from coordinator.schedulers.base import SCRIPT_FILE, JobState, WholeJob, job_prefix
from coordinator.schedulers.commands import (
    QUERY_TIMEOUT,
    SchedulerDown,
    in_batches,
    run_command,
)
from coordinator.schedulers.job_spec import (
    EXPORT,
    QUEUE,
    WALLTIME,
    Dialect,
    Directive,
    JobSpec,
    clock,
    merged,
)
from coordinator.schedulers.qsub import Qsub
from coordinator.schedulers.queues import FOR_EVER, SHORTEST_RUN, Limit, Queue
from coordinator.schedulers.script import Payload, render
from coordinator.schedulers.sge import dialect, replies
from coordinator.schedulers.sge.spreading import Environment, spans_nodes
from coordinator.text_files import read_text_file
from probes.text import clip

MOST_VERIFIED = 50  # in one inspection; each is a scheduling run for the qmaster
ACCOUNTING_LAG = 20  # seconds; by default the qmaster writes the file every 15
_NO_SETTINGS = re.compile("SGE_ROOT|cell directory")


class GridEngine(Qsub):
    name = "sge"
    title = "Grid Engine"
    dialect: ClassVar[Dialect] = dialect
    first_node = "$(hostname)"  # the script runs there
    time_directive = r"^#\$.*\bh_rt=[\"']?([\d:]+)"
    client_variables = ("SGE_ROOT", "SGE_CELL", "SGE_ARCH", "SGE_CLUSTER_NAME", "SGE_*_PORT")
    disturbing_variables = ("SGE_DEBUG_LEVEL",)

    _spreading: Environment | None = None

    @classmethod
    async def is_installed(cls) -> bool:
        if await super().is_installed() and shutil.which("qstat"):
            with contextlib.suppress(SchedulerDown):
                # Not qsub: that of PBS reads -help as `-h -e lp`, and would submit a held job.
                reply = await run_command(["qstat", "-help"], QUERY_TIMEOUT)
                # With no settings it cannot even print its usage, and says which one it lacks.
                return "-explain" in reply.out + reply.err or bool(_NO_SETTINGS.search(reply.err))
        return False

    @classmethod
    def allocation_nodes(cls) -> list[str]:
        path = os.getenv("PE_HOSTFILE")
        text = read_text_file(Path(path), "PE_HOSTFILE") if path else ""
        return list(dict.fromkeys(re.findall(r"(?m)^\w[\w.-]*", text)))

    @classmethod
    def exclusion(cls, hosts: Sequence[str], working: Sequence[str]) -> Iterator[str]:
        yield f"To keep jobs off the nodes that fail:\n{cls._excluding(hosts)}"

    @staticmethod
    def _excluding(hosts: Sequence[str]) -> str:
        return f"#$ -l h=!({'|'.join(hosts)})"

    @classmethod
    def whole_job(cls, hosts: Sequence[str], exclude: Sequence[str]) -> WholeJob | None:
        header = [
            "#$ -S /bin/bash",
            "#$ -cwd",
            "# Name a parallel environment that spans nodes (`qconf -spl`), with slots for two of them.",
            "#$ -pe mpi 4",
            *([cls._excluding(exclude)] if exclude else []),
            "# Add your own #$ lines here: queue, project, h_rt.",
        ]
        loop = [
            '"$@" & # this script may hold the only slot on its own node',
            """for node in $(awk '!seen[$1]++ && NR > 1 {print $1}' "$PE_HOSTFILE"); do""",
            '    qrsh -inherit -nostdin -noshell -cwd -V "$node" env PATH="$PATH" "$@" &',
            "done",
            "wait",
        ]
        return WholeJob(header, loop)

    @classmethod
    def usual_route(cls, spec: JobSpec, value: str) -> str:
        return EXPORT if "," in value else "-v"  # no quoting saves a comma

    async def instances(self, *options: str) -> list[replies.Instance]:
        reply = await self._ask("qstat", "-f", "-xml", "-explain", "E", "-u", getpass.getuser(), *options)
        return replies.instances(reply.raise_if_down())

    async def selected(self, *filters: str) -> set[str]:
        """The queue instances that this user may use, among those that the job names."""
        named = ["-q", queue] if (queue := self.spec.value(QUEUE)) else []
        return {
            *(await self._ask("qselect", "-U", getpass.getuser(), *named, *filters)).lines("qselect").split()
        }

    async def settings(self, *option: str) -> dict[str, str]:
        return replies.settings((await self._ask("qconf", *option)).raise_if_down().out)

    async def is_measured(self, resource: str) -> bool:
        """A verification leaves out what the nodes measure, such as mem_free, and then calls it unknown."""
        return f"l:{resource}=" in (await self._ask("qhost", "-F", resource)).raise_if_down().out

    async def list_nodes(self) -> list[Node] | None:
        return replies.nodes_of(*await self._offered()) or None

    async def queues(self) -> list[Queue]:
        """A job may run in any queue, so what counts is the best queue of the worst host."""
        every, offered = await self._offered()
        by_time = sorted((each for each in every if each.name in offered), key=lambda each: each.longest_run)
        best = sorted({each.host: each for each in by_time}.values(), key=lambda each: each.longest_run)
        tightest = next(
            (each for each in best if each.longest_run >= SHORTEST_RUN), best[-1] if best else None
        )
        queues = {each.queue: Queue(each.queue, f"queue {each.queue}") for each in by_time}
        if tightest and tightest.longest_run < FOR_EVER:
            own = queues[tightest.queue]
            limit = Limit(WALLTIME, tightest.longest_run, own.title, f"h_rt {clock(tightest.longest_run)}")
            queues[own.name] = own._replace(limits=[limit], is_chosen=True)
        return [*queues.values()]

    async def _offered(self) -> tuple[list[replies.Instance], set[str]]:
        """Every queue instance, and the names of those that suit the job. If none does, qsub will say why."""
        asked = [each for each in self.spec.directives if each.option.startswith("-l ")]
        forced = replies.forced((await self._ask("qconf", "-sc")).raise_if_down().out, asked)
        every = await self.instances("-F", ",".join(["h_rt", *forced]))
        offered = await self.selected() or {each.name for each in every}
        narrower = [{each.name for each in every if each.resources.keys().isdisjoint(forced)}]
        # One at a time, as qselect finds no queue for what the nodes measure.
        narrower += [await self.selected(*dialect.words(each)) for each in asked]
        narrower += [await self._choose_environment(every)] if self.spec.one_job else []
        for names in narrower:
            offered = offered & names or offered
        return every, offered

    async def _choose_environment(self, every: Sequence[replies.Instance]) -> set[str]:
        """Finds the PE that best spreads one job over hosts, and returns the queue instances that have it."""
        if named := self.spec.value("-pe").split():
            return await self.selected("-pe", named[0])
        found = []
        for name in (await self._ask("qconf", "-spl")).raise_if_down().out.split():
            settings = await self.settings("-sp", name)
            if spans_nodes(settings) and (offered := await self.selected("-pe", name)):
                by_size = sorted((each.slots, each.host) for each in every if each.name in offered)
                slots = {host: number for number, host in by_size}
                found.append((Environment(name, settings["allocation_rule"], slots), offered))
        if not found:
            raise BadInput(
                "--one-job needs a parallel environment that spans nodes and has `control_slaves TRUE`, "
                "and you may use none; leave it out, and each node gets a job of its own"
            )
        self._spreading, offered = min(found, key=lambda each: each[0].rank)
        return offered

    def files(self, payload: Payload, jobs: Sequence[Job], nodes: Mapping[str, Node]) -> dict[str, str]:
        script = render(
            "sge/sge.sh.j2",
            payload,
            directives=(),
            one_job=self.spec.one_job,
            clients=os.path.dirname(shutil.which(self.client) or "/usr/bin/"),
            output=self.folder.output,
        )
        commands = [self._submission(job, nodes) for job in jobs]
        return {SCRIPT_FILE: script, "submit.sh": render("submit.sh.j2", payload, commands=commands)}

    async def submit(self, jobs: Sequence[Job], nodes: Mapping[str, Node]) -> dict[str, str]:
        (job,) = jobs
        if self.spec.one_job and not (self._spreading or self.spec.find("-pe")):  # as after `generate`
            await self.list_nodes()
        # One option each, as a quote in one value would swallow the rest of a list.
        routes = [word for name, value in self._carried("-v").items() for word in ("-v", f"{name}={value}")]
        routes += ["-V"] if self._carried("-V") else []
        env = self._environment("-V" in routes or self.spec.find("-V") is not None, self._carried("-V"))
        reply = await self._offer(self._submission(job, nodes, routes), env)
        identifiers = re.findall(r"(?m)^(?:Your job )?(\d+)(?:$| \()", reply)  # sites' scripts print more
        if not identifiers:
            raise SchedulerDown(f"qsub gave no job id: {clip(reply, 200)}")
        return {job.name: identifiers[-1]}

    async def find(self) -> dict[str, str]:
        listed = (await self._jobs()).items()
        return {job.name: number for number, job in listed if job.name.startswith(job_prefix(self.run))}

    async def poll(self, jobs: Sequence[JobHistory]) -> dict[str, JobState]:
        listed, states = await self._jobs(), {}
        stuck = {job.id for job in jobs if job.id in listed and "E" in listed[job.id].state}
        records = await self._records(
            [job.id for job in jobs if job.id in stuck and "error" not in job.facts]
        )
        for job in jobs:
            if seen := listed.get(job.id):
                phase = HELD if job.id in stuck or "hqw" in seen.state else RUNNING if seen.host else QUEUED
                error = {"error": replies.error_reason(records[job.id])} if job.id in records else {}
                states[job.job.name] = JobState(phase, seen.host, {"state": seen.state, **error})
            else:
                states[job.job.name] = JobState(ENDED)
        return states

    async def inspect(self, jobs: Sequence[JobHistory], nodes: Mapping[str, Node]) -> dict[str, JobState]:
        waiting, states = [job for job in jobs if job.phase == QUEUED], {}
        records = await self._records([job.id for job in waiting])
        unverified = [job.id for job in waiting if "never" not in job.facts][:MOST_VERIFIED]
        for job in waiting:
            host = nodes[job.job.nodes[0]].host if len(job.job.nodes) == 1 else ""
            told = records.get(job.id, "").partition("\nscheduling info:")[2]
            facts = {"reason": "" if "turned off" in told else replies.objections(told, host)}
            if job.id in unverified:
                facts["never"] = await self._why_never(job.id, host)
            states[job.job.name] = JobState(QUEUED, facts=facts)
        return states | await self._endings([job for job in jobs if job.phase == ENDED])

    async def cancel(self, jobs: Sequence[JobHistory]) -> str:
        return await self._remove(["qdel", *batch] for batch in in_batches([job.id for job in jobs]))

    async def _jobs(self) -> dict[str, replies.Listed]:
        """`-u` and `-s` outrank the defaults in a user's .sge_qstat."""
        return replies.jobs(await self._ask("qstat", "-xml", "-u", getpass.getuser(), "-s", "a"))

    async def _why_never(self, identifier: str, host: str) -> str:
        """Empty if the job could run on an empty cluster, or if that cannot be told."""
        said = (await self._ask("qalter", "-w", "v", identifier)).raise_if_down().out
        if replies.NEVER not in said or any([await self.is_measured(each) for each in replies.unknown(said)]):
            return ""
        return replies.objections(said, host) or replies.NEVER

    async def _records(self, identifiers: Sequence[str]) -> dict[str, str]:
        said = [(await self._ask("qstat", "-j", ",".join(batch))).out for batch in in_batches(identifiers)]
        return replies.records("".join(said), "job_number")

    async def _endings(self, jobs: Sequence[JobHistory]) -> dict[str, JobState]:
        """qacct reads the site's whole history, so it is asked once for all jobs, and not for long."""
        import trio

        notes = {job.id: {note[0] for file in job.outputs.values() for note in file.notes} for job in jobs}
        cut_short = {number for number, kinds in notes.items() if "started" in kinds and "exit" not in kinds}
        records: dict[str, str] = {}
        with contextlib.suppress(SchedulerDown, BadInput), trio.move_on_after(ACCOUNTING_LAG):
            while jobs:
                reply = await self._ask("qacct", "-o", getpass.getuser(), "-j", f"{job_prefix(self.run)}*")
                records = replies.records(reply.out, "jobnumber")
                if cut_short <= records.keys():
                    break
                await trio.sleep(4)
        return {
            job.job.name: JobState(ENDED, facts=replies.ending(replies.settings(records[job.id])))
            for job in jobs
            if job.id in records
        }

    def _submission(self, job: Job, nodes: Mapping[str, Node], routes: Sequence[str] = ()) -> list[str]:
        hosts = [nodes[name].host for name in job.nodes]
        # Whatever `#!` says, the queue's shell would read the script, and that is csh by default.
        shell = self.spec.prelude_shell[0] if self.spec.prelude_shell[0].endswith("/bash") else "/bin/sh"
        generated = [
            Directive("-S", "-S", shell),
            Directive("-m", "-m", "n"),
            Directive("-r", "-r", "n"),
            Directive(WALLTIME, "-l h_rt", clock(self.spec.walltime)),
        ]
        if self.spec.one_job:
            request = (self._spreading or Environment()).request(job.size, hosts)
            generated.append(Directive("-pe", "-pe", request))
        elif job.nodes and nodes[job.nodes[0]].queue:  # any size, as the environment may have a fixed one
            generated.append(Directive("-pe", "-pe", "* 1-"))
        placed = [Directive(dialect.HOST, "-l h", "|".join(hosts))] if hosts else []
        return [
            # With no prefix qsub looks for no directives, and a line of the packed agent may start with `#$`.
            *(
                "qsub",
                "-terse",
                "-C",
                "",
                "-b",
                "n",
                "-sync",
                "n",
                "-N",
                job.name,
                "-j",
                "y",
                "-o",
                os.devnull,
            ),
            *(
                word
                for each in merged([*generated, *self.spec.directives, *placed])
                for word in dialect.words(each)
            ),
            *routes,
            str(self.folder.private / SCRIPT_FILE),
        ]
