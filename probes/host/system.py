"""What the node is: OS, kernel, glibc, CPU and Python; and the job's user and limits."""

import os
import re
import sys
from typing import Dict, Mapping, NamedTuple, Optional

from probes.context import Context
from probes.host import account, limits
from probes.host.account import Account
from probes.host.files import text_of
from probes.host.limits import Limit
from probes.text import clip

# The instructions that compilers use unasked. Other flags vary with microcode and kernel, and break nothing.
_INSTRUCTIONS = re.compile(
    r"ssse3|sse4_[12]|popcnt|avx2?|fma|f16c|bmi[12]|avx512(f|bw|cd|dq|vl|_vnni|_bf16)|amx_tile"
    r"|asimd|atomics|sve2?|bf16"
)


class Platform(NamedTuple):
    os: str = ""  # such as "rhel 8.9"; any of these is empty when it cannot be read
    kernel: str = ""
    architecture: str = ""
    glibc: str = ""
    cpu: str = ""
    instructions: str = ""  # sorted, between spaces


class Settings(NamedTuple):
    login: Optional[Platform] = None
    login_knows_user: bool = True
    login_limits: Mapping[str, Limit] = {}


class Observation(NamedTuple):
    platform: Platform
    python: str
    account: Account
    limits: Mapping[str, Limit]


def observe(context: Context) -> Observation:
    python = ".".join(map(str, sys.version_info[:3]))
    return Observation(platform(), python, account.current(), limits.AT_START)


def platform() -> Platform:
    kernel = os.uname()
    release = _fields(text_of("/etc/os-release") or text_of("/usr/lib/os-release"), "=")
    # Only the first processor: the kernel takes a while over each of hundreds.
    cpu = _fields(text_of("/proc/cpuinfo", 4096).partition("\n\n")[0], ":")
    flags = (cpu.get("flags") or cpu.get("Features", "")).split()
    return Platform(
        os=clip(f"{release.get('ID', '')} {release.get('VERSION_ID', '')}".strip(), 60),
        kernel=kernel.release,
        architecture=kernel.machine,
        glibc=_glibc(),
        cpu=clip(" ".join((cpu.get("model name") or cpu.get("CPU part") or cpu.get("cpu", "")).split()), 80),
        instructions=" ".join(sorted(filter(_INSTRUCTIONS.fullmatch, flags))),
    )


def _fields(text: str, separator: str) -> Dict[str, str]:
    pairs = (line.partition(separator) for line in text.splitlines())
    return {name.strip(): value.strip().strip("\"'") for name, _, value in pairs}


def _glibc() -> str:
    try:
        return (os.confstr("CS_GNU_LIBC_VERSION") or "").rpartition(" ")[2]
    except (OSError, ValueError):  # another C library
        return ""
