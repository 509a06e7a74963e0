"""Does the agent's work in a child process, so that no hang, crash or stray output of it reaches the pilot.

It also leaves the process that `exec` replaces unchanged: no threads, sockets or changed limits.
"""

import contextlib
import marshal
import os
import selectors
import signal
import time
from typing import Any, Callable, Dict, Iterator, NoReturn

from probes.platform import native

Updates = Dict[str, Any]
Work = Callable[[], Iterator[Updates]]

FAULT = "fault"  # the key under which the work's own failure is reported
REAPING_TIMEOUT = 1.0  # a process that waits for a dead mount may outlast SIGKILL


def in_child(work: Work, limit: float) -> Updates:
    """Everything that the work has yielded by the time that it ends or `limit` seconds have passed."""
    if not hasattr(os, "fork"):
        return in_process(work, limit)
    with contextlib.ExitStack() as stack:
        try:
            reading, writing = os.pipe()
            stack.callback(os.close, reading)
            try:
                child = os.fork()
                if not child:
                    _serve(work, writing, limit)
            finally:
                os.close(writing)
        except OSError:  # at the limit of processes or files
            return in_process(work, limit)
        stack.enter_context(_killed_on_exit(child))
        return _listen(reading, limit)


def in_process(work: Work, limit: float) -> Updates:
    """Like `in_child`, in a thread: where a fork is impossible, or not worth its cost."""
    from agent.timeout import within

    updates = _timed_out(limit)

    def gather() -> None:
        for piece in _with_final_status(work):
            updates.update(piece)

    within(limit, gather, None)
    return dict(updates)


def _timed_out(limit: float) -> Updates:
    return {FAULT: f"the agent was killed or suspended, or did not finish in {limit:g} s"}


def _with_final_status(work: Work) -> Iterator[Updates]:
    try:
        yield from work()
        yield {FAULT: ""}
    except Exception as error:
        yield {FAULT: f"{type(error).__name__}: {error}"}


def _serve(work: Work, pipe: int, limit: float) -> NoReturn:
    try:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, limit + REAPING_TIMEOUT)  # in case the parent is killed
        native.limit_thread_memory()
        while pipe <= 2:  # the pilot had closed a standard stream
            pipe = os.dup(pipe)
        with contextlib.suppress(OSError):
            nowhere = os.open(os.devnull, os.O_RDWR)
            for stream in (0, 1, 2):
                os.dup2(nowhere, stream)
        with open(pipe, "wb") as parent:
            for piece in _with_final_status(work):
                parent.write(marshal.dumps(piece).hex().encode("ascii") + b"\n")
                parent.flush()
    finally:
        os._exit(0)


def _listen(pipe: int, limit: float) -> Updates:
    deadline = time.monotonic() + limit
    updates: Updates = {}
    unread = b""
    with selectors.PollSelector() as selector:
        selector.register(pipe, selectors.EVENT_READ)
        while FAULT not in updates:
            data = os.read(pipe, 1 << 16) if selector.select(deadline - time.monotonic()) else b""
            if not data:
                return {**updates, **_timed_out(limit)}
            *lines, unread = (unread + data).split(b"\n")
            for line in lines:
                updates.update(marshal.loads(bytes.fromhex(line.decode("ascii"))))
    return updates


@contextlib.contextmanager
def _killed_on_exit(child: int) -> Iterator[None]:
    def die(number: int, frame: object) -> None:
        _end(child)
        signal.signal(number, signal.SIG_DFL)
        os.kill(os.getpid(), number)

    handled = [number for number in native.ENDING_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    earlier = {number: signal.signal(number, die) for number in handled}
    try:
        yield
    finally:
        _end(child)
        for number, handler in earlier.items():
            signal.signal(number, handler)


def _end(child: int) -> None:
    deadline = time.monotonic() + REAPING_TIMEOUT
    with contextlib.suppress(OSError):  # with SIGCHLD ignored, the kernel has reaped it
        while not os.waitpid(child, os.WNOHANG)[0] and time.monotonic() < deadline:
            os.kill(child, signal.SIGKILL)
            time.sleep(0.001)
