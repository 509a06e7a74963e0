"""Which filesystems are mounted, and whether those with a server answer."""

import os
from typing import List, NamedTuple, Sequence

from probes.context import Context
from probes.host import mount_table
from probes.host.apart import CannotFork, each_apart, patience_of
from probes.host.files import error_name, within
from probes.host.mount_table import Mount

HUNG = "hung"
MOST_LISTED = 64
DEAD = ("ESTALE", "ENOTCONN", "EIO", "ETIMEDOUT", "EHOSTDOWN", "ECONNABORTED", "ESHUTDOWN")
# What is mounted under these comes and goes with jobs, sessions and containers.
_PASSING = ("/proc", "/sys", "/dev", "/run", "/tmp", "/var", "/snap", "/boot", "/etc", "/usr", "/cvmfs")


class Silent(NamedTuple):
    point: str
    type: str
    error: str  # HUNG, or an errno's name


class Settings(NamedTuple):
    login: Sequence[str] = ()  # its lasting network mounts


class Observation(NamedTuple):
    lasting: Sequence[str] = ()  # the mount points that like nodes should all have
    listed: bool = True  # `lasting` is complete
    silent: Sequence[Silent] = ()
    untried: int = 0
    patience: float = 0.0


def observe(context: Context) -> Observation:
    table = mount_table.read()
    on_top = {mount.point: mount for mount in table}.values()
    served = list({mount.device: mount for mount in reversed(list(on_top)) if mount.served}.values())
    patience = patience_of(context)
    try:
        answers = each_apart(_ask, served, str, patience)
    except CannotFork:
        answers = {}
    silent = [
        Silent(served[position].point, served[position].type, error or HUNG)
        for position, error in answers.items()
        if error is None or error in DEAD
    ]
    points = lasting(table)
    listed = bool(table) and len(points) <= MOST_LISTED
    return Observation(points[:MOST_LISTED], listed, silent, len(served) - len(answers), patience)


def lasting(table: Sequence[Mount]) -> List[str]:
    on_demand = {mount.point for mount in table if mount.type == "autofs"}
    points = {
        mount.point
        for mount in table
        if mount.type not in ("squashfs", "overlay", "nsfs")
        and (mount.whole or mount.served)
        and not any(within(mount.point, folder) for folder in _PASSING)
        and on_demand.isdisjoint(_parents(mount.point))
    }
    return sorted(points - {"/"})


def _parents(path: str) -> List[str]:
    return [path[:end] for end, character in enumerate(path) if character == "/"]


def _ask(mount: Mount) -> str:
    try:
        os.statvfs(mount.point)  # unlike stat, it is not answered from the kernel's cache
    except OSError as error:
        return error_name(error)
    return ""
