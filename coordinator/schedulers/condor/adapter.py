"""Builds HTCondor's commands."""

import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import islice
from typing import ClassVar

from coordinator.errors import BadInput
from coordinator.runs.events import ENDED, HELD, QUEUED
from coordinator.runs.folder import RunFolder
from coordinator.runs.history import JobHistory
from coordinator.runs.records import Job, Node
from coordinator.schedulers.base import SCRIPT_FILE, JobState, Pace, Scheduler
from coordinator.schedulers.commands import (
    SchedulerDown,
    SchedulerRefuses,
    in_batches,
    run_command,
    unreadable,
)
from coordinator.schedulers.condor import ads, dialect, slots, windows
from coordinator.schedulers.condor.keywords import FALSE, REQUIREMENTS, TRUE
from coordinator.schedulers.condor.services import of_pool
from coordinator.schedulers.condor.userlog import UserLog
from coordinator.schedulers.job_spec import EXPORT, INBOUND_FILE, Dialect, Directive, JobSpec, merged
from coordinator.schedulers.script import Payload, render
from probes.job.transfer import outbound_name
from probes.network.targets import Target
from probes.text import clip

SUBMIT_FILE = "job.sub"
LONGEST_QUEUE_WAIT = 7 * 86400  # after which HTCondor itself removes a job that no coordinator came back for

_QUEUE = "queue job, place from ("
_FACTS = {
    "NumShadowStarts": "shadow_starts",
    "NumJobStarts": "starts",
    "NumJobMatches": "matches",
    "HoldReason": "hold",
    "HoldReasonCode": "hold_code",
    "LastRejMatchReason": "rejected",
    "VacateReason": "vacated",
    "TransferringInput": "transferring",
}
_CLOCKS = ("ServerTime", "EnteredCurrentStatus")
_ENDING = {"ExitCode": "exit", "ExitSignal": "signal"}
_HOLD_OUTPUT_TRANSFER = "12"
_COMPLETED = 4


class Condor(Scheduler):
    name = "condor"
    title = "HTCondor"
    client = "condor_submit"
    dialect: ClassVar[Dialect] = dialect
    pace = Pace(window=1000, batch=250, first_pause=0.1, longest_pause=2.0)  # a poll only reads a file
    options = ("--group-by",)
    may_share_folders = False
    transfers_by_default = True
    absent_node_advice = (
        "Ask for its MasterLog: a master that cannot start its ProcD exits, and the node vanishes."
    )
    client_variables = ("CONDOR_CONFIG", "_[Cc][Oo][Nn][Dd][Oo][Rr]_*")
    passing_directives = ("getenv",)

    def __init__(self, spec: JobSpec, folder: RunFolder, run: str, elsewhere: bool = False) -> None:
        super().__init__(spec, folder, run, elsewhere)
        self._log = UserLog(folder.output / "condor.log")
        self._unreported: set[str] = set()
        self._ours = f'DialbackRun == "{run}"'
        self._compared: set[str] = set()  # hosts whose slots have been compared with the job
        self._unwanted: set[str] | None = None  # hosts that the user's directives rule out
        self._windows: set[str] = set()  # hosts

    @classmethod
    def check(cls, spec: JobSpec) -> None:
        windows.check(spec)
        if spec.group_by and not re.fullmatch(r"[A-Za-z_]\w*", spec.group_by, re.ASCII):
            raise BadInput(f"--group-by {spec.group_by!r} is not the name of a ClassAd attribute")

    @classmethod
    async def services(cls) -> list[Target]:
        return await of_pool()

    @classmethod
    def exclusion(cls, hosts: Sequence[str], working: Sequence[str]) -> Iterator[str]:
        yield cls.group_exclusion("Machine", hosts)

    @classmethod
    def group_exclusion(cls, attribute: str, values: Sequence[str], which: str = "that fail") -> str:
        member = f'stringListIMember(TARGET.{attribute}, "{",".join(values)}")'
        sentence = f"To keep jobs off the nodes {which} (join it to your own with &&):"
        return f"{sentence}\nrequirements = {member} =!= true"

    @classmethod
    def routes(cls, spec: JobSpec) -> Sequence[str]:
        # Nothing can be added to a line in the old, unquoted syntax without changing how it is read.
        is_old = spec.find("environment") and not spec.value("environment").startswith('"')
        return ("getenv",) if is_old else ("environment", "getenv")

    @classmethod
    def route_of(cls, spec: JobSpec, name: str) -> str:
        if spec.lists("environment", name):
            return "environment"
        getenv = spec.value("getenv").lower()
        patterns = ["*"] if getenv in TRUE else getenv.replace(",", " ").split()
        return "getenv" if any(fnmatchcase(name.lower(), pattern) for pattern in patterns) else ""

    @classmethod
    def usual_route(cls, spec: JobSpec, value: str) -> str:
        return (
            "environment"
            if "environment" in cls.routes(spec) and dialect.assignment(("A", value))
            else EXPORT
        )

    @classmethod
    def transfer_obstacle(cls, spec: JobSpec) -> str:
        own = (d.option for d in spec.directives if re.match(r"(?i)(should_|when_to_)?transfer_", d.option))
        return "".join(f"your {option} replaces its own" for option in islice(own, 1))

    async def list_nodes(self) -> list[Node] | None:
        wanted = (*slots.ATTRIBUTES, self.spec.group_by)
        attributes = ",".join(filter(None, dict.fromkeys(wanted)))
        reply = await self._ask("condor_status", "-json", "-attributes", attributes)
        if not reply.raise_if_down().out.strip():  # an empty pool and a lost reply look alike
            reply = await self._ask("condor_status", "-json", "-attributes", attributes)
        if reply.raise_if_down().status:
            return None
        listed = slots.read_ads(reply.out)
        nodes, self._windows = slots.nodes_of(listed, self.spec.group_by), slots.windows_hosts(listed)
        if self._unwanted is None:
            self._unwanted = (
                await self._ruled_out() if self.spec.directives and not self.spec.group_by else set()
            )
        unwanted = self._unwanted | (self._windows if windows.needs_sh(self.spec) else set())
        return [node._replace(offered=False) if node.host in unwanted else node for node in nodes]

    def files(self, payload: Payload, jobs: Sequence[Job], nodes: Mapping[str, Node]) -> dict[str, str]:
        directives, queue = self._directives(), self._queue(jobs, nodes)
        needs_domain = any("my.filesystemdomain" in directive.value.lower() for directive in directives)
        files, executable = {SCRIPT_FILE: render("condor/condor.sh.j2", payload)}, SCRIPT_FILE
        if self._reaches_windows(jobs, nodes):
            files[windows.BATCH_FILE], executable = windows.batch_file(payload), windows.EXECUTABLE
        values = {"directives": directives, "queue": queue, "needs_domain": needs_domain}
        return files | {SUBMIT_FILE: render("condor/condor.sub.j2", payload, executable=executable, **values)}

    def _reaches_windows(self, jobs: Sequence[Job], nodes: Mapping[str, Node]) -> bool:
        hosts = {nodes[name].host for job in jobs for name in job.nodes}
        is_asked = windows.is_named(self.spec) and not (hosts and self._windows)
        if not windows.needs_sh(self.spec):
            return is_asked or bool(hosts & self._windows if hosts else self._windows)
        if hosts & self._windows or (is_asked and not hosts):
            raise BadInput("--prelude and --wrap are lines of sh, which a Windows node cannot run")
        return False

    async def submit(self, jobs: Sequence[Job], nodes: Mapping[str, Node]) -> dict[str, str]:
        commands = (
            (self.folder.private / SUBMIT_FILE).read_text(errors="surrogateescape").rpartition(_QUEUE)[0]
        )
        inherits_all = self.spec.value("getenv").lower() in TRUE
        description = "\n".join([commands, *self._route_lines(inherits_all), self._queue(jobs, nodes), ""])
        env = self._environment(inherits_all, self._carried("getenv"))
        reply = await self._offer(["condor_submit", "-terse", "-"], env, description, self.folder.path)
        first = re.search(r"^(\d+)\.(\d+) - ", reply, re.MULTILINE)
        if not first:
            raise SchedulerDown(f"condor_submit gave no job id: {clip(reply, 200)}")
        return {job.name: f"{first[1]}.{int(first[2]) + number}" for number, job in enumerate(jobs)}

    async def find(self) -> dict[str, str]:
        queued = {str(ad.get("dialbackjob")): _id(ad) for ad in await self._job_ads()}
        self._unreported |= self._log.catch_up()
        return self._log.ids | queued

    async def remaining(self, known: Sequence[JobHistory]) -> list[JobHistory]:
        """From the queue, as the log is not written where its disk is full."""
        ads = (ad for ad in await self._job_ads() if ad.get("jobstatus") != _COMPLETED)
        return [JobHistory(Job(str(ad.get("dialbackjob"))), _id(ad)) for ad in ads]

    async def poll(self, jobs: Sequence[JobHistory]) -> dict[str, JobState]:
        self._unreported |= self._log.catch_up()
        changed = [job for job in jobs if job.id in self._unreported]
        logged = {job.id: self._log.states[job.id] for job in changed}
        states = await self._with_endings(logged)  # which may fail, or read more of the log
        self._unreported -= {key for key, state in logged.items() if state is self._log.states[key]}
        return {job.job.name: states[job.id] for job in changed}

    async def inspect(self, jobs: Sequence[JobHistory], nodes: Mapping[str, Node]) -> dict[str, JobState]:
        """Only the job ad shows failed matches, or a job that is Running and never starts."""
        from coordinator.schedulers.condor import idle  # slow to import, and `report` needs none of it

        waiting = [job for job in jobs if job.phase != ENDED]
        queued = {_id(ad): ad for ad in await self._job_ads()} if waiting else {}
        states, places = {}, {}
        for job in sorted(waiting, key=lambda job: "analysis" in job.facts):
            ad = queued.get(job.id, {"jobstatus": _COMPLETED})
            phase = slots.CODES.phase(ad.get("jobstatus"), job.phase)
            states[job.id] = JobState(phase, facts=_facts(ad, _FACTS) | _age(ad, phase))
            if phase == QUEUED:
                places[job.id] = (nodes[job.job.nodes[0]] if job.job.nodes else None, job.job.group)
        why = await idle.reasons(self._ask, self._schedd(), places, self.spec.group_by, self._compared)
        found = {
            job.job.name: states[job.id]._replace(facts={**states[job.id].facts, **why.get(job.id, {})})
            for job in waiting
        }
        return found | await self.poll([job for job in waiting if job.id not in queued])

    async def cancel(self, jobs: Sequence[JobHistory]) -> str:
        names = (",".join(batch) for batch in in_batches([job.job.name for job in jobs]))
        chosen = (f'{self._ours} && stringListMember(DialbackJob, "{each}")' for each in names)
        return await self._remove(["condor_rm", *self._schedd(), "-constraint", each] for each in chosen)

    def _route_lines(self, inherits_all: bool) -> Iterator[str]:
        """A second line of a kind replaces the first, so these repeat what the user gave."""
        if items := list(filter(None, map(dialect.assignment, self._carried("environment").items()))):
            yield 'environment = "{}"'.format(
                " ".join([self.spec.value("environment")[1:-1], *items]).strip()
            )
        # By name: it leaves the rest of the job's environment as it is, and sites that ban `true` allow it.
        if self._carried("getenv") and not inherits_all:
            own = [] if self.spec.value("getenv").lower() in ("", *FALSE) else [self.spec.value("getenv")]
            yield f"getenv = {', '.join([*own, *self._carried('getenv')])}"

    def _transfer_commands(self) -> dict[str, str]:
        names = [outbound_name("$(job)", number) for number in range(len(self.spec.returned))]
        if not names:
            return {}
        return {
            "transfer_input_files": f"private/{INBOUND_FILE}",
            "transfer_output_files": ", ".join(names),
            "transfer_output_remaps": '"{}"'.format("; ".join(f"{name} = output/{name}" for name in names)),
        }

    def _directives(self) -> list[Directive]:
        overdue = (
            f"(JobStatus == 2 && time() - EnteredCurrentStatus > {self.spec.walltime})"
            f" || time() - QDate > {LONGEST_QUEUE_WAIT}"
        )
        defaults = {
            "batch_name": f"dialback-{self.run}",
            "should_transfer_files": "YES",
            "when_to_transfer_output": "ON_EXIT",
            "transfer_output_files": '""',
            "notification": "never",
            "request_cpus": "1",
            "request_memory": f"{slots.PROBE_MEMORY_MB + self.spec.extra_memory}MB",
            "request_disk": f"{slots.PROBE_DISK_MB + (sum(self.spec.returned) >> 20)}MB",
            "periodic_remove": overdue,
            **self._transfer_commands(),
        }
        # --like gives a command that the probe cannot use as the clause that it implies, under its own kind.
        clauses = [d for d in self.spec.directives if REQUIREMENTS in (d.kind, d.option)]
        others = [d for d in self.spec.directives if d not in clauses]
        # Naming Arch stops condor_submit from demanding the submit host's.
        wanted = " && ".join(f"({d.value})" for d in clauses if d.value) or "(TARGET.Arch isnt undefined)"
        # The user's own requirements ask for Linux unless they name OpSys, as they do in the user's job.
        if self._windows and not clauses and not windows.needs_sh(self.spec):
            wanted += f" && {windows.EITHER}"
        placed = Directive(REQUIREMENTS, REQUIREMENTS, f"$(place) && {wanted}")
        return merged([*(Directive(k, k, v) for k, v in defaults.items()), *others, placed])

    def _queue(self, jobs: Sequence[Job], nodes: Mapping[str, Node]) -> str:
        return "\n".join([_QUEUE, *(f"  {job.name} {self._place(job, nodes)}" for job in jobs), ")"])

    def _place(self, job: Job, nodes: Mapping[str, Node]) -> str:
        if job.nodes:
            return f'TARGET.Machine == "{nodes[job.nodes[0]].host}"'
        if job.group:
            # A submit file has no way to quote every string, but a pattern has hexadecimal escapes.
            pattern = "".join(
                chr(byte) if bytes([byte]).isalnum() else f"\\x{byte:02x}" for byte in job.group.encode()
            )
            return f'regexp("^{pattern}\\z", string(TARGET.{self.spec.group_by}))'
        return "true"

    def _schedd(self) -> list[str]:
        """Another submit host has a queue of its own, in which our jobs would seem to have gone."""
        if not self.elsewhere:
            return []
        self._unreported |= self._log.catch_up()
        return ["-name", self._log.schedd] if self._log.schedd else []

    async def _job_ads(self) -> list[slots.Ad]:
        attributes = ",".join(
            (
                "ClusterId",
                "ProcId",
                "DialbackJob",
                "JobStatus",
                *_FACTS,
                *_ENDING,
                *_CLOCKS,
            )
        )
        query = ["condor_q", *self._schedd(), "-constraint", self._ours]
        try:
            listing = await self._ask(*query, "-json", "-attributes", attributes)
            if ads := slots.read_ads(listing.checked()):
                return ads
            # No job is no output, so the count must agree.
            totals = await self._ask(*query, "-totals")
            counted = re.search(r"(\d+) jobs;", totals.checked())
        except SchedulerRefuses as refusal:
            raise SchedulerDown(str(refusal)) from refusal
        if not counted or int(counted[1]):
            raise unreadable("condor_q", listing if counted else totals)
        return []

    async def _with_endings(self, states: dict[str, JobState]) -> dict[str, JobState]:
        """The log does not say how a job ended if it was then held for its output. Its ad does."""
        held = {
            identifier: state
            for identifier, state in states.items()
            if state.phase == HELD and state.facts.get("hold_code") == _HOLD_OUTPUT_TRANSFER
        }
        endings = {_id(ad): _facts(ad, _ENDING) for ad in await self._job_ads()} if held else {}
        return states | {
            identifier: state._replace(facts={**state.facts, **endings.get(identifier, {})})
            for identifier, state in held.items()
        }

    async def _ruled_out(self) -> set[str]:
        from coordinator.schedulers.condor import idle

        lines = [f"{directive.option} = {directive.value}" for directive in self._directives()]
        description = "\n".join(["executable = /bin/sh", "place = true", *lines, "queue", ""])
        words = ("condor_submit", "-dry-run", "-", "/dev/stdin")
        jobs = ads.dry_run(await run_command(words, self.spec.command_timeout, stdin=description), 1)
        return idle.unwanted_machines(jobs[0], await ads.slots_where(self._ask)) if jobs else set()


def _age(ad: slots.Ad, phase: str) -> dict[str, str]:
    """By the schedd's clock, and in steps that double, so that few changes are recorded."""
    now, since = (ad.get(name.lower()) for name in _CLOCKS)
    steps = int(now - since) // 10 if isinstance(now, int) and isinstance(since, int) else None
    return {} if steps is None else {f"{phase}_for": str(5 << steps.bit_length() if steps > 0 else 0)}


def _facts(ad: slots.Ad, names: Mapping[str, str]) -> dict[str, str]:
    known = ((fact, ad.get(name.lower())) for name, fact in names.items())
    return {fact: slots.as_text(value) for fact, value in known if value is not None}


def _id(ad: slots.Ad) -> str:
    return f"{ad.get('clusterid')}.{ad.get('procid')}"
