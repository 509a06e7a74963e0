"""Every write to a run folder passes through here, so that one that fails is remembered.

A full disk has no room for a record of that. So an empty file is kept ready, and the record is its new name:
renaming takes no block and no inode.
"""

import contextlib
import errno
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from coordinator.errors import StorageFailed

_SPARE = "spare"
_FAILED = re.compile(r"unwritable\.(\d+)\.(\w+)\.(.+)")
_NO_INODES = "inodes"


class WriteFailure(NamedTuple):
    time: float
    file: str
    reason: str


class Storage:
    def __init__(self, place: Path) -> None:
        """`place` is the part of the run folder that holds the records."""
        self._place = place

    def keep_spare(self) -> None:
        (self._place / _SPARE).touch()

    @contextlib.contextmanager
    def writing(self, path: Path) -> Iterator[None]:
        """Turns OSError into StorageFailed."""
        try:
            yield
        except OSError as error:
            code = self._code(error)
            with contextlib.suppress(OSError):  # the first failure has taken the spare
                record = f"unwritable.{time.time():.0f}.{code}.{path.name}"
                (self._place / _SPARE).rename(self._place / record)
            raise StorageFailed(f"cannot write {path}: {_reason(code)}") from error

    def failures(self) -> list[WriteFailure]:
        """Oldest first."""
        records = filter(None, (_FAILED.fullmatch(path.name) for path in self._place.glob("unwritable.*")))
        return sorted(WriteFailure(float(record[1]), record[3], _reason(record[2])) for record in records)

    def _code(self, error: OSError) -> str:
        with contextlib.suppress(OSError):
            room = os.statvfs(self._place.parent)
            if error.errno == errno.ENOSPC and room.f_files and not room.f_favail:
                return _NO_INODES
        return errno.errorcode.get(error.errno or errno.EIO, "EIO")


def _reason(code: str) -> str:
    if code == _NO_INODES:  # `df -h` would show plenty of room
        return f"{os.strerror(errno.ENOSPC)} (it has no free inodes; see `df -i`)"
    return os.strerror(getattr(errno, code)) if code in errno.errorcode.values() else code


def size_of(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0
