"""The room in /dev/shm, where POSIX semaphores and shared memory live."""

import os
import sys
from typing import NamedTuple

from probes.context import Context
from probes.probe import NOT_IN_USE

PATH = "/dev/shm"


class Settings(NamedTuple):
    essential: str = ""  # a program of the job that cannot start without it
    heavy_user: str = ""  # one that passes its data through it


class Observation(NamedTuple):
    writable: bool = True
    size: int = 0  # 0 where there is no limit
    free: int = 0
    has_inodes: bool = True
    skipped: str = ""


def observe(context: Context) -> Observation:
    if not os.access(PATH, os.W_OK):
        return Observation(False) if sys.platform == "linux" else Observation(skipped=NOT_IN_USE)
    seen = os.statvfs(PATH)
    has_inodes = bool(seen.f_favail or not seen.f_files)
    return Observation(True, seen.f_blocks * seen.f_frsize, seen.f_bavail * seen.f_frsize, has_inodes)
