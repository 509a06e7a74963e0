"""Standard error may be closed, full or hung up. Progress is then lost, and nothing else."""

import io
import os
import sys
from typing import Any


class _Lossy(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data) or len(data)
        except OSError:
            return len(data)


def guard_stderr() -> None:
    stream = sys.__stderr__
    if stream is None:
        sys.stderr = io.TextIOWrapper(_Lossy(os.devnull, "w"), errors="backslashreplace")
    elif sys.stderr == stream:  # and not a caller's own
        file = _Lossy(stream.fileno(), "w", closefd=False)
        sys.stderr = io.TextIOWrapper(file, stream.encoding, "backslashreplace", line_buffering=True)
