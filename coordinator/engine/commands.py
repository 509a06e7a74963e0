"""What `run`, `resume`, `serve` and `cancel` do once a run folder exists."""

import contextlib
import math
import socket
import time

import trio

from coordinator.collector import client
from coordinator.collector.routes import CANCEL_PATH
from coordinator.engine import progress
from coordinator.engine.driver import Driver
from coordinator.engine.ownership import SUSPENDED, OwnedRun, owning
from coordinator.engine.progress import say
from coordinator.engine.removal import Leftovers, Removal
from coordinator.errors import BadInput, StorageFailed
from coordinator.planning.cluster import require_client
from coordinator.runs import events
from coordinator.runs.contents import read_contents
from coordinator.runs.events import CANCELLED, DONE
from coordinator.runs.folder import RunFolder
from coordinator.runs.history import History
from coordinator.runs.owner import STALE_AFTER, check_unowned, live_owner, owner_records
from coordinator.runs.recorder import Recorder
from coordinator.runs.records import Run
from coordinator.schedulers import adapter
from coordinator.schedulers.base import Scheduler
from coordinator.schedulers.job_spec import SPEC_FILE, JobSpec
from probes.text import count, listing

DEFAULT_TIMEOUT = 600.0
COLLECT_PAUSE = 5.0


def is_elsewhere(run: Run) -> bool:
    return socket.gethostname() != run.login.hostname


def check_can_listen(folder: RunFolder, run: Run) -> None:
    if is_elsewhere(run):
        raise BadInput(f"the jobs of {folder} connect back to {run.login.hostname}, so run this there")
    if time.time() > run.expires:
        raise BadInput(f"the token of {folder} has expired; start a new run")


async def execute(folder: RunFolder, run: Run, timeout: float | None, detached: bool = False) -> None:
    """Start the run, or take it up where it was left."""
    scheduler = _scheduler(folder, run, folder.read_private(SPEC_FILE, JobSpec))
    is_takeover = bool(owner_records(folder))
    async with owning(folder, run, detached) as owned:
        history = owned.recorder.history
        if history.finished:
            return
        if history.began is None:
            check_can_listen(folder, run)
        if scheduler.elsewhere:
            _explain_takeover(owned)
        else:
            await owned.listen(every_port=history.began is None)
        now = time.time()
        deadline = now + timeout if timeout else _default_deadline(run, history, now)
        await owned.recorder.record(events.Began(now, deadline))
        driver = Driver(
            owned.recorder, scheduler, may_submit=not scheduler.elsewhere, is_takeover=is_takeover
        )
        async with progress.shown(owned.recorder):
            reason = await _drive(owned, driver, deadline)
        if reason == SUSPENDED:
            say(f"Interrupted by a signal. The jobs stay queued; go on with: coordinator resume {folder}")
            return
        if reason == DONE and any(job.unsent for job in history.jobs.values()):
            return  # they wait for `resume` on the first login node
        if live := sum(job.live for job in history.jobs.values()):
            say(f"Removing {count(live, 'job')} ({reason}).")
        if (leftovers := await driver.clean_up(reason)).jobs:
            say(f"These jobs may remain: {leftovers}. Try again with: coordinator cancel {folder}")


async def serve(folder: RunFolder, run: Run, timeout: float | None) -> None:
    """Collect, and leave the scheduler alone."""
    check_can_listen(folder, run)
    async with owning(folder, run) as owned:
        owned.on_storage_failure = lambda error: say(f"{error}; the result was not acknowledged")
        await owned.listen(every_port=False)
        say(f"Collecting for {folder} on ports {listing(run.plan.ports)}.")

        async def collect_files() -> None:
            while True:
                with contextlib.suppress(StorageFailed):  # the files stay, and are read when there is room
                    await owned.recorder.collect_files()
                await trio.sleep(COLLECT_PAUSE)

        await owned.until_stopped(collect_files, min(run.expires, time.time() + (timeout or math.inf)))
    folder.cancel_request.unlink(missing_ok=True)


async def cancel(folder: RunFolder, run: Run) -> Leftovers:
    """Stop the run's coordinator if it has one, and remove its jobs either way.

    A problem with no job means that the records show none, and that the scheduler could not confirm it.
    """
    await _stop_owner(folder, run)
    check_unowned(folder)
    with contextlib.suppress(OSError):
        folder.cancel_request.unlink()
    contents = read_contents(folder)
    history = contents.history
    is_clear = not history.began or bool(history.finished and not history.finished.left_behind)
    if not run.jobs:
        return Leftovers()
    try:
        scheduler = _scheduler(folder, run, _spec_or_plain(folder))
    except BadInput as error:
        if not is_clear:
            raise
        return Leftovers(problem=str(error))
    if not is_clear:
        leftovers = None
        try:
            async with owning(folder, run) as owned:
                driver = Driver(owned.recorder, scheduler, may_submit=False, is_takeover=True)
                leftovers = await driver.clean_up(CANCELLED, trust_records=False)
        except StorageFailed as error:
            say(f"{error}; the jobs are removed all the same.")
        if leftovers is not None:
            return leftovers
    recorder = Recorder(folder, run)
    recorder.best_effort = True
    return await Removal(recorder, scheduler).remove_all(trust_records=is_clear)


def _default_deadline(run: Run, history: History, now: float) -> float:
    """Longer where the probes themselves take long; and resuming never brings a deadline forward."""
    timeout = max(DEFAULT_TIMEOUT, DEFAULT_TIMEOUT / 2 + 2 * run.plan.time_limit)
    return max(now + timeout, history.began.deadline if history.began else 0)


async def _drive(owned: OwnedRun, driver: Driver, deadline: float) -> str:
    try:
        return await owned.until_stopped(driver.drive, deadline)
    except Exception:  # not even a bug of ours may leave jobs behind
        await driver.clean_up("a fault of dialback")
        raise


async def _stop_owner(folder: RunFolder, run: Run) -> None:
    owner = live_owner(folder)
    if owner is None:
        return
    say(f"Asking the coordinator (process {owner.pid} on {owner.host}) to stop.")
    # A file reaches it from any login node; calling the collector, where that is possible, is only quicker.
    with contextlib.suppress(StorageFailed), folder.storage.writing(folder.cancel_request):
        folder.cancel_request.touch()
    if owner.is_local and owner.ports:
        with contextlib.suppress(client.NoAnswer):
            await client.call(folder, run, owner.ports[0], CANCEL_PATH)
    with trio.move_on_after(STALE_AFTER + COLLECT_PAUSE):
        while live_owner(folder):
            await trio.sleep(0.2)


def _scheduler(folder: RunFolder, run: Run, spec: JobSpec) -> Scheduler:
    kind = adapter(run.scheduler)
    if is_elsewhere(run) and not kind.client:
        raise BadInput(f"the jobs of {folder} are processes on {run.login.hostname}, so run this there")
    require_client(kind)
    return kind(spec, folder, run.plan.run, is_elsewhere(run))


def _spec_or_plain(folder: RunFolder) -> JobSpec:
    try:
        return folder.read_private(SPEC_FILE, JobSpec)
    except BadInput:  # jobs can be removed without it
        return JobSpec()


def _explain_takeover(owned: OwnedRun) -> None:
    login = owned.run.login.hostname
    say("Taking over the jobs that were submitted, and results that come by job output or shared folder.")
    say(f"The jobs still connect back to {login}, so connections that they try from now on are untested.")
    if unsent := sum(job.unsent for job in owned.recorder.history.jobs.values()):
        say(f"Not submitting the other {count(unsent, 'job')}; resume on {login} for those.")
