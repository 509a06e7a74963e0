"""Each thing that HTCondor's ProcD needs, and then a test copy of condor_procd."""

import contextlib
import os
import stat
import subprocess
import sys
import time
from typing import Iterator, List, NamedTuple, Optional, Sequence

from probes.context import Context
from probes.host import condor, limits
from probes.host.files import in_batch_job, scratch_folder, text_of, unused_name, why_not_runnable
from probes.host.isolated_call import CannotFork, isolated, readable, timeout_of
from probes.text import clip

STARTED = "started"


class Settings(NamedTuple):
    scheduler: str = ""  # empty for a pilot


class Checks(NamedTuple):
    """Each field says what is wrong, and is empty when nothing is."""

    processes: Sequence[str] = ()
    boot_time: str = ""
    scratch_pipe: str = ""
    binary: str = ""
    address: str = ""
    lock: str = ""
    log: str = ""
    trial: str = ""  # STARTED, the test ProcD's error output, or empty if none was tried
    counters_off: Sequence[str] = ()  # the keys of Windows' registry that disable performance counters


class Observation(NamedTuple):
    checks: Optional[Checks] = None  # None if they hung, or no process could be started
    fork: Sequence[str] = ()  # the kernel's refusal, and the limits that may explain it
    execute_node: bool = False  # HTCondor is set up to run jobs here
    in_job: bool = False  # of HTCondor
    unread: str = ""  # why HTCondor's configuration is unknown
    in_other_job: bool = False  # of another scheduler

    @property
    def skipped(self) -> str:
        return "" if self.checks and self.checks.trial == STARTED else self.unread


def observe(context: Context) -> Observation:
    config = condor.config_of(context)
    observation = Observation(None, (), config.runs_jobs, condor.in_job(), config.unread, in_batch_job())
    timeout = timeout_of(context)
    try:
        place = os.path.join(scratch_folder(), "procd")
        checks = isolated(lambda: check(config, timeout * 0.8), Checks, timeout, place)
        return observation._replace(checks=checks)
    except CannotFork as refusal:
        return observation._replace(fork=[f"fork: {refusal}", *_process_limits()])


def check(config: condor.Config, timeout: float) -> Checks:
    checks = Checks()
    if sys.platform == "linux":
        checks = Checks(list(_unreadable_processes()), _why_no_boot_time())
    needed = config.is_on("USE_PROCD") or config.is_on("USE_GID_PROCESS_TRACKING")
    binary = config.get("PROCD") if needed else ""
    if binary:
        checks = checks._replace(
            binary=why_not_runnable(binary),
            address=_why_no_pipe(config),
            lock=_why_unusable(config.get("LOCK"), made_at_start=not condor.in_job()),
            log=_why_no_log(config.get("PROCD_LOG")),
        )
    try:
        with _private_folder() as folder:
            os.mkfifo(os.path.join(folder, "trial"))
            if binary and os.access(binary, os.X_OK) and not checks.binary:
                return checks._replace(trial=_start_privately(binary, folder, timeout))
    except OSError as error:
        return checks._replace(scratch_pipe=f"{scratch_folder()}: {error.strerror}")
    return checks


def _unreadable_processes() -> Iterator[str]:
    # The parent is the agent, so hidepid hides neither, just as it does not from a glidein's ProcD.
    for whose, pid in (("its own", os.getpid()), ("its parent's", os.getppid())):
        if not text_of(f"/proc/{pid}/stat").startswith(f"{pid} ("):
            yield f"a process cannot read {whose} /proc/PID/stat"
    try:
        if str(os.getpid()) not in os.listdir("/proc"):
            yield "/proc does not list the running processes"
    except OSError as error:
        yield f"/proc cannot be listed: {error.strerror}"


def _why_no_boot_time() -> str:
    if text_of("/proc/uptime") or "\nbtime " in text_of("/proc/stat"):
        return ""
    return "neither /proc/uptime nor /proc/stat gives the boot time"


def _why_no_pipe(config: condor.Config) -> str:
    address = config.get("PROCD_ADDRESS") or os.path.join(config.get("LOCK"), "procd_pipe")
    if os.path.isdir(address):
        return f"{address} is a folder"
    folder = os.path.dirname(address)
    made_at_start = not condor.in_job() and folder in (config.get("RUN"), config.get("LOCK"))
    with contextlib.suppress(OSError):
        if stat.S_ISFIFO(os.stat(address).st_mode):  # the next ProcD takes this one's place
            return _why_unusable(folder, inodes=0)
    return _why_unusable(folder, made_at_start, inodes=2)


def _why_no_log(path: str) -> str:
    if not os.path.isabs(path):  # none, or SYSLOG
        return ""
    if os.path.isdir(path):
        return f"{path} is a folder"
    return _why_unusable(os.path.dirname(path), not condor.in_job(), inodes=0)


def _why_unusable(folder: str, made_at_start: bool = False, inodes: int = 1) -> str:
    """Only what stops root too: the daemons' folders are not meant to be writable by a job."""
    try:
        room = os.statvfs(os.path.join(folder, "."))
    except PermissionError:
        return ""
    except OSError as error:
        parent = os.path.dirname(folder.rstrip("/"))
        if made_at_start and isinstance(error, FileNotFoundError) and os.path.isdir(parent):
            return _why_unusable(parent)  # condor_master makes the last part
        return f"{folder}: {error.strerror}"
    if room.f_flag & os.ST_RDONLY:
        return f"{folder} is on a read-only filesystem"
    if room.f_files and room.f_ffree < inodes:
        return f"{folder} has no inode left"
    return ""


@contextlib.contextmanager
def _private_folder() -> Iterator[str]:
    """Never scratch itself: a pipe left there would hang HTCondor's transfer of the job's output."""
    folder = unused_name(scratch_folder())
    os.mkdir(folder, 0o700)
    try:
        yield folder
    finally:
        for name in os.listdir(folder):
            os.unlink(os.path.join(folder, name))
        os.rmdir(folder)


def _start_privately(binary: str, folder: str, timeout: float) -> str:
    """A ProcD closes its standard error once it is ready, which is how condor_master knows too."""
    pipe = os.path.join(folder, "pipe")
    try:
        # With -S it looks every second whether its parent lives, and ends if not.
        procd = subprocess.Popen([binary, "-A", pipe, "-S", "1"], stderr=subprocess.PIPE, cwd=folder)
    except OSError as error:
        return f"{binary}: {error.strerror}"
    assert procd.stderr
    said, deadline = b"", time.monotonic() + timeout
    try:
        while time.monotonic() < deadline and readable([procd.stderr.fileno()], deadline - time.monotonic()):
            more = os.read(procd.stderr.fileno(), 4096)
            if not more:
                break
            said = (said + more)[-4096:]
        else:
            return "it was not ready in time"
        if os.path.exists(pipe) and procd.poll() is None:
            return STARTED
    finally:
        procd.kill()
        procd.wait()
        procd.stderr.close()
    return clip(" ".join(os.fsdecode(said).split()), 300) or f"it ended with status {procd.returncode}"


def _process_limits() -> List[str]:
    found = []
    own = limits.AT_START[limits.PROCESSES].soft
    if own != limits.UNLIMITED:
        found.append(f"ulimit -u is {own}, which counts all the user's processes and threads on the node")
    for line in text_of("/proc/self/cgroup").splitlines():
        controllers, _, group = line.partition(":")[2].partition(":")
        while controllers in ("", "pids") and group:
            most = text_of(f"/sys/fs/cgroup/{controllers}{group}/pids.max").strip()
            if most.isdigit():
                found.append(f"a control group of the job allows {most} processes and threads")
            group = group.rpartition("/")[0]
    return found
