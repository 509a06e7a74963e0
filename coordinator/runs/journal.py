"""Append-only JSON Lines, safe on NFS and Lustre: one writer, no locks."""

import contextlib
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import trio

from coordinator.runs.storage import size_of


@dataclass
class _Batch:
    lines: list[bytes] = field(default_factory=list)
    written: trio.Event = field(default_factory=trio.Event)
    error: OSError | None = None


def as_line(record: Any) -> bytes:
    return json.dumps(record, separators=(",", ":")).encode() + b"\n"


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.size = size_of(path)
        self._waiting: _Batch | None = None
        self._lock = trio.Lock()

    async def append(self, *lines: bytes, wait: float = 0.0) -> None:
        """Return once they are on disk, or raise OSError. Those that arrive during one fsync share the next.

        With `wait`, the first of a batch waits that long for others to join it.
        """
        with trio.CancelScope(shield=True):
            if self._waiting:
                batch = self._waiting
                batch.lines.extend(lines)
                await batch.written.wait()
            else:
                batch = self._waiting = _Batch(list(lines))
                try:
                    if wait:
                        await trio.sleep(wait)
                    async with self._lock:
                        self._waiting = None
                        await trio.to_thread.run_sync(self._write, batch)
                finally:
                    batch.written.set()
        if batch.error:
            raise batch.error

    def _write(self, batch: _Batch) -> None:
        try:
            with self.path.open("a+b", buffering=0) as file:
                self.size = _append(file.fileno(), b"".join(batch.lines))
        except OSError as error:
            batch.error = error


def _append(file: int, lines: bytes) -> int:
    """All or nothing, as far as the filesystem allows. Returns the new size."""
    size = os.fstat(file).st_size
    # A torn line is closed off rather than cut away, so that it cannot swallow the next.
    data = b"\n" + lines if size and os.pread(file, 1, size - 1) != b"\n" else lines
    try:
        unwritten = memoryview(data)
        while unwritten:
            unwritten = unwritten[os.write(file, unwritten) :]
        os.fsync(file)
    except OSError:
        with contextlib.suppress(OSError):
            os.ftruncate(file, size)
        raise
    return size + len(data)
