"""The folders probe on Windows: scratch and TEMP. The login node's paths mean nothing here."""

import os
import shutil
import sys
from typing import List

from probes.context import Context
from probes.host.files import condor_scratch, error_name, unused_name
from probes.host.folders import HUNG, SCRATCH, TEMP, TRIAL_SIZE, Folder, Observation
from probes.host.isolated_call import timeout_of
from probes.platform.windows import calls
from probes.platform.windows.threads import each_in_thread

assert sys.platform == "win32"

_LARGEST_FILES = {"FAT": 2**32 - 1, "FAT32": 2**32 - 1}


def observe(context: Context) -> Observation:
    wanted = [Folder(SCRATCH, condor_scratch())] if condor_scratch() else []
    # Windows' own calls read TMP first, and many programs only TEMP.
    for path in _variables("TMP", "TEMP") or _variables("USERPROFILE", "SystemRoot")[:1]:
        if not any(_plain(path) == _plain(each.path) for each in wanted):
            wanted.append(Folder(TEMP, path))
    timeout = timeout_of(context)
    answers = each_in_thread(_examine, wanted, timeout)
    folders = [answers[position] or each._replace(error=HUNG) for position, each in enumerate(wanted)]
    return Observation(folders, patience=timeout, sandbox=bool(condor_scratch()))


def _variables(*names: str) -> List[str]:
    return list(filter(None, map(os.environ.get, names)))


def _plain(path: str) -> str:
    return os.path.normcase(os.path.normpath(path))


def _examine(folder: Folder) -> Folder:
    try:
        os.stat(folder.path)
        free = shutil.disk_usage(folder.path).free
    except OSError as error:
        return folder._replace(error=error_name(error))
    largest = _LARGEST_FILES.get(calls.filesystem_of(folder.path), 0)
    folder = folder._replace(mount=os.path.splitdrive(folder.path)[0], free_bytes=free, largest_file=largest)
    # Windows removes such a file when it is closed, also if the agent is killed.
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_TEMPORARY | os.O_BINARY
    try:
        with open(os.open(unused_name(folder.path), flags), "wb") as file:
            file.write(os.urandom(TRIAL_SIZE))
    except OSError as error:
        return folder._replace(write_error="ENOSPC" if free < TRIAL_SIZE else error_name(error))
    return folder
