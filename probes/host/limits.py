"""The resource limits that the job was given."""

import resource
from typing import Dict, NamedTuple

UNLIMITED = 2**62
OPEN_FILES, LOCKED_MEMORY, STACK, PROCESSES = "open files", "locked memory", "stack", "processes"
ADDRESS_SPACE, DATA = "address space", "data size"
_RESOURCES = {
    OPEN_FILES: resource.RLIMIT_NOFILE,
    LOCKED_MEMORY: resource.RLIMIT_MEMLOCK,
    STACK: resource.RLIMIT_STACK,
    PROCESSES: resource.RLIMIT_NPROC,
    ADDRESS_SPACE: resource.RLIMIT_AS,
    DATA: resource.RLIMIT_DATA,
}


class Limit(NamedTuple):
    soft: int
    hard: int


def _limits() -> Dict[str, Limit]:
    return {
        name: Limit(*(value if 0 <= value < UNLIMITED else UNLIMITED for value in resource.getrlimit(number)))
        for name, number in _RESOURCES.items()
    }


AT_START = _limits()
