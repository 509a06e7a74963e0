"""One coordinator owns a run at a time.

Each owner makes the next numbered folder under owners/, which only one can do, and keeps a heartbeat in it.
Nothing is removed or locked, so it works on NFS. The folders remain, as the record of when a collector
listened.
"""

import os
import shutil
import socket
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from coordinator.errors import BadInput, StorageFailed
from coordinator.processes import identity
from coordinator.runs.decoding import decode
from coordinator.runs.folder import RunFolder, read_lines, write_record
from probes.codec import CodecError
from probes.network.routing import Drops, drops
from probes.text import duration

HEARTBEAT = 5.0
STALE_AFTER = 90.0  # longer than NFS caches a file's attributes
MOST_INTERVALS = 100


class Interval(NamedTuple):
    since: float
    until: float


class Owner(NamedTuple):
    host: str
    pid: int
    process: str  # tells the owner from a later process with its pid
    since: float
    heartbeat: float
    ports: Sequence[int] = ()  # on which its collector has listened since then
    released: bool = False
    overflows: Sequence[Interval] | None = (
        None  # when those ports may have dropped connections, if it is known
    )
    drops: Drops | None = None  # on its host, since it took the run

    @property
    def is_local(self) -> bool:
        return self.host == socket.gethostname()

    def is_alive(self) -> bool:
        if self.released:
            return False
        if self.is_local:
            return identity(self.pid) == self.process
        return time.time() - self.heartbeat < STALE_AFTER


def owners(folder: RunFolder) -> list[Owner]:
    found: list[Owner] = []
    for number in _owner_numbers(folder):
        try:
            found.extend(decode(Owner, line) for line in read_lines(_path(folder, number)))
        except CodecError:
            continue
    return found


def live_owner(folder: RunFolder) -> Owner | None:
    return next((owner for owner in owners(folder)[-1:] if owner.is_alive()), None)


def check_unowned(folder: RunFolder) -> None:
    if owner := live_owner(folder):
        age = duration(max(0.0, time.time() - owner.heartbeat))
        wait = "" if owner.is_local else f"; if it has died, try again in {duration(STALE_AFTER)}"
        raise BadInput(
            f"another coordinator owns {folder}: process {owner.pid} on {owner.host}, "
            f"last active {age} ago{wait}"
        )


class Ownership:
    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self._number = max(_owner_numbers(folder), default=0) + 1
        check_unowned(folder)
        now = time.time()
        self._owner = Owner(socket.gethostname(), os.getpid(), identity(os.getpid()), now, now)
        self._earlier_drops = drops()
        draft = folder.owners / f"draft-{os.urandom(4).hex()}"
        try:
            draft.mkdir(parents=True)
            write_record(draft / "owner.json", self._owner)
            # This fails if the folder exists, as it is never empty.
            draft.rename(_path(folder, self._number).parent)
        except OSError as error:
            shutil.rmtree(draft, ignore_errors=True)
            if _path(folder, self._number).exists():
                raise BadInput(f"another coordinator has just taken {folder}") from error
            raise StorageFailed(f"cannot write run folder {folder}: {error.strerror}") from error

    def listening(self, ports: Sequence[int]) -> None:
        self._owner = self._owner._replace(ports=ports, since=time.time(), overflows=())
        self.beat()

    def overflowed(self, interval: Interval) -> None:
        """Saved with the next heartbeat. Intervals that touch, or are too many, become one."""
        intervals = list(self._owner.overflows or ())
        if intervals and (interval.since <= intervals[-1].until or len(intervals) >= MOST_INTERVALS):
            interval = Interval(intervals.pop().since, interval.until)
        self._owner = self._owner._replace(overflows=[*intervals, interval])

    def beat(self) -> None:
        if _path(self._folder, self._number + 1).exists():
            raise TakenOver(f"another coordinator took over {self._folder} while this one was stalled")
        self._write(self._owner._replace(heartbeat=time.time()))

    def release(self) -> None:
        self._write(self._owner._replace(heartbeat=time.time(), released=True))

    def _write(self, owner: Owner) -> None:
        try:
            write_record(_path(self._folder, self._number), owner._replace(drops=drops(self._earlier_drops)))
        except OSError:
            return  # the journals report a full disk; a stale heartbeat only makes reports more careful


class TakenOver(BadInput):
    """The jobs are now another coordinator's, and must be left alone."""


def _owner_numbers(folder: RunFolder) -> list[int]:
    return sorted(int(path.name) for path in folder.owners.glob("*") if path.name.isdecimal())


def _path(folder: RunFolder, number: int) -> Path:
    return folder.owners / str(number) / "owner.json"
