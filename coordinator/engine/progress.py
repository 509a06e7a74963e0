"""Progress, on standard error."""

import contextlib
import sys
from collections import Counter
from collections.abc import AsyncIterator, Mapping

import trio

from coordinator.runs.events import ENDED, EXITING, HELD, QUEUED, RUNNING
from coordinator.runs.history import History, JobHistory
from coordinator.runs.recorder import Recorder
from probes.text import clip, count, printable

REDRAW = 0.25
LOG_INTERVAL = 2.0  # where standard error is a file, a line is printed only on a change
_PHASES = {
    QUEUED: "queued",
    HELD: "held",
    RUNNING: "running",
    EXITING: "finishing",
    ENDED: "ended with no result",
}


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def summary(history: History, results_by_job: Mapping[str, int]) -> str:
    stages = Counter(_stage(job, results_by_job) for job in history.jobs.values())
    reported = stages.pop("reported", 0)
    parts = [f"{reported:,} of {count(len(history.jobs), 'job')} reported"]
    parts += [f"{number:,} {stage}" for stage, number in sorted(stages.items())]
    if history.outage:
        parts.append(f"the scheduler does not answer ({clip(history.outage, 100)})")
    return printable(", ".join(parts))


@contextlib.asynccontextmanager
async def shown(recorder: Recorder) -> AsyncIterator[None]:
    async with trio.open_nursery() as nursery:
        nursery.start_soon(_spin if sys.stderr.isatty() else _log, recorder)
        yield
        nursery.cancel_scope.cancel()


def _stage(job: JobHistory, results_by_job: Mapping[str, int]) -> str:
    if results_by_job.get(job.job.name):
        return "reported"
    if job.removed:
        return "removed"
    return "refused" if job.refusal else _PHASES.get(job.phase, "not yet submitted")


async def _spin(recorder: Recorder) -> None:
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = (SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
    display = Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False)
    with display:
        task = display.add_task("")
        while True:
            display.update(task, description=summary(recorder.history, recorder.results_by_job), refresh=True)
            await trio.sleep(REDRAW)


async def _log(recorder: Recorder) -> None:
    last = ""
    while True:
        await trio.sleep(LOG_INTERVAL)
        if (line := summary(recorder.history, recorder.results_by_job)) != last:
            say(last := line)
