"""What the scheduler, and the files that it names, have to say about one job.

Only the fixed commands below are run, never through a shell, and nothing in them comes from a log.
"""

import io
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO, cast

from coordinator.errors import BadInput
from coordinator.explain.sources import Source, from_file

TIMEOUT = 60  # seconds for one command
_HEAD = 1 << 20  # bytes of a reply that are searched for paths and states
_JOB_ID = re.compile(r"\d{1,12}(?:\[\d*\]|_\d+)?(?:\.\w[\w.@-]*)?", re.ASCII)
_NO_SUCH_JOB = re.compile(
    r"unknown job|invalid job id|job has finished|job history|storage is disabled", re.I
)


class Gathering:
    """Replies wait in temporary files, since the ads of a large pool do not fit in memory."""

    def __init__(self, cleanup: ExitStack) -> None:
        self.sources: list[Source] = []
        self.notes: list[str] = []
        self.complaints: list[Source] = []  # of commands that failed
        self._cleanup = cleanup

    def ask(self, *command: str, keep: bool = True) -> str:
        """Run a command, keep its reply as a source, and return how that begins."""
        if not shutil.which(command[0]):
            return ""
        name = " ".join(command)
        reply = self._cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        try:
            done = subprocess.run(
                command, stdin=subprocess.DEVNULL, stdout=reply, stderr=subprocess.PIPE, timeout=TIMEOUT
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            self.notes.append(f"`{name}` gave no answer: {error}.")
            return ""
        reply.seek(0)
        head = reply.read(_HEAD).decode(errors="surrogateescape")
        reply.seek(0)
        if done.returncode:
            if not _NO_SUCH_JOB.search(done.stderr.decode(errors="replace") + head):
                self.complaints.append(Source(name, lambda: io.BytesIO(done.stderr)))
            return ""
        if keep and head.strip():
            self.sources.append(Source(name, lambda: cast(BinaryIO, reply)))
        return head

    def add_files(self, paths: Iterable[str], folder: str = "", shared: bool = False) -> None:
        for path in dict.fromkeys(Path(folder, path) for path in paths if path):
            if os.path.isfile(path) and os.access(path, os.R_OK):
                self.sources.append(from_file(path)._replace(shared=shared))
            elif not shared and str(path) != os.devnull:
                self.notes.append(f"{path} is not there, or cannot be read.")


def gather(job: str, cleanup: ExitStack) -> Gathering:
    if not _JOB_ID.fullmatch(job):
        raise BadInput(f"--job {job!r} is not a job id; give one such as 123, 123.0, 123_4 or 123.server")
    gathering = Gathering(cleanup)
    # Slurm before PBS, because Slurm ships a `qstat` of its own.
    for scheduler, collect in (("HTCondor", _condor), ("Slurm", _slurm), ("PBS", _pbs)):
        if collect(job, gathering):
            names = ", ".join(source.name for source in gathering.sources)
            gathering.notes.insert(0, f"Read for {scheduler} job {job}: {names}.")
            break
    return gathering


def _field(pattern: str, text: str) -> str:
    match = re.search(pattern, text, re.MULTILINE)
    return match[1].strip() if match else ""


def _condor(job: str, gathering: Gathering) -> bool:
    if not re.fullmatch(r"\d+(?:\.\d+)?", job):
        return False
    ad = gathering.ask("condor_q", "-long", job).strip()
    if re.search(r"^JobStatus = 1$", ad, re.MULTILINE):
        gathering.ask("condor_q", "-better-analyze", job)
        gathering.ask("condor_status", "-long")
    ad = ad or gathering.ask("condor_history", "-long", "-limit", "1", job).strip()
    if not ad:
        return False
    paths = [_field(rf'^{name} = "(.*)"$', ad) for name in ("UserLog", "Err", "Out", "JobSubmitFile")]
    command = _field(r'^Cmd = "(.*)"$', ad)
    gathering.add_files([*paths, command if _is_script(command) else ""], _field(r'^Iwd = "(.*)"$', ad))
    if folder := gathering.ask("condor_config_val", "LOG", keep=False).strip():
        logs = [f"{daemon}Log{age}" for daemon in ("Sched", "Shadow") for age in (".old", "")]
        gathering.add_files(logs, folder, shared=True)
    return True


def _is_script(path: str) -> bool:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        return file.read(2) == b"#!"


def _slurm(job: str, gathering: Gathering) -> bool:
    if not re.fullmatch(r"\d+(?:_\d+)?", job):
        return False
    record = gathering.ask("scontrol", "show", "job", job)
    columns = "JobID,JobName,State%20,ExitCode,Elapsed,Timelimit,MaxRSS,ReqMem,NodeList"
    history = gathering.ask("sacct", "--noheader", "-j", job, "-o", columns).strip()
    if not record:
        folder = (
            gathering.ask("sacct", "-nXP", "-j", job, "-o", "WorkDir", keep=False).strip() if history else ""
        )
        gathering.add_files([f"slurm-{job}.out"] if history else [], folder.partition("\n")[0])
        return bool(history)
    gathering.ask("scontrol", "write", "batch_script", job, "-")
    if "JobState=PENDING" not in record:
        gathering.add_files(_field(rf"^ *{name}=(.*)$", record) for name in ("StdErr", "StdOut"))
    elif nodes := _field(r"\bReqNodeList=(\w[\w.,\[\]-]*)", record):
        gathering.ask("scontrol", "show", "node", nodes)
    return True


def _pbs(job: str, gathering: Gathering) -> bool:
    # With history on, OpenPBS needs -x for a finished job; to Torque that means XML, but it needs none.
    record = gathering.ask("qstat", "-f", job) or gathering.ask("qstat", "-xf", job)
    trace = gathering.ask("tracejob", "-n", "7", job, keep=False)
    if re.search(r"^\d\d/\d\d/\d{4} ", trace, re.MULTILINE):
        gathering.sources.append(Source(f"tracejob {job}", lambda: io.BytesIO(os.fsencode(trace))))
    elif not record:
        return False
    record = record.replace("\n\t", "")
    state = _field(r"^ *job_state = (\w)", record)
    if state == "Q":
        for host in re.findall(
            r"\b(?:host|vnode)=(\w[\w.-]*)", _field(r"^ *Resource_List.select = (.*)", record)
        )[:10]:
            gathering.ask("pbsnodes", host)
    elif state in ("F", "C", "E"):
        joined = _field(r"^ *Join_Path = (\w+)", record)
        streams = {"oe": ["Output"], "eo": ["Error"]}.get(joined, ["Error", "Output"])
        gathering.add_files(_field(rf"^ *{stream}_Path = [^:\n]*:(.*)$", record) for stream in streams)
    script = _field(r"^ *(?:Submit_arguments|submit_args) = (?:.* )?([^-\s]\S*) *$", record)
    path = os.path.join(_field(r"PBS_O_WORKDIR=([^,\n]*)", record), script)
    gathering.add_files([path] if script and _is_script(path) else [])
    return True
