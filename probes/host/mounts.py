"""Which filesystems are mounted, and whether those with a server answer."""

import os
from typing import List, NamedTuple, Sequence, Set

from probes.context import Context
from probes.host import mount_table
from probes.host.files import error_name, within
from probes.host.isolated_call import CannotFork, each_isolated, timeout_of
from probes.host.mount_table import Mount

HUNG = "hung"
MOST_LISTED = 64
DEAD = ("ESTALE", "ENOTCONN", "EIO", "ETIMEDOUT", "EHOSTDOWN", "ECONNABORTED", "ESHUTDOWN")
# What is mounted under these comes and goes with jobs, sessions and containers.
_TEMPORARY = ("/proc", "/sys", "/dev", "/run", "/tmp", "/var", "/snap", "/boot", "/etc")
_SNAPSHOTS = frozenset({".snapshot", ".snapshots", ".zfs"})


class Silent(NamedTuple):
    point: str
    type: str
    error: str  # HUNG, or an errno's name


class Drive(NamedTuple):
    """Of Windows: one that is mapped to a share, or that a variable names though it is absent."""

    letter: str
    present: bool
    share: str
    variables: Sequence[str]


class Settings(NamedTuple):
    login: Sequence[str] = ()  # its permanent network mounts


class Observation(NamedTuple):
    lasting: Sequence[str] = ()  # the mount points that similar nodes should all have
    listed: bool = True  # `lasting` is complete
    silent: Sequence[Silent] = ()
    untried: int = 0
    patience: float = 0.0  # the timeout that was used
    on_demand: Sequence[str] = ()  # the automounter's folders
    drives: Sequence[Drive] = ()

    def lacks(self, point: str) -> bool:
        """What one node mounts permanently, another may mount on demand."""
        return point not in self.lasting and not any(within(point, folder) for folder in self.on_demand)


def observe(context: Context) -> Observation:
    table = mount_table.read()
    on_top = {mount.point: mount for mount in table}.values()
    served = list({mount.device: mount for mount in reversed(list(on_top)) if mount.served}.values())
    timeout = timeout_of(context)
    try:
        answers = each_isolated(_ask, served, str, timeout, [mount.point for mount in served])
    except CannotFork:
        answers = {}
    silent = [
        Silent(served[position].point, served[position].type, error or HUNG)
        for position, error in answers.items()
        if error is None or error in DEAD
    ]
    points = lasting(table)
    listed = bool(table) and len(points) <= MOST_LISTED
    on_demand = sorted(_on_demand(table))[:MOST_LISTED]
    return Observation(points[:MOST_LISTED], listed, silent, len(served) - len(answers), timeout, on_demand)


def _on_demand(table: Sequence[Mount]) -> Set[str]:
    return {mount.point for mount in table if mount.type == "autofs"}


def lasting(table: Sequence[Mount]) -> List[str]:
    on_demand = _on_demand(table)
    nfs = {mount.point for mount in table if mount.type.startswith("nfs")}
    points = {
        mount.point
        for mount in table
        if _may_be_permanent(mount)
        and on_demand.isdisjoint(_parents(mount.point))
        # The kernel mounts a server's nested exports when they are entered, and lets them expire.
        and not (mount.point in nfs and nfs.intersection(_parents(mount.point)))
    }
    return sorted(points - {"/", "/cvmfs"})  # a node with static repositories has no mount at /cvmfs


def _may_be_permanent(mount: Mount) -> bool:
    if mount.type in ("squashfs", "overlay", "nsfs") or _SNAPSHOTS.intersection(mount.point.split("/")):
        return False
    if within(mount.point, "/usr"):  # sites mount their software here, and containers bind drivers
        return mount.whole and (mount.served or mount.type == "autofs")
    return (mount.whole or mount.served) and not any(within(mount.point, folder) for folder in _TEMPORARY)


def _parents(path: str) -> List[str]:
    return [path[:end] for end, character in enumerate(path) if character == "/"]


def _ask(mount: Mount) -> str:
    try:
        os.statvfs(mount.point)  # unlike stat, it is not answered from the kernel's cache
    except OSError as error:
        return error_name(error)
    return ""
