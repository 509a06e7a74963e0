"""Starts a process for each job."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Collection, Mapping, Sequence
from typing import ClassVar

from coordinator.errors import BadInput
from coordinator.processes import identity, sessions_by_stderr, signal_group
from coordinator.runs.events import ENDED, RUNNING
from coordinator.runs.folder import RunFolder
from coordinator.runs.history import JobHistory
from coordinator.runs.records import Job, Node
from coordinator.schedulers import ALLOCATION, LAUNCHER, LOCAL
from coordinator.schedulers.base import SCRIPT_FILE, JobState, Pace, Scheduler, WholeJob
from coordinator.schedulers.commands import SchedulerRefuses
from coordinator.schedulers.job_spec import INHERITANCE, JobSpec
from coordinator.schedulers.script import Payload, render

GRACE = 3.0  # between SIGTERM and SIGKILL


class Shell(Scheduler):
    name = LAUNCHER
    title = "the launcher"
    options: ClassVar[Collection[str]] = ("--launcher",)
    needs_named_nodes = True
    pace = Pace(window=64, batch=1, first_pause=0.05, longest_pause=0.5)

    def __init__(self, spec: JobSpec, folder: RunFolder, run: str, elsewhere: bool = False) -> None:
        super().__init__(spec, folder, run, elsewhere)
        self._children: dict[str, subprocess.Popen[bytes]] = {}

    @classmethod
    def check(cls, spec: JobSpec) -> None:
        if "--launcher" in cls.options:
            _check_launcher(spec.launcher)

    @classmethod
    def whole_job(cls, hosts: Sequence[str], exclude: Sequence[str]) -> WholeJob | None:
        if "--launcher" not in cls.options:
            return None
        task = """"cd $(printf %q "$PWD") && exec env $(printf '%q ' PATH="$PATH" "$@")" </dev/null &"""
        loop = [
            f"for node in {' '.join(hosts)}; do",
            f'    ${{LAUNCHER:-ssh}} "$node" {task}',
            "done",
            "wait",
        ]
        return WholeJob(
            ["# Run this on one of the nodes below. It reaches them with $LAUNCHER, or ssh."], loop
        )

    def files(self, payload: Payload, jobs: Sequence[Job], nodes: Mapping[str, Node]) -> dict[str, str]:
        return {SCRIPT_FILE: render("job.sh.j2", payload)}

    async def submit(self, jobs: Sequence[Job], nodes: Mapping[str, Node]) -> dict[str, str]:
        (job,) = jobs
        output = self.folder.output / job.name
        with contextlib.ExitStack() as files:
            # Files rather than pipes, so that the job outlives a coordinator that is killed.
            with self.folder.storage.writing(output.with_suffix(".out")):
                script = files.enter_context(tempfile.TemporaryFile(dir=self.folder.private, buffering=0))
                with open(script.fileno(), "wb", closefd=False) as writer:
                    writer.write(f"set -- {shlex.join([job.name, *job.nodes])}\n".encode())
                    writer.write((self.folder.private / SCRIPT_FILE).read_bytes())
                script.seek(0)
                out = files.enter_context(output.with_suffix(".out").open("ab"))
                err = files.enter_context(output.with_suffix(".err").open("ab"))
            try:
                child = subprocess.Popen(
                    self._command(job),
                    stdin=script,
                    stdout=out,
                    stderr=err,
                    env=self._env(),
                    start_new_session=True,
                )
            except OSError as error:
                raise SchedulerRefuses(f"cannot start {self._command(job)[0]}: {error.strerror}") from error
        self._children[job.name] = child
        return {job.name: f"{child.pid}/{identity(child.pid)}"}

    async def find(self) -> dict[str, str]:
        """A job is the session whose standard error is its file."""
        started = {os.path.realpath(path): path.stem for path in self.folder.output.glob("*.err")}
        running = {started[file]: pid for pid, file in sessions_by_stderr() if file in started}
        ids = {name: f"{pid}/{identity(pid)}" for name, pid in running.items()}
        return dict.fromkeys(started.values(), "0/") | ids

    async def poll(self, jobs: Sequence[JobHistory]) -> dict[str, JobState]:
        states = {}
        for job in jobs:
            child = self._children.get(job.job.name)
            if not self._is_running(job):
                facts = {"exit": str(child.returncode)} if child else {}
                states[job.job.name] = JobState(ENDED, facts=facts)
            elif time.time() - (job.tried or job.since) > self.spec.walltime:
                await self.cancel([job])
                states[job.job.name] = JobState(ENDED, facts={"walltime": str(self.spec.walltime)})
            else:
                states[job.job.name] = JobState(RUNNING)
        return states

    async def cancel(self, jobs: Sequence[JobHistory]) -> str:
        import trio  # slow to import, and `report` cancels nothing

        groups = [_pid(job) for job in jobs if self._is_running(job)]
        for group in groups:
            signal_group(group, signal.SIGTERM)
        with trio.move_on_after(GRACE):
            while any(map(_group_lives, groups)):
                for child in self._children.values():
                    child.poll()
                await trio.sleep(0.02)
        for group in filter(_group_lives, groups):
            signal_group(group, signal.SIGKILL)
        return ""

    def _is_running(self, job: JobHistory) -> bool:
        if child := self._children.get(job.job.name):
            return child.poll() is None
        started = job.id.partition("/")[2]
        return bool(started) and identity(_pid(job)) == started

    def _command(self, job: Job) -> list[str]:
        launcher = [word.replace("{node}", job.nodes[0]) for word in shlex.split(self.spec.launcher)]
        return [*launcher, "sh", "-s"]

    def _env(self) -> Mapping[str, str] | None:
        return None  # a launcher needs the user's own, for ssh-agent and the like


class Local(Shell):
    name = LOCAL
    title = "this machine"
    options = ()
    is_local = True
    needs_named_nodes = False

    @classmethod
    def route_of(cls, spec: JobSpec, name: str) -> str:
        return INHERITANCE

    def _command(self, job: Job) -> list[str]:
        return ["/bin/sh", "-s"]

    def _env(self) -> Mapping[str, str] | None:
        return self._environment(inherited=True, canaries={})


class Allocation(Shell):
    """Inside a job that the user already has: runs the --one-job script here, as its scheduler would."""

    name = ALLOCATION
    title = "this allocation"
    options = ()
    sends_variables = False

    def _command(self, job: Job) -> list[str]:
        return ["/bin/sh", str(self.folder.private / SCRIPT_FILE), job.name]


def _pid(job: JobHistory) -> int:
    return int(job.id.partition("/")[0])


def _group_lives(group: int) -> bool:
    try:
        os.killpg(group, 0)
    except OSError:
        return False
    return True


def _check_launcher(launcher: str) -> None:
    if not launcher:
        raise BadInput("--scheduler shell needs a launcher, such as --launcher 'ssh {node}'")
    try:
        words = shlex.split(launcher)
    except ValueError as error:
        raise BadInput(f"--launcher {launcher!r}: {error}") from error
    if not any("{node}" in word for word in words):
        raise BadInput(f"--launcher {launcher!r} must say where the node goes, as in 'ssh {{node}}'")
    if "{node}" not in words[0] and not shutil.which(words[0]):
        raise BadInput(f"--launcher {launcher!r}: there is no command {words[0]}")
