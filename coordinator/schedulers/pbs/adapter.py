"""Builds the commands of OpenPBS, PBS Pro and Torque."""

import contextlib
import getpass
import os
import pwd
import re
import shlex
import shutil
import socket
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from coordinator import nodesets
from coordinator.errors import BadInput
from coordinator.runs.events import ENDED
from coordinator.runs.history import JobHistory
from coordinator.runs.records import Job, Node
from coordinator.schedulers.base import SCRIPT_FILE, JobState, WholeJob, job_prefix
from coordinator.schedulers.commands import (
    QUERY_TIMEOUT,
    Reply,
    SchedulerDown,
    in_batches,
    run_command,
    unreadable,
)
from coordinator.schedulers.job_spec import (
    EXPORT,
    INBOUND_FILE,
    NODES,
    QUEUE,
    WALLTIME,
    Dialect,
    Directive,
    JobSpec,
    clock,
    merged,
)
from coordinator.schedulers.pbs import dialect, replies
from coordinator.schedulers.pbs.queues import queues_of
from coordinator.schedulers.qsub import Qsub
from coordinator.schedulers.queues import Queue
from coordinator.schedulers.script import Payload, render
from coordinator.text_files import read_text_file
from probes.job.transfer import outbound_name
from probes.text import clip

MOST_TRACES = 20  # in one inspection; tracejob reads whole days of the server's log
LONGEST_TORQUE_SCRIPT = 64 * 1024  # 6.1 queues the first so many bytes as a job, and then reports an error


class Pbs(Qsub):
    name = "pbs"
    title = "PBS"
    dialect: ClassVar[Dialect] = dialect
    first_node = '$(head -n 1 "$PBS_NODEFILE")'
    time_directive = r"^#PBS\b.*\bwalltime=[\"']?([\d:-]+)"
    client_variables = ("PBS_CONF_FILE", "PBS_DEFAULT", "PBS_EXEC", "PBS_SERVER")
    disturbing_variables = ("PBS_QSTAT_*",)

    # While a job has any such value, OpenPBS 23 prints invalid JSON to every user of `qstat -F json`.
    withheld_canaries = ("unicode",)

    _smallest = Directive(NODES, "-l select", "1:ncpus=1")
    _qsub: Sequence[str] = ("qsub", "-f")  # without -f it leaves a process in the background
    _qstat: Sequence[str] = ("qstat", "-fw")
    _pbsnodes: Sequence[str] = ("pbsnodes", "-av")
    _spawn = "pbs_tmrsh"
    _two_nodes = "select=2:ncpus=1,place=scatter"
    _may_keep_history = True
    _on_host = "select=1:host="
    _queue_listing: tuple[Mapping[str, replies.Attributes], replies.Attributes] | None = None

    @classmethod
    async def is_installed(cls) -> bool:
        return await super().is_installed() and await _flavour() == cls.name

    @classmethod
    def allocation_nodes(cls) -> list[str]:
        path = os.getenv("PBS_NODEFILE")
        return nodesets.expand(read_text_file(Path(path), "PBS_NODEFILE")) if path else []

    @classmethod
    def exclusion(cls, hosts: Sequence[str], working: Sequence[str]) -> Iterator[str]:
        yield f"PBS has no option that excludes nodes. Avoid these:\n{nodesets.fold(hosts)}"
        for host in working[:1]:
            line = f"#PBS -l {cls._on_host}{host}"
            yield f"Ask the site to take them offline, or name a node that works:\n{line}"

    @classmethod
    def whole_job(cls, hosts: Sequence[str], exclude: Sequence[str]) -> WholeJob | None:
        header = [f"#PBS -l {each}" for each in cls._two_nodes.split(",")]
        header += ["#PBS -S /bin/bash", "# Add your own #PBS lines here: queue, account, walltime."]
        task = """/bin/sh -c 'cd "$0" && exec env "$@"' "$PWD" PATH="$PATH" "$@" &"""
        loop = [
            'for node in $(sort -u "$PBS_NODEFILE"); do',
            f'    {cls._spawn} "$node" {task}',
            "done",
            "wait",
        ]
        return WholeJob([*header, 'cd "$PBS_O_WORKDIR" || exit'], loop)

    @classmethod
    def usual_route(cls, spec: JobSpec, value: str) -> str:
        return EXPORT if "'" in value or value.count('"') % 2 else "-v"  # qsub refuses a lone quote

    @classmethod
    def transfer_obstacle(cls, spec: JobSpec) -> str:
        return "it needs a job for each node, so it does not go with --one-job" if spec.one_job else ""

    async def list_nodes(self) -> list[Node] | None:
        listing = await self.node_listing()
        every, server = await self.queue_listing()
        name = self._queue_name(server)
        usage = {WALLTIME: self.spec.walltime, NODES: self.nodes_a_job()}
        for queue in [each for each in queues_of(every, server, name) if each.is_chosen]:
            last = queue.route(usage)[-1].name  # a routing queue has no nodes of its own
            name = last if last in every else name
        nodes = replies.nodes_of(listing, name, every.get(name, {}), default_queue=not self.spec.value(QUEUE))
        # If there is no such queue, qsub should get to say so.
        return [node._replace(offered=True) if name and name not in every else node for node in nodes] or None

    async def node_listing(self) -> str:
        return (await self._ask(*self._pbsnodes)).lines("pbsnodes")

    async def queue_listing(self) -> tuple[Mapping[str, replies.Attributes], replies.Attributes]:
        """The attributes of every queue, and of the server."""
        if self._queue_listing is None:
            servers = replies.blocks((await self._ask("qstat", "-Bf")).raise_if_down().out, "Server:")
            every = replies.blocks((await self._ask("qstat", "-Qf")).raise_if_down().out, "Queue:")
            self._queue_listing = every, next(iter(servers.values()), {})
        return self._queue_listing

    async def queues(self) -> list[Queue]:
        every, server = await self.queue_listing()
        if not every:
            raise SchedulerDown("qstat lists no queues")
        return queues_of(every, server, self._queue_name(server), self.spec.value("-W group_list"))

    def _queue_name(self, server: replies.Attributes) -> str:
        return self.spec.value(QUEUE).partition("@")[0] or server.get("default_queue", "")

    def _client_settings(self) -> Mapping[str, str]:
        server = self.spec.value(QUEUE).partition("@")[2]
        return dict.fromkeys(("PBS_DEFAULT", "PBS_SERVER") if server else (), server)

    def nodes_a_job(self) -> int:
        return dialect.node_count(self.spec.value(NODES) or "1")

    def files(self, payload: Payload, jobs: Sequence[Job], nodes: Mapping[str, Node]) -> dict[str, str]:
        if re.search(r"[:,\s]", str(self.folder.path)):
            raise BadInput(
                f"PBS cannot write output to {self.folder.path}: use a --dir with no space, ':' or ','"
            )
        script = render(
            "pbs/pbs.sh.j2",
            payload,
            directives=[shlex.join(dialect.words(directive)) for directive in self._directives(jobs)],
            one_job=self.spec.one_job,
            spawn=self._spawn,
            clients=str(shutil.which(self.client) or "/opt/pbs/bin/").rpartition("/")[0],
            script=self.folder.private / SCRIPT_FILE,
            output=self.folder.output,
        )
        commands = [self._submission(job, nodes) for job in jobs]
        return {SCRIPT_FILE: script, "submit.sh": render("submit.sh.j2", payload, commands=commands)}

    async def submit(self, jobs: Sequence[Job], nodes: Mapping[str, Node]) -> dict[str, str]:
        (job,) = jobs
        # Never in the script: submitted by hand, its -V would publish the user's whole environment.
        listed = [self.spec.value("-v"), *self._assignments(self._carried("-v"))]
        routes = ["-v", ",".join(filter(None, listed))] if self._carried("-v") else []
        routes += ["-V"] if self._carried("-V") else []
        env = self._environment("-V" in routes or self.spec.find("-V") is not None, self._carried("-V"))
        reply = await self._offer(self._submission(job, nodes, routes), env)
        identifiers = re.findall(r"^\d+(?:\.[\w.-]+)?$", reply, re.MULTILINE)  # site wrappers print more
        if not identifiers:
            raise SchedulerDown(f"qsub gave no job id: {clip(reply, 200)}")
        return {job.name: identifiers[-1]}

    async def find(self) -> dict[str, str]:
        found = {}
        for batch in in_batches(await self._own_jobs()):
            for identifier, attributes in replies.blocks((await self._status(batch)).out, "Job Id:").items():
                if attributes.get("job_name", "").startswith(job_prefix(self.run)):
                    found[attributes["job_name"]] = identifier
        return found

    async def poll(self, jobs: Sequence[JobHistory]) -> dict[str, JobState]:
        states: dict[str, JobState] = {}
        for batch in in_batches([job.id for job in jobs]):
            reply = await self._status(batch)
            states |= dict.fromkeys(replies.gone(reply.err), JobState(ENDED)) | replies.job_states(reply.out)
            if moved := replies.moved(reply.out):
                with contextlib.suppress(SchedulerDown):  # the first server learns of the end in time
                    there = await self._status(moved)
                    states |= dict.fromkeys(replies.gone(there.err), JobState(ENDED)) | replies.job_states(
                        there.out
                    )
        return {job.job.name: state for job in jobs if (state := states.get(replies.number(job.id)))}

    async def inspect(self, jobs: Sequence[JobHistory], nodes: Mapping[str, Node]) -> dict[str, JobState]:
        """With no job history only the server's log knows how a job ended, and only on the server's host."""
        states = {}
        unexplained = [job for job in jobs if job.phase == ENDED and "stageout_status" not in job.facts]
        for job in unexplained[:MOST_TRACES] if shutil.which("tracejob") else []:
            trace = await self._ask("tracejob", "-n", "2", job.id)
            states[job.job.name] = JobState(ENDED, facts=replies.traced(trace.out))
        return states

    async def cancel(self, jobs: Sequence[JobHistory]) -> str:
        return await self._remove(["qdel", *batch] for batch in in_batches([job.id for job in jobs]))

    async def _own_jobs(self) -> list[str]:
        """No job is no output. So a second command must agree, and show that it reaches the server."""
        user = getpass.getuser()
        if identifiers := replies.listed((await self._ask("qselect", "-u", user)).lines("qselect")):
            return identifiers
        table = (await self._ask("qstat", "-u", user)).raise_if_down()
        if identifiers := replies.listed(table.lines("qstat")):
            return [replies.number(identifier) for identifier in identifiers]  # the table cuts them short
        server = (await self._ask("qstat", "-Bf")).raise_if_down()
        if table.status or not replies.blocks(server.out, "Server:"):
            raise unreadable("qstat", table if table.status else server)
        return []

    async def _status(self, identifiers: Sequence[str]) -> Reply:
        history = ["-x"] if self._may_keep_history else []
        reply = (await self._ask(*self._qstat, *history, *identifiers)).raise_if_down()
        if history and "not configured to maintain job history" in reply.err:
            self._may_keep_history = False
            return await self._status(identifiers)
        if "job_state" not in reply.lines("qstat") and not replies.gone(reply.err):
            raise unreadable("qstat", reply)
        return reply

    def _assignments(self, variables: Mapping[str, str]) -> list[str]:
        return [dialect.assignment(name, value) for name, value in variables.items()]

    def _request(self) -> Directive | None:
        """The request for nodes; None where the user's directives rule one out."""
        if any(directive.kind in dialect.JOB_WIDE for directive in self.spec.directives):
            return self.spec.find(NODES)
        return self.spec.find(NODES) or self._smallest

    def _directives(self, jobs: Sequence[Job]) -> list[Directive]:
        request = self._request()
        size = max((job.size for job in jobs), default=1)
        generated = [
            Directive("-N", "-N", f"db{self.run}"),
            Directive("-m", "-m", "n"),
            Directive("-r", "-r", "n"),
            Directive(WALLTIME, "-l walltime", clock(self.spec.walltime)),
        ]
        # Otherwise PBS starts the user's own login shell, whose start-up files are part of a real job too.
        if login_shell().endswith("csh"):
            generated.append(Directive("-S", "-S", "/bin/sh"))  # which spares every job a warning about ttys
        if size > 1 and request and request.option == "-l select":
            generated.append(Directive("-l place", "-l place", "scatter"))
        sized = [dialect.sized(request, size, ())] if request else []
        return merged([*generated, *self.spec.directives, *sized])

    def _submission(self, job: Job, nodes: Mapping[str, Node], routes: Sequence[str] = ()) -> list[str]:
        output = self.folder.output / job.name
        words = [*self._qsub, "-N", job.name, "-o", f"{output}.out", "-e", f"{output}.err"]
        if job.nodes:
            hosts = [nodes[name].host for name in job.nodes]
            request = self._request()
            words += (
                dialect.words(dialect.sized(request, job.size, hosts))
                if request
                else ["-l", f"host={hosts[0]}"]
            )
            words += ["-q", queue] if (queue := nodes[job.nodes[0]].queue) else []
        return [*words, *routes, *self._staging(job), str(self.folder.private / SCRIPT_FILE)]

    def _staging(self, job: Job) -> list[str]:
        if not self.spec.returned:
            return []
        here = socket.gethostname()
        names = (outbound_name(job.name, number) for number in range(len(self.spec.returned)))
        stage_out = ",".join(f"{name}@{here}:{self.folder.output / name}" for name in names)
        return [
            "-W",
            f"stagein={job.name}.in@{here}:{self.folder.private / INBOUND_FILE}",
            "-W",
            f"stageout={stage_out}",
        ]


class Torque(Pbs):
    name = "torque"
    title = "Torque"

    _smallest = Directive(NODES, "-l nodes", "1")
    _qsub = ("qsub",)
    _qstat = ("qstat", "-f")
    _pbsnodes = ("pbsnodes", "-a")
    _spawn = "pbsdsh -h"
    _two_nodes = "nodes=2"
    _on_host = "nodes="
    _may_keep_history = False  # finished jobs simply stay for a while, in state C

    @classmethod
    def usual_route(cls, spec: JobSpec, value: str) -> str:
        return EXPORT if re.search(r"[,\n]", value) else "-v"

    def files(self, payload: Payload, jobs: Sequence[Job], nodes: Mapping[str, Node]) -> dict[str, str]:
        files = super().files(payload, jobs, nodes)
        if (size := len(os.fsencode(files[SCRIPT_FILE]))) > LONGEST_TORQUE_SCRIPT:
            raise BadInput(
                f"the job script has {size:,} bytes, and Torque takes {LONGEST_TORQUE_SCRIPT:,}; put most of "
                "--prelude in a file that the nodes share, and source that"
            )
        return files

    def _assignments(self, variables: Mapping[str, str]) -> list[str]:
        """Its -v knows no quotes. What follows a comma in a value spoils the next item, so that goes last."""
        return sorted((f"{name}={value}" for name, value in variables.items()), key=lambda item: "," in item)

    def _request(self) -> Directive | None:
        return self.spec.find(NODES) or self._smallest


async def _flavour() -> str:
    """Empty for a qsub of another kind, such as Grid Engine's or Slurm's wrapper."""
    for command in filter(shutil.which, ("qstat", "qsub")):
        with contextlib.suppress(SchedulerDown):
            reply = await run_command([command, "--version"], QUERY_TIMEOUT)
            if "pbs_version" in reply.out + reply.err:
                return Pbs.name
            if re.search(r"(?im)^version:", reply.err + reply.out):
                return Torque.name
    return ""


def login_shell() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_shell
    except KeyError:
        return ""
