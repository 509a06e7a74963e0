"""Processes of this machine that may have been started by an earlier coordinator."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path


def identity(pid: int) -> str:
    """Differs between two processes that had one pid in turn. Empty when there is no such live process."""
    if os.name == "nt":  # no coordinator runs there, and signal 0 is Ctrl-C
        return ""
    if not Path("/proc/self/stat").exists():
        try:
            os.kill(pid, 0)
        except OSError:
            return ""
        return "alive"
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return ""
    state, start_time = fields[0], fields[19]
    return "" if state == b"Z" else start_time.decode()


def sessions_by_stderr() -> Iterator[tuple[int, str]]:
    """The leaders of this user's sessions, each with the file that is its standard error."""
    for pid in (int(path.name) for path in Path("/proc").glob("[0-9]*")):
        with contextlib.suppress(OSError):
            if os.getsid(pid) == pid:
                yield pid, os.readlink(f"/proc/{pid}/fd/2")


def signal_group(pid: int, number: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, number)
