"""What a benchmark returns, and how whole processes are measured."""

import statistics
import sys
from collections.abc import Iterable
from typing import NamedTuple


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
    cpu: float  # with the children that it waited for
    megabytes: float  # the peak of the largest process

    @classmethod
    def printed_by(cls, stderr: str) -> "Usage":
        """Of a command that was started with METER."""
        return cls(*map(float, stderr.splitlines()[-1].split()))

    @classmethod
    def median(cls, usages: Iterable["Usage"]) -> "Usage":
        return cls(*map(statistics.median, zip(*usages, strict=True)))


# Goes before a command. It is a small process of its own, as a child inherits the peak memory of its parent.
METER = (
    sys.executable,
    "-ISc",
    """
import os, sys, time
began = time.monotonic()
_, status, used = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.monotonic() - began, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
""",
)
