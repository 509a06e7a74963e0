"""The system probe on Windows."""

import ctypes
import os
import sys

from probes.context import Context
from probes.host.account import Account
from probes.host.system import Observation, Platform

assert sys.platform == "win32"

_AS_ON_LINUX = {"amd64": "x86_64", "arm64": "aarch64"}


def observe(context: Context) -> Observation:
    version = sys.getwindowsversion()
    # The first is set for a 32-bit Python.
    cpu = os.environ.get("PROCESSOR_ARCHITEW6432", os.environ.get("PROCESSOR_ARCHITECTURE", "amd64")).lower()
    platform = Platform(
        f"Windows {version.major}.{version.minor}", str(version.build), _AS_ON_LINUX.get(cpu, cpu)
    )
    name = ctypes.create_unicode_buffer(257)
    ctypes.WinDLL("advapi32").GetUserNameW(name, ctypes.byref(ctypes.c_uint32(len(name))))
    python = ".".join(map(str, sys.version_info[:3]))
    return Observation(platform, python, Account(0, name.value, borrowed=True), {})
