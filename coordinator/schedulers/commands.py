"""Runs a scheduler's commands. One that hangs is ended, with whatever it started."""

import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from coordinator.errors import BadInput
from coordinator.processes import signal_group
from coordinator.schedulers.codes import DOWN, codes_of
from probes.text import clip, duration

if TYPE_CHECKING:
    import trio

IDS_A_COMMAND = 500
GLANCE = 10.0  # seconds, for a question that is asked in passing


class SchedulerDown(Exception):
    """The server does not answer. What was asked of it may or may not have happened."""


class SchedulerRefuses(Exception):
    """In the scheduler's own words."""


class Reply(NamedTuple):
    status: int
    out: str
    err: str
    scheduler: str = ""  # whose table of refusals applies

    @property
    def words(self) -> str:
        lines = (self.err.strip() or self.out).partition("usage:")[0].splitlines()
        return clip("; ".join(filter(None, map(str.strip, lines))) or f"exit status {self.status}", 600)

    def raise_if_down(self) -> "Reply":
        # Whatever the status, as some commands fail with 0.
        if self.err.strip() and not self.out.strip() and self._is_down(self.err):
            raise SchedulerDown(self.words)
        return self

    def checked(self) -> str:
        if self.raise_if_down().status:
            raise (SchedulerDown if self._is_down(self.words) else SchedulerRefuses)(self.words)
        return self.out

    def _is_down(self, complaint: str) -> bool:
        return codes_of(self.scheduler).refusal(complaint).retry == DOWN


async def run_command(
    words: Sequence[str],
    timeout: float,
    *,
    stdin: str = "",
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> Reply:
    import trio  # slow to import, and `report` runs no command

    try:
        with trio.fail_after(timeout):
            done: subprocess.CompletedProcess[bytes] = await trio.run_process(
                list(words),
                stdin=os.fsencode(stdin),
                capture_stdout=True,
                capture_stderr=True,
                check=False,
                cwd=cwd,
                env=env,
                start_new_session=True,  # out of reach of Ctrl-C, and a group that can be ended whole
                deliver_cancel=_kill,
            )
    except trio.TooSlowError:
        raise SchedulerDown(f"{words[0]} gave no answer in {duration(timeout)}") from None
    except OSError as error:
        raise BadInput(f"cannot run {words[0]}: {error.strerror}") from error
    out, err = (data.decode("utf-8", "backslashreplace") for data in (done.stdout, done.stderr))
    return Reply(done.returncode, out, err)


async def _kill(process: "trio.Process") -> None:
    signal_group(process.pid, signal.SIGKILL)


def in_batches(ids: Sequence[str]) -> Iterator[Sequence[str]]:
    return (ids[start : start + IDS_A_COMMAND] for start in range(0, len(ids), IDS_A_COMMAND))
