"""Replaces this process with the worker, which must inherit what it would have without the agent."""

import errno
import os
import re
import signal
import sys
from typing import List, Mapping, NoReturn, Sequence

from probes.pilot.inheritance import environment
from probes.pilot.service import Typed


def fill_in_address(command: Sequence[str], address: Typed, more: Mapping[str, str] = {}) -> List[str]:
    values = {"{address}": address.text, "{host}": address.host, "{port}": str(address.port), **more}
    return [
        re.sub(r"\{\w+\}", lambda found: values.get(found.group(), found.group()), word) for word in command
    ]


def exec_worker(command: List[str]) -> NoReturn:
    """Raises OSError if the command cannot be run."""
    if sys.platform == "win32":
        from probes.platform.windows import worker

        worker.exec_worker(command)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and exec would pass that on
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvpe(command[0], command, environment())
    except OSError as error:
        if error.errno != errno.ENOEXEC:
            raise
    # A script with no #! line, which a shell would have run.
    os.execve("/bin/sh", ["sh", "-c", 'exec "$0" "$@"', *command], environment())
