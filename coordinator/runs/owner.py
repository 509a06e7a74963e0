"""One coordinator owns a run at a time.

Each owner makes the next numbered folder under owners/, which only one can do, and keeps a heartbeat in it.
Nothing is removed or locked, so it works on NFS. The folders remain, as the record of when a collector
listened.
"""

import contextlib
import os
import shutil
import socket
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from coordinator.errors import BadInput, StorageFailed
from coordinator.processes import identity
from coordinator.runs.decoding import decode
from coordinator.runs.folder import RunFolder, write_record
from coordinator.runs.storage import size_of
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
    journal_sizes: Mapping[str, int] = {}  # by file name; a journal that is now smaller has been cut
    found_cut: Mapping[str, str] = {}  # when it took the run, after which they grow again

    @property
    def is_local(self) -> bool:
        return self.host == socket.gethostname()

    def is_alive(self) -> bool:
        if self.released:
            return False
        if self.is_local:
            return identity(self.pid) == self.process
        return time.time() - self.heartbeat < STALE_AFTER


def owner_records(folder: RunFolder) -> dict[Path, Owner | None]:
    """Oldest first. None for a record that is missing or damaged."""
    records: dict[Path, Owner | None] = {}
    for path in (_path(folder, number) for number in _owner_numbers(folder)):
        try:
            records[path] = decode(Owner, path.read_bytes())
        except (OSError, CodecError):
            records[path] = None
    return records


def owners(folder: RunFolder) -> list[Owner]:
    return [owner for owner in owner_records(folder).values() if owner]


def cut_journals(folder: RunFolder, earlier: Sequence[Owner]) -> dict[str, str]:
    """By file name, how much is missing. Over NFS, the size of one that is being written may lag."""
    cut = {name: what for owner in earlier for name, what in owner.found_cut.items()}
    for journal in (folder.events, folder.results):
        written = max((owner.journal_sizes.get(journal.name, 0) for owner in earlier), default=0)
        if (size := size_of(journal)) < written:
            cut.setdefault(journal.name, f"was cut from {written:,} bytes to {size:,}")
    return cut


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
        self._owner = self._owner._replace(found_cut=cut_journals(folder, owners(folder)))
        self._earlier_drops = drops()
        self._writing = threading.Lock()  # heartbeats come from other threads, and share one draft file
        draft = folder.owners / f"draft-{os.urandom(4).hex()}"
        try:
            with folder.storage.writing(folder.owners):
                draft.mkdir(parents=True)
                folder.storage.keep_spare()
                write_record(draft / "owner.json", self._owner)
                _claim(draft, _path(folder, self._number).parent, folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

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
        """It needs a new file, so it also notices a disk that is too full for the jobs' output."""
        folder, path = self._folder, _path(self._folder, self._number)
        sizes = {journal.name: size_of(journal) for journal in (folder.events, folder.results)}
        # A stale heartbeat only makes reports more careful.
        with self._writing, contextlib.suppress(StorageFailed), folder.storage.writing(path):
            write_record(path, owner._replace(drops=drops(self._earlier_drops), journal_sizes=sizes))


class TakenOver(BadInput):
    """The jobs are now another coordinator's, and must be left alone."""


def _claim(draft: Path, place: Path, folder: RunFolder) -> None:
    try:
        draft.rename(place)  # this fails if the folder exists, as it is never empty
    except OSError as error:
        if place.exists():
            raise BadInput(f"another coordinator has just taken {folder}") from error
        raise


def _owner_numbers(folder: RunFolder) -> list[int]:
    return sorted(int(path.name) for path in folder.owners.glob("*") if path.name.isdecimal())


def _path(folder: RunFolder, number: int) -> Path:
    return folder.owners / str(number) / "owner.json"
