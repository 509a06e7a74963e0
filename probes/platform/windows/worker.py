"""Runs the worker as a child that stands in for this process, as Windows has no exec."""

import contextlib
import ctypes
import errno
import os
import re
import shutil
import signal
import subprocess
import sys
from typing import List, NoReturn, Union

from probes.platform.windows import calls

assert sys.platform == "win32"

_EXTENDED_LIMITS = 9
_KILL_ON_CLOSE, _CHILDREN_STAY_OUT = 0x2000, 0x1000
_SET_QUOTA_AND_TERMINATE = 0x101


def exec_worker(command: List[str]) -> NoReturn:
    """Raises OSError if the command cannot be run."""
    program = _find(command[0])
    line: Union[str, List[str]] = [program, *command[1:]]
    if program.lower().endswith((".bat", ".cmd")):
        line = _batch_line([program, *command[1:]])
    # The console sends these to the worker too, and what comes of them is the worker's choice.
    for number in (signal.SIGINT, signal.SIGBREAK):
        signal.signal(number, signal.SIG_IGN)
    worker = subprocess.Popen(line, close_fds=False)
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # the worker matters more
            _end_with_us(worker.pid, stack)
        os._exit(ctypes.c_int32(worker.wait()).value)


def _find(name: str) -> str:
    """As cmd does; CreateProcess would try no ending but .exe."""
    endings = os.environ.get("PATHEXT", ".COM;.EXE;.BAT;.CMD").split(";")
    names = [name] * bool(os.path.splitext(name)[1]) + [name + ending for ending in endings]
    return os.path.normpath(next(filter(None, map(shutil.which, names)), name))


def _batch_line(words: List[str]) -> str:
    """cmd reads a batch file's arguments, and would take the < and & of an address for its own."""
    if re.search(r'["\r\n]|%.*%', " ".join(words)):
        raise OSError(errno.EINVAL, "cmd would change an argument that holds a quote, a line end or %NAME%")
    return " ".join(word if re.fullmatch(r"[\w.:/\\@+-]+", word) else f'"{word}"' for word in words)


def _end_with_us(pid: int, stack: contextlib.ExitStack) -> None:
    """Whoever kills this process means the worker."""
    job = stack.enter_context(calls.handle("CreateJobObjectW", None, None))
    limits = (ctypes.c_uint32 * (36 if ctypes.sizeof(ctypes.c_void_p) == 8 else 28))()
    limits[4] = _KILL_ON_CLOSE | _CHILDREN_STAY_OUT
    calls.kernel.SetInformationJobObject(job, _EXTENDED_LIMITS, limits, ctypes.sizeof(limits))
    with calls.handle("OpenProcess", _SET_QUOTA_AND_TERMINATE, False, pid) as process:
        calls.kernel.AssignProcessToJobObject(job, process)
