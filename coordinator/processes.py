"""Processes of this machine that may have been started by an earlier coordinator."""

import contextlib
import os
from pathlib import Path


def identity(pid: int) -> str:
    """Differs between two processes that had one pid in turn. Empty when there is no such live process."""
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


def signal_group(pid: int, number: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, number)
