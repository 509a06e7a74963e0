"""The procd probe on Windows: the calls that condor_procd.exe makes as it starts, and then a test copy."""

import contextlib
import ctypes
import os
import subprocess
import sys
import winreg
from ctypes import wintypes
from typing import Iterator

from probes.context import Context
from probes.host import condor, counters
from probes.host.isolated_call import timeout_of
from probes.host.procd import STARTED, Checks, Observation
from probes.platform.windows import calls
from probes.platform.windows.threads import each_in_thread
from probes.text import clip

assert sys.platform == "win32"

DENIED = "this account may not read performance counters; run `probe-agent check` as an administrator"
OFF_SWITCHES = (
    r"SYSTEM\CurrentControlSet\Services\PerfProc\Performance",
    r"SOFTWARE\Microsoft\Windows NT\CurrentVersion\Perflib",
)
_SERVICE = r"SYSTEM\CurrentControlSet\Services\condor"
_PIPES = "\\\\.\\pipe\\"
_MORE_DATA, _PIPE_IN_USE = 234, 121
_QUERY_INFORMATION, _STILL_ACTIVE = 0x400, 259
_DUPLEX_AND_OVERLAPPED = 0x40000003
_APPEND, _SHARE_ALL, _OPEN_EXISTING = 4, 7, 3


def observe(context: Context) -> Observation:
    config = condor.config_of(context)
    installed = calls.registry_value(_SERVICE, "ImagePath") is not None
    unread = config.unread or (
        "condor_config_val.exe was not found" if installed and not config.values else ""
    )
    # The schedd needs a ProcD too, so the service is enough.
    seen = Observation(None, (), config.runs_jobs or installed, condor.in_job(), unread)
    timeout = timeout_of(context)
    checks = each_in_thread(lambda each: _check(each, timeout * 0.8), [config], timeout)[0]
    if checks and DENIED in checks.processes:  # which says nothing of the service's own account
        return seen._replace(checks=checks._replace(processes=()), unread=DENIED)
    return seen._replace(checks=checks)


def _check(config: condor.Config, timeout: float) -> Checks:
    checks = Checks(list(_unreadable_processes()))
    if checks.processes:  # the value proves nothing by itself, and counters also break without it
        off = [key for key in OFF_SWITCHES if calls.registry_value(key, "Disable Performance Counters")]
        checks = checks._replace(counters_off=off)
    if not config.is_on("USE_PROCD"):
        return checks._replace(scratch_pipe=_why_no_pipe(_PIPES))
    binary = config.get("PROCD")
    checks = checks._replace(
        binary=_why_no_program(binary),
        address=_why_no_pipe(config.get("PROCD_ADDRESS") or _PIPES + "procd_pipe"),
        log=_why_no_log(config.get("PROCD_LOG")),
    )
    if checks.binary or DENIED in checks.processes or not os.path.isfile(binary):
        return checks
    return checks._replace(trial=_start_privately(binary, timeout))


def _unreadable_processes() -> Iterator[str]:
    own, parent = os.getpid(), os.getppid()
    if not _is_alive(own):
        yield "OpenProcess fails on the process itself"
    # Ours may have ended; the ProcD's own parent, a daemon, has not.
    wanted = [("its own", own)] + [("its parent's", parent)] * _is_alive(parent)
    asked = f"the query for {counters.PROCESS} in HKEY_PERFORMANCE_DATA"
    try:
        listed = counters.process_ids(_performance_data())
    except OSError as error:
        yield DENIED if error.winerror == calls.ACCESS_DENIED else f"{asked}: {calls.described(error)}"
    except ValueError as error:
        yield f"{asked}: {error}"
    else:
        for whose, pid in wanted:
            if pid not in listed and _is_alive(pid):
                yield f"{asked}: a process does not find {whose} id in the reply"


def _is_alive(pid: int) -> bool:
    status = wintypes.DWORD()
    try:
        with calls.handle("OpenProcess", _QUERY_INFORMATION, False, pid) as process:
            calls.kernel.GetExitCodeProcess(process, ctypes.byref(status))
    except OSError as error:
        return error.winerror == calls.ACCESS_DENIED
    return status.value == _STILL_ACTIVE


def _performance_data() -> bytes:
    registry = ctypes.WinDLL("advapi32")
    key = wintypes.HKEY(ctypes.c_int32(winreg.HKEY_PERFORMANCE_DATA).value)
    try:
        for power in range(17, 28):  # this key does not say how much room it needs
            buffer, size = ctypes.create_string_buffer(1 << power), wintypes.DWORD(1 << power)
            error = registry.RegQueryValueExW(
                key, str(counters.PROCESS), None, None, buffer, ctypes.byref(size)
            )
            if error != _MORE_DATA:
                break
    finally:
        registry.RegCloseKey(key)
    if error:
        raise ctypes.WinError(error)
    return buffer.raw[: size.value]


def _why_no_program(path: str) -> str:
    try:
        os.stat(path)
    except PermissionError:
        return ""
    except OSError as error:
        return f"{path}: {calls.described(error)}" if path else "PROCD is not set"
    return f"{path} is a folder" if os.path.isdir(path) else _why_unseen(path)


def _why_unseen(path: str) -> str:
    return f"{path} is on a mapped drive, which a service cannot see" if calls.is_mapped(path) else ""


def _why_no_pipe(address: str) -> str:
    """Never at the address itself, which would stop a ProcD that starts just then."""
    tag = os.urandom(4).hex()
    near = address[: -len(tag)] + tag if len(address) > 200 else address + tag
    try:
        with calls.handle("CreateNamedPipeW", near, _DUPLEX_AND_OVERLAPPED, 0, 1, 4096, 4096, 0, None):
            pass
    except OSError as error:
        return f"CreateNamedPipe({clip(address, 80)}): {calls.described(error)}"
    if address != _PIPES and not condor.in_job() and _has_pipe(address):
        running = calls.running_programs()
        if "condor_master.exe" not in running:
            holder = "a leftover condor_procd.exe" if "condor_procd.exe" in running else "another program"
            return f"HTCondor is not running, and {holder} holds {clip(address, 80)}"
    return ""


def _has_pipe(address: str) -> bool:
    """Without connecting to it."""
    return bool(calls.kernel.WaitNamedPipeW(address, 1)) or ctypes.get_last_error() == _PIPE_IN_USE


def _why_no_log(path: str) -> str:
    """Only what stops the service too. The file is neither made nor changed."""
    if not os.path.isabs(path):
        return ""
    if os.path.isdir(path):
        return f"{path} is a folder"
    try:
        with calls.handle("CreateFileW", path, _APPEND, _SHARE_ALL, None, _OPEN_EXISTING, 0, None):
            pass
    except OSError as error:
        if error.winerror not in (calls.FILE_NOT_FOUND, calls.ACCESS_DENIED):
            return f"{path}: {calls.described(error)}"
    if os.path.exists(path) and not os.access(path, os.W_OK):  # which looks at the attribute alone
        return f"{path} is marked read-only"
    return _why_unseen(path)


def _start_privately(binary: str, timeout: float) -> str:
    """A ProcD closes its standard error once it is ready, which is how condor_master knows too."""
    pipe = f"{_PIPES}dialback-{os.urandom(6).hex()}"
    calls.kernel.SetErrorMode(1)  # a missing DLL must not open a dialog
    try:
        # With -S it looks every second whether its parent lives, and ends if not.
        procd = subprocess.Popen([binary, "-A", pipe, "-S", "1"], stderr=subprocess.PIPE)
    except OSError as error:
        return "" if error.winerror == calls.ACCESS_DENIED else f"{binary}: {calls.described(error)}"
    assert procd.stderr
    try:
        said = each_in_thread(lambda stream: stream.read(4096), [procd.stderr], timeout)[0]
        if said is None:
            return "it was not ready in time"
        if not said and _has_pipe(pipe):
            return STARTED
        with contextlib.suppress(subprocess.TimeoutExpired):
            procd.wait(1)
    finally:
        procd.kill()
        procd.wait()
    words = " ".join(said.decode("mbcs", "replace").split())
    return clip(words, 300) or f"it ended with status {procd.returncode:#x}"
