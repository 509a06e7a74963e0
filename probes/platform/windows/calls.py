"""Calls to Windows that the standard library lacks."""

import contextlib
import ctypes
import os
import sys
import winreg
from ctypes import wintypes
from typing import Any, Iterator, Set

assert sys.platform == "win32"

FILE_NOT_FOUND, PATH_NOT_FOUND, ACCESS_DENIED = 2, 3, 5
_DRIVE_ABSENT, _DRIVE_REMOTE = 1, 4
_SNAPSHOT_OF_PROCESSES = 2

kernel = ctypes.WinDLL("kernel32", use_last_error=True)


class _ProcessEntry(ctypes.Structure):
    _fields_ = (
        ("size_usage_and_id", wintypes.DWORD * 3),
        ("heap", ctypes.c_void_p),
        ("other", wintypes.DWORD * 5),
        ("program", wintypes.WCHAR * 260),
    )


@contextlib.contextmanager
def handle(function: str, *arguments: Any) -> Iterator[wintypes.HANDLE]:
    """What a function of kernel32 opens. Raises OSError, with Windows' number as `winerror`."""
    call = kernel[function]
    call.restype = ctypes.c_ssize_t
    opened = call(*arguments)
    if opened in (0, -1):
        raise ctypes.WinError(ctypes.get_last_error())
    try:
        yield wintypes.HANDLE(opened)
    finally:
        kernel.CloseHandle(wintypes.HANDLE(opened))


def described(error: OSError) -> str:
    """With the number, as Windows' words are in the node's language."""
    return f"{str(error.strerror).rstrip('.')} (error {error.winerror or error.errno})"


def registry_value(key: str, name: str, root: int = winreg.HKEY_LOCAL_MACHINE) -> Any:
    """None if there is none."""
    for view in (winreg.KEY_WOW64_64KEY, winreg.KEY_WOW64_32KEY):
        with contextlib.suppress(OSError), winreg.OpenKey(root, key, 0, winreg.KEY_READ | view) as opened:
            return winreg.QueryValueEx(opened, name)[0]
    return None


def running_programs() -> Set[str]:
    """Of every account, in lower case."""
    names, entry = set(), _ProcessEntry((ctypes.sizeof(_ProcessEntry), 0, 0))
    with handle("CreateToolhelp32Snapshot", _SNAPSHOT_OF_PROCESSES, 0) as snapshot:
        step = kernel.Process32FirstW
        while step(snapshot, ctypes.byref(entry)):
            names.add(entry.program.lower())
            step = kernel.Process32NextW
    return names


def has_drive(drive: str) -> bool:
    return bool(kernel.GetDriveTypeW(drive + "\\") != _DRIVE_ABSENT)


def is_mapped(path: str) -> bool:
    """Whether it starts with a letter that stands for a network share."""
    return path[1:2] == ":" and kernel.GetDriveTypeW(path[:2] + "\\") == _DRIVE_REMOTE


def filesystem_of(path: str) -> str:
    """Such as NTFS; empty if the volume does not say."""
    root, name = (
        ctypes.create_unicode_buffer(len(os.path.abspath(path)) + 2),
        ctypes.create_unicode_buffer(64),
    )
    if kernel.GetVolumePathNameW(path, root, len(root)):
        kernel.GetVolumeInformationW(root, None, 0, None, None, None, name, len(name))
    return str(name.value)
