"""Timeouts for calls that may block, such as one to a mount that hangs."""

import signal
import threading
import time
from typing import Callable, List, TypeVar

T = TypeVar("T")

AT_ONCE = 0.001  # a timer of 0 never fires


class _Expired(BaseException):
    """Not an Exception, so that the interrupted code does not take it for an error of its own."""


def within(seconds: float, work: Callable[[], T], otherwise: T) -> T:
    """What `work` returns or raises; `otherwise` if it takes too long, in which case it is left running."""
    returned: List[T] = []
    raised: List[Exception] = []

    def attempt() -> None:
        try:
            returned.append(work())
        except Exception as error:
            raised.append(error)

    thread = threading.Thread(target=attempt, daemon=True)
    try:
        thread.start()
    except RuntimeError:  # at the process limit
        return before_alarm(seconds, work, otherwise)
    thread.join(seconds)
    if raised:
        raise raised[0]
    return returned[0] if returned else otherwise


def before_alarm(seconds: float, work: Callable[[], T], otherwise: T) -> T:
    """Like `within`, with no thread. It can end only those waits that a signal interrupts."""
    if threading.current_thread() is not threading.main_thread() or not hasattr(signal, "SIGALRM"):
        return work()

    def expire(number: int, frame: object) -> None:
        raise _Expired

    began = time.monotonic()
    outer = signal.setitimer(signal.ITIMER_REAL, 0)[0]
    handler = signal.signal(signal.SIGALRM, expire)
    try:
        try:
            signal.setitimer(signal.ITIMER_REAL, max(AT_ONCE, min(seconds, outer or seconds)))
            return work()
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except _Expired:
        return otherwise
    finally:
        signal.signal(signal.SIGALRM, handler)
        if outer:
            signal.setitimer(signal.ITIMER_REAL, max(AT_ONCE, outer - (time.monotonic() - began)))


def expire_now() -> None:
    """End the `before_alarm` that is in progress, if there is one. Safe in a signal handler."""
    alarm = getattr(signal, "SIGALRM", None)
    if alarm and callable(signal.getsignal(alarm)) and signal.getitimer(signal.ITIMER_REAL)[0]:
        signal.setitimer(signal.ITIMER_REAL, AT_ONCE)
