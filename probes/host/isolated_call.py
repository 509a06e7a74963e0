"""Runs work that may never return, such as a call to a dead mount, in processes of its own.

A thread would not do: one that the kernel holds keeps the whole agent, and so the job, from ending.
"""

import contextlib
import gc
import json
import os
import select
import signal
import sys
import time
import warnings
from typing import Any, Callable, Dict, Generic, List, Optional, Sequence, Type, TypeVar

from probes.codec import decode, encode
from probes.context import Context
from probes.host import held

T = TypeVar("T")
Item = TypeVar("Item")

LEAST_TIMEOUT = 5.0  # a busy file server takes seconds
STALL_TIMEOUT = 0.2  # a process that is silent for this long leaves the remaining items to a new one
MOST_PROCESSES = 16
FORK_PAUSES = (0.05, 0.2)  # the other probes' threads count against the limit, and most end at once

# Python warns that a child of a threaded process may deadlock. One that does is given up on like any other.
warnings.filterwarnings("ignore", ".*multi-threaded", DeprecationWarning, __name__)


class CannotFork(Exception):
    """The message is the kernel's error."""


def timeout_of(context: Context) -> float:
    """How long to wait for an answer, and still report before the probe itself counts as hung."""
    return round(min(max(LEAST_TIMEOUT, context.plan.dial_timeout), context.remaining() * 0.6), 1)


def isolated(work: Callable[[], T], record: Type[T], timeout: float, path: str = "") -> Optional[T]:
    """`work()`, or None if it hangs."""
    return each_isolated(lambda _: work(), [None], record, timeout, [path] if path else ())[0]


def each_isolated(
    work: Callable[[Item], T],
    items: Sequence[Item],
    record: Type[T],
    timeout: float,
    paths: Sequence[str] = (),
) -> Dict[int, Optional[T]]:
    """`work(item)` by the item's position: None where it hung, and absent where it could not be tried.

    Given the path that each item touches, one that still holds an earlier process counts as hung at once.
    """
    if sys.platform == "win32":
        from probes.platform.windows.threads import each_in_thread

        return each_in_thread(work, items, timeout)
    names = held.names_for(paths) if paths else [held.IDLE] * len(items)
    still_held = held.held_names() if paths else set()
    free = [position for position, name in enumerate(names) if name not in still_held]

    def named_work(position: int) -> T:
        held.take_name(names[position])
        try:
            return work(items[position])
        finally:
            held.take_name(held.IDLE)

    answers = {free[turn]: answer for turn, answer in _each(named_work, free, record, timeout).items()}
    return {at: answers.get(at) for at, name in enumerate(names) if at in answers or name in still_held}


def _each(
    work: Callable[[Item], T], items: Sequence[Item], record: Type[T], timeout: float
) -> Dict[int, Optional[T]]:
    answers: Dict[int, Optional[T]] = {}
    helpers: List[_Helper[Item]] = []
    busy: Dict[int, _Helper[Item]] = {}
    idle: List[_Helper[Item]] = []
    may_fork, asked = True, 0.0
    try:
        while True:
            waiting, now = len(answers) < len(items), time.monotonic()
            if waiting and idle:
                helper = idle.pop()
                helper.ask(len(answers))
                answers[helper.position], busy[helper.answers], asked = None, helper, now
            elif waiting and may_fork and (not busy or now >= asked + STALL_TIMEOUT):
                try:
                    helpers.append(_Helper(work, items, timeout + MOST_PROCESSES * STALL_TIMEOUT))
                    idle.append(helpers[-1])
                    may_fork = len(helpers) < MOST_PROCESSES
                except CannotFork:
                    if not helpers:
                        raise
                    may_fork = False
            elif busy and now < asked + timeout:
                pause = STALL_TIMEOUT if waiting and may_fork else timeout
                for descriptor in readable(list(busy), asked + pause - now):
                    helper = busy.pop(descriptor)
                    if time.monotonic() < helper.expires:
                        answers[helper.position] = decode(record, helper.answer())
                        idle.append(helper)
            else:
                return answers
    finally:
        for helper in helpers:
            helper.end()


def readable(descriptors: Sequence[int], timeout: float) -> List[int]:
    watcher = select.poll()
    for descriptor in descriptors:
        watcher.register(descriptor, select.POLLIN)
    return [descriptor for descriptor, _ in watcher.poll(max(0.0, timeout) * 1000 + 1)]


class _Helper(Generic[Item]):
    def __init__(self, work: Callable[[Item], Any], items: Sequence[Item], lifetime: float) -> None:
        self.position = 0
        self.expires = 0.0  # soon after, it ends itself
        self._lifetime = lifetime
        questions, self._questions = os.pipe()
        self.answers, answers = os.pipe()
        try:
            self._pid = _fork()
            if self._pid == 0:
                try:
                    _serve(lambda position: work(items[position]), questions, answers, lifetime)
                finally:
                    os._exit(0)
        except CannotFork:
            self._close()
            raise
        finally:
            os.close(questions)
            os.close(answers)

    def ask(self, position: int) -> None:
        self.position, self.expires = position, time.monotonic() + self._lifetime
        os.write(self._questions, b"%d\n" % position)

    def answer(self) -> Any:
        with open(self.answers, "rb", closefd=False) as stream:
            failure, value = json.loads(stream.readline().decode() or '["its process was killed", null]')
        if failure:
            raise RuntimeError(failure)
        return value

    def end(self) -> None:
        self._close()
        with contextlib.suppress(OSError):
            os.kill(self._pid, signal.SIGKILL)
            for pause in (0.002, 0.01, 0.03, 0.06, 0):  # one that the kernel holds is left to it
                if os.waitpid(self._pid, os.WNOHANG)[0]:
                    return
                time.sleep(pause)

    def _close(self) -> None:
        os.close(self._questions)
        os.close(self.answers)


def _fork() -> int:
    for pause in (*FORK_PAUSES, 0):
        try:
            return os.fork()
        except OSError as error:
            refusal = str(error.strerror)
        time.sleep(pause)
    raise CannotFork(refusal)


def _serve(work: Callable[[int], Any], questions: int, answers: int, lifetime: float) -> None:
    gc.disable()  # the agent's objects would close descriptors whose numbers have been used again
    _close_all_but(questions, answers)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    with open(questions, "rb") as asked, open(answers, "wb") as replies:
        for line in asked:
            signal.alarm(int(lifetime) + 2)  # for when the agent is killed first
            try:
                reply = ["", encode(work(int(line)))]
            except Exception as error:
                reply = [f"{type(error).__name__}: {error}", None]
            signal.alarm(0)
            replies.write(json.dumps(reply).encode() + b"\n")
            replies.flush()


def _close_all_but(*kept: int) -> None:
    """Whoever reads the job's output waits until every process has closed it."""
    try:
        opened: Sequence[int] = [int(name) for name in os.listdir("/proc/self/fd")]
    except OSError:
        opened = range(4096)
    for descriptor in opened:
        if descriptor not in kept:
            with contextlib.suppress(OSError):
                os.close(descriptor)
    with contextlib.suppress(OSError):
        for _ in range(3):  # so that no later file becomes a standard stream
            os.open(os.devnull, os.O_RDWR)
