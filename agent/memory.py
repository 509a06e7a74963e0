"""Keeps the agent within a limit on address space, such as Torque's pvmem or `ulimit -v`."""

import contextlib
import resource
import threading

SMALL_STACK = 1 << 20
_M_ARENA_MAX = -8


def limit_thread_memory() -> None:
    """Each thread reserves a whole stack, and under glibc 64 MiB more, of which a probe uses little."""
    if resource.getrlimit(resource.RLIMIT_AS)[0] == resource.RLIM_INFINITY:
        return
    threading.stack_size(SMALL_STACK)
    with contextlib.suppress(ImportError, OSError, AttributeError):
        import ctypes

        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
