"""Measures the files that the transfer probe sent back, and removes them."""

import contextlib
import time
from collections.abc import Collection

import trio

from coordinator.runs import events
from coordinator.runs.recorder import Recorder
from probes.job.transfer import measure


async def collect(recorder: Recorder, jobs: Collection[str] | None = None) -> None:
    """Of these jobs, or by default of all."""
    if jobs is not None and not jobs:
        return
    for path in sorted(recorder.folder.output.glob("*.back")):
        if jobs is None or path.name.partition(".")[0] in jobs:
            found = await trio.to_thread.run_sync(measure, str(path), abandon_on_cancel=True)
            with contextlib.suppress(OSError):
                path.unlink()  # first, as it may be what fills the disk
            if found:
                await recorder.record(events.FileReturned(time.time(), path.name, *found))
