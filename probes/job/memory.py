"""The limit that control groups put on the job's memory."""

from pathlib import PurePosixPath
from typing import NamedTuple

from probes.context import Context
from probes.host.files import text_of

ROOT = "/sys/fs/cgroup"


class Settings(NamedTuple):
    program: str = ""  # one of the job's that needs much memory


class Observation(NamedTuple):
    limit: int = 0  # bytes; 0 where none is in sight


def observe(context: Context) -> Observation:
    return Observation(lowest_limit(ROOT, text_of("/proc/self/cgroup")))


def lowest_limit(root: str, membership: str) -> int:
    """Of the job's group and those above it: Slurm sets the limit on the job, and runs a task lower down."""
    values = []
    for line in membership.splitlines():
        controllers, _, name = line.partition(":")[2].partition(":")
        group = PurePosixPath(name)
        for each in (group, *group.parents):
            if not controllers:
                values.append(text_of(f"{root}{each}/memory.max").strip())
            elif "memory" in controllers.split(","):
                values.append(text_of(f"{root}/memory{each}/memory.limit_in_bytes").strip())
    return min((int(value) for value in values if value.isdecimal()), default=0)
