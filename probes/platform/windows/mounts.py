"""The mounts probe on Windows: mapped drives. They belong to one logon, so a service's jobs lack them."""

import ctypes
import os
import re
import shutil
import string
import sys
import winreg
from typing import Dict, List

from probes.context import Context
from probes.host.isolated_call import timeout_of
from probes.host.mounts import HUNG, Drive, Observation, Silent
from probes.platform.windows import calls
from probes.platform.windows.threads import each_in_thread

assert sys.platform == "win32"

MOST_USERS = 16


def observe(context: Context) -> Observation:
    users = _variables_by_drive()
    drives = []
    for letter in (each + ":" for each in string.ascii_uppercase):
        present = calls.has_drive(letter)
        if calls.is_mapped(letter) if present else letter in users:
            drives.append(Drive(letter, present, _share_of(letter), users.get(letter, [])[:MOST_USERS]))
    mapped, timeout = [drive.letter for drive in drives if drive.present], timeout_of(context)
    answers = each_in_thread(_answers, mapped, timeout)
    silent = [Silent(mapped[at], "mapped drive", HUNG) for at, answer in answers.items() if answer is None]
    return Observation(listed=False, silent=silent, patience=timeout, drives=drives)


def _variables_by_drive() -> Dict[str, List[str]]:
    """Only their names leave the node."""
    users: Dict[str, List[str]] = {}
    for name, value in sorted(os.environ.items()):
        if not name.startswith("="):  # cmd's record of each drive's current folder
            for letter in set(re.findall(r'(?:^|;)"?([A-Z]:)(?:\\|/(?!/)|$)', value.upper())):
                users.setdefault(letter, []).append(name)
    return users


def _share_of(letter: str) -> str:
    """What it stands for in this logon, or else in the account's profile."""
    share = ctypes.create_unicode_buffer(1024)
    ctypes.WinDLL("mpr").WNetGetConnectionW(letter, share, ctypes.byref(ctypes.c_uint32(len(share))))
    remembered = calls.registry_value(f"Network\\{letter[0]}", "RemotePath", winreg.HKEY_CURRENT_USER)
    return str(share.value or remembered or "")


def _answers(letter: str) -> bool:
    try:
        return bool(shutil.disk_usage(letter + "\\"))
    except OSError:
        return False
