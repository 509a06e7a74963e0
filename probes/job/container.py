"""What Apptainer and Singularity need of the node. No container is started."""

import os
import re
import shutil
import stat
import subprocess
from typing import NamedTuple, Optional

from probes.context import Context
from probes.host.files import text_of
from probes.host.isolated_call import CannotFork, isolated

TIMEOUT = 8.0
_CLONE_NEWUSER = 0x10000000


class Settings(NamedTuple):
    runtime: str = "apptainer"  # as the job calls it
    mounts_image: bool = False  # a SIF file, and not a folder
    wraps: bool = False  # --wrap starts the agent with it


class Observation(NamedTuple):
    privileged: bool = False  # by a setuid starter, or as root
    namespace_error: str = ""  # why no user namespace can be made
    has_fuse: bool = True
    has_loop: bool = True
    unpacks: bool = False  # a variable has it unpack the image, which needs no mount
    skipped: str = ""


def observe(context: Context) -> Observation:
    settings = context.plan.settings_of(Settings)
    if settings.wraps and "fallback" not in context.arguments:
        return Observation()  # this is the container
    runtime = shutil.which(settings.runtime)
    if not runtime:
        return Observation(skipped="the runtime is not on PATH; give the lines that load it as --prelude")
    privileged = os.geteuid() == 0 or _has_setuid_starter(runtime, context.timeout(TIMEOUT))
    if privileged is None:
        return Observation(skipped="the runtime does not say where it is installed")
    try:
        import ctypes  # noqa: F401 (some Pythons lack it; and a forked child should import nothing)

        # In a child, since the kernel refuses it to a process that has threads.
        error = isolated(_enter_user_namespace, str, context.timeout(TIMEOUT))
    except (ImportError, CannotFork):
        error = None
    if error is None:
        return Observation(skipped="user namespaces could not be tried")
    return Observation(
        privileged,
        error,
        has_fuse=os.access("/dev/fuse", os.R_OK | os.W_OK),
        has_loop=os.path.exists("/dev/loop-control") or os.path.exists("/dev/loop0"),
        unpacks=any(os.environ.get(f"{name}_UNSQUASH") for name in ("APPTAINER", "SINGULARITY")),
    )


def _has_setuid_starter(runtime: str, timeout: float) -> Optional[bool]:
    try:
        built = subprocess.check_output(
            [runtime, "buildcfg"], stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=timeout
        )
    except (OSError, subprocess.SubprocessError):
        return None
    found = re.search(r"(?m)^LIBEXECDIR=(.+)", os.fsdecode(built))
    if not found:
        return None
    if re.search(r"NoNewPrivs:\s*1", text_of("/proc/self/status")):
        return False
    return any(
        _is_setuid(f"{found.group(1)}/{name}/bin/starter-suid") for name in ("apptainer", "singularity")
    )


def _is_setuid(path: str) -> bool:
    try:
        file = os.stat(path)
        return bool(
            file.st_mode & stat.S_ISUID and not file.st_uid and not os.statvfs(path).f_flag & os.ST_NOSUID
        )
    except OSError:
        return False


def _enter_user_namespace() -> str:
    import ctypes

    return (
        os.strerror(ctypes.get_errno()) if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWUSER) else ""
    )
