"""The kernel's list of mounts. Reading it touches none of them."""

import re
from typing import List, NamedTuple

from probes.host.files import text_of, within

_LOCAL = frozenset(
    {"btrfs", "ext2", "ext3", "ext4", "f2fs", "overlay", "ramfs", "rootfs", "tmpfs", "xfs", "zfs"}
)
_SERVED = re.compile(
    r"nfs4?|fuse(blk|\..*)?|lustre|gpfs|beegfs|ceph|cifs|smb3|afs|panfs|wekafs|dvs|9p|virtiofs|pvfs2|glusterfs"
)


class Mount(NamedTuple):
    point: str
    type: str
    device: str
    whole: bool  # not a bind mount of one folder

    @property
    def local(self) -> bool:
        return self.type in _LOCAL

    @property
    def served(self) -> bool:
        """By a server or a daemon, which may stop answering."""
        return bool(_SERVED.fullmatch(self.type))


def read() -> List[Mount]:
    """Empty if /proc is masked."""
    return parse(text_of("/proc/self/mountinfo", 1 << 24))


def parse(mountinfo: str) -> List[Mount]:
    """In the order of mounting."""
    mounts = []
    for line in mountinfo.split("\n"):
        place, _, source = line.partition(" - ")
        fields = place.split(" ")
        if len(fields) >= 5 and source:
            point = re.sub(r"\\([0-7]{3})", lambda escape: chr(int(escape.group(1), 8)), fields[4])
            mounts.append(Mount(point, source.partition(" ")[0], fields[2], fields[3] == "/"))
    return mounts


def holder_of(path: str, mounts: List[Mount]) -> Mount:
    holders = [mount for mount in reversed(mounts) if within(path, mount.point)]
    return max(holders, key=lambda mount: len(mount.point), default=Mount("", "", "", True))
