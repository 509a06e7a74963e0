"""The resource limits that the job was given."""

from typing import Dict, NamedTuple

from probes.platform import native

UNLIMITED = 2**62
OPEN_FILES, LOCKED_MEMORY, STACK, PROCESSES = "open files", "locked memory", "stack", "processes"
ADDRESS_SPACE, DATA = "address space", "data size"
_RESOURCES = {
    OPEN_FILES: "RLIMIT_NOFILE",
    LOCKED_MEMORY: "RLIMIT_MEMLOCK",
    STACK: "RLIMIT_STACK",
    PROCESSES: "RLIMIT_NPROC",
    ADDRESS_SPACE: "RLIMIT_AS",
    DATA: "RLIMIT_DATA",
}


class Limit(NamedTuple):
    soft: int
    hard: int


def _limits() -> Dict[str, Limit]:
    return {
        name: Limit(*(value if 0 <= value < UNLIMITED else UNLIMITED for value in values))
        for name, values in zip(_RESOURCES, map(native.limit, _RESOURCES.values()))
        if values
    }


AT_START = _limits()
