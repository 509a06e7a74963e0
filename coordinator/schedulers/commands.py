"""Runs a scheduler's commands. One that hangs or prints without end is ended, with whatever it started."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from coordinator.errors import BadInput
from coordinator.processes import signal_group
from coordinator.schedulers.codes import DOWN, codes_of
from probes.text import clip, duration

IDS_A_COMMAND = 500
QUERY_TIMEOUT = 10.0  # seconds, for a question that is asked in passing
MAX_OUTPUT = 128 << 20  # for each stream; `pbsnodes -av` takes about 1 KiB a node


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
        lines = (self.err.strip() or self.out)[:10_000].partition("usage:")[0].splitlines()
        return clip("; ".join(filter(None, map(str.strip, lines))) or f"exit status {self.status}", 600)

    def raise_if_down(self) -> "Reply":
        # Whatever the status, as some commands fail with 0.
        if self.err.strip() and not self.out.strip() and self._is_down(self.err):
            raise SchedulerDown(self.words)
        return self

    def lines(self, command: str) -> str:
        """A listing. If it was cut short, what it lacks would seem not to exist."""
        if self.raise_if_down().out.rpartition("\n")[2]:
            raise SchedulerDown(f"{command} gave a reply that cannot be read: it ends within a line")
        return self.out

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
            reply = await _communicate(words, stdin, cwd, env)
    except trio.TooSlowError:
        raise SchedulerDown(f"{words[0]} gave no answer in {duration(timeout)}") from None
    except (FileNotFoundError, PermissionError) as error:
        raise BadInput(f"cannot run {words[0]}: {error.strerror}") from error
    except OSError as error:  # such as a limit on processes, which passes
        raise SchedulerDown(f"cannot run {words[0]}: {error.strerror}") from error
    return reply


async def _communicate(
    words: Sequence[str], stdin: str, cwd: Path | None, env: Mapping[str, str] | None
) -> Reply:
    import trio

    async def read(stream: Any, into: bytearray) -> None:
        async with stream:
            async for chunk in stream:
                into += chunk
                if len(into) > MAX_OUTPUT:
                    nursery.cancel_scope.cancel()

    async def write(stream: Any) -> None:
        async with stream:
            with contextlib.suppress(trio.BrokenResourceError):  # it need not read
                await stream.send_all(os.fsencode(stdin))

    pipe, out, err = subprocess.PIPE, bytearray(), bytearray()
    # A session of its own is out of reach of Ctrl-C, and a group that can be ended whole.
    process = await trio.lowlevel.open_process(
        list(words), stdin=pipe, stdout=pipe, stderr=pipe, cwd=cwd, env=env, start_new_session=True
    )
    try:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(write, process.stdin)
            nursery.start_soon(read, process.stdout, out)
            nursery.start_soon(read, process.stderr, err)
        if nursery.cancel_scope.cancel_called:
            raise SchedulerDown(f"{words[0]} printed more than {MAX_OUTPUT >> 20} MiB, and was stopped")
        status = await process.wait()
    except BaseException:
        signal_group(process.pid, signal.SIGKILL)
        with trio.move_on_after(1.0) as reaping:  # one that is stuck in a mount cannot die
            reaping.shield = True
            await process.wait()
        raise
    return Reply(status, *(data.decode("utf-8", "backslashreplace") for data in (out, err)))


def unreadable(command: str, reply: Reply) -> SchedulerDown:
    """For a reply that is empty or garbled, which proves nothing, whatever its status."""
    if reply.status:
        return SchedulerDown(reply.words)
    if not (reply.out + reply.err).strip():
        return SchedulerDown(f"{command} gave an empty reply")
    return SchedulerDown(f"{command} gave a reply that cannot be read: {clip(reply.words, 200)}")


def in_batches(ids: Sequence[str]) -> Iterator[Sequence[str]]:
    return (ids[start : start + IDS_A_COMMAND] for start in range(0, len(ids), IDS_A_COMMAND))
