"""What a benchmark returns, and how whole processes are measured."""

import os
import subprocess
import time
from collections.abc import Sequence
from typing import Any, NamedTuple


class Figure(NamedTuple):
    name: str
    value: float
    limit: float
    unit: str
    detail: str  # the measurements behind the value

    @property
    def holds(self) -> bool:
        return self.value <= self.limit


class Usage(NamedTuple):
    wall: float
    cpu: float
    megabytes: float  # the largest resident set of any one process
    status: int


def usage_of(process: "subprocess.Popen[Any]", began: float) -> Usage:
    """Wait for a process, and count it with the children that it waited for."""
    _, status, used = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return Usage(
        time.monotonic() - began, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, process.returncode
    )


def run_measured(command: Sequence[str], **options: Any) -> Usage:
    began = time.monotonic()
    return usage_of(subprocess.Popen(command, **{"stdout": subprocess.DEVNULL, **options}), began)
