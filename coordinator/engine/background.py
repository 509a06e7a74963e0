"""Hands a run to a coordinator that outlives the terminal."""

import signal
import subprocess
import sys
import time
from collections.abc import Sequence

from coordinator.errors import BadInput, StorageFailed
from coordinator.runs.contents import read_history
from coordinator.runs.folder import RunFolder
from coordinator.runs.records import Run

DEFAULT_TIMEOUT = 86400.0


def detach(folder: RunFolder, run: Run, timeout: float | None, report_options: Sequence[str]) -> bool:
    """Wait for the scheduler's answer to the first job. False if the run has ended by then."""
    command = [sys.executable, "-P", "-m", "coordinator", "resume", str(folder.path), "--yes"]
    with folder.storage.writing(folder.log):
        log = folder.log.open("ab")
    with log:
        child = subprocess.Popen(
            [*command, "--detached", "--timeout", str(timeout or DEFAULT_TIMEOUT), *report_options],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        return _await_first_answer(child, folder, run)
    except KeyboardInterrupt:
        child.send_signal(signal.SIGINT)  # it removes whatever it has submitted
        child.wait()
        raise


def _await_first_answer(child: "subprocess.Popen[bytes]", folder: RunFolder, run: Run) -> bool:
    began = time.time()
    while child.poll() is None:
        history = read_history(folder, run)
        is_ours = history.began is not None and history.began.time >= began
        if is_ours and (history.outage or any(job.id for job in history.jobs.values())):
            return True
        time.sleep(0.1)
    if child.returncode not in (0, 1, 3):
        for failure in folder.storage.failures():
            if failure.time >= began - 1:  # the log may have had no room for it
                raise StorageFailed(f"cannot write {failure.file} in {folder}: {failure.reason}")
        last_line = folder.log.read_text(errors="replace").strip().rpartition("\n")[2]
        raise BadInput(last_line.removeprefix("coordinator: ") or f"the coordinator died; see {folder.log}")
    return False
