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
    error: OSError | None = None


class Journal:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o666)
        self.size = os.fstat(self._file).st_size
        self._torn = self.size > 0 and os.pread(self._file, 1, self.size - 1) != b"\n"
        self._waiting = _Batch()
        self._lock = trio.Lock()

    async def append(self, *records: Any) -> None:
        """Return once the records are on disk. Those that arrive during one fsync share the next."""
        batch = self._waiting
        batch.lines.extend(json.dumps(record, separators=(",", ":")).encode() + b"\n" for record in records)
        with trio.CancelScope(shield=True):
            async with self._lock:
                if batch is self._waiting:
                    self._waiting = _Batch()
                    await trio.to_thread.run_sync(self._write, batch)
        if batch.error:
            raise StorageFailed(f"cannot write {self._path}: {batch.error.strerror}") from batch.error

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
        except OSError as error:
            batch.error = error
            with contextlib.suppress(OSError):
                os.ftruncate(self._file, self.size)
        self._torn = batch.error is not None
        self.size = os.fstat(self._file).st_size
