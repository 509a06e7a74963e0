"""Finds our earlier processes that a frozen mount still holds, so that a hook does not pile up more.

Each takes a name that stands for its path while it works. The kernel's process list is then the record,
and it goes away by itself when the mount answers.
"""

import contextlib
import os
import re
import zlib
from typing import List, Sequence, Set

from probes.host import mount_table
from probes.host.files import text_of

IDLE = "dialback"


def names_for(paths: Sequence[str]) -> List[str]:
    """With the device, as a mount may have been replaced. A link may lead to any that has a server."""
    served = [mount for mount in mount_table.read() if mount.served]
    devices = (mount_table.holder_of(path, served).device or [m.device for m in served] for path in paths)
    return [f"{IDLE}-{zlib.crc32(ascii(key).encode()) >> 8:06x}" for key in zip(paths, devices)]


def take_name(name: str) -> None:
    with contextlib.suppress(OSError), open("/proc/self/comm", "w") as file:
        file.write(name)


def held_names() -> Set[str]:
    """Of this user's processes that outlast SIGKILL."""
    names = set()
    with contextlib.suppress(OSError):
        for pid in filter(str.isdigit, os.listdir("/proc")):
            if text_of(f"/proc/{pid}/comm", 32).startswith(IDLE + "-"):
                status = dict(re.findall(r"(\w+):\t(\S+)", text_of(f"/proc/{pid}/status")))
                is_killed = int(status.get("ShdPnd", "0"), 16) >> 8 & 1
                if is_killed and status["State"] != "Z" and status["Uid"] == str(os.getuid()):
                    names.add(status["Name"])
    return names
