"""Append-only JSON Lines, safe on NFS and Lustre: one writer, no locks."""

import contextlib
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import trio

from coordinator.errors import StorageFailed


@dataclass
class _Batch:
    lines: list[bytes] = field(default_factory=list)
    written: trio.Event = field(default_factory=trio.Event)
    stored: bool = False
    reason: str | None = None  # why not


def as_line(record: Any) -> bytes:
    return json.dumps(record, separators=(",", ":")).encode() + b"\n"


class Journal:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o666)
        self.size = os.fstat(self._file).st_size
        self._torn = self.size > 0 and os.pread(self._file, 1, self.size - 1) != b"\n"
        self._waiting: _Batch | None = None
        self._lock = trio.Lock()

    async def append(self, *records: Any) -> None:
        await self.append_lines(*map(as_line, records))

    async def append_lines(self, *lines: bytes, wait: float = 0.0) -> None:
        """Return once they are on disk. Those that arrive during one fsync share the next.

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
        if not batch.stored:
            raise StorageFailed(f"cannot write {self._path}: {batch.reason}")

    def close(self) -> None:
        os.close(self._file)

    def _write(self, batch: _Batch) -> None:
        # A torn line is closed off rather than cut away, so that it cannot swallow the next.
        data = memoryview(b"\n" * self._torn + b"".join(batch.lines))
        try:
            while data:
                written = os.write(self._file, data)
                data = data[written:]
            os.fsync(self._file)
            batch.stored = True
        except OSError as error:
            batch.reason = error.strerror
            with contextlib.suppress(OSError):
                os.ftruncate(self._file, self.size)
        self._torn = not batch.stored
        with contextlib.suppress(OSError):  # a stale NFS handle fails this too
            self.size = os.fstat(self._file).st_size
