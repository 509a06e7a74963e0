"""Small things that several probes ask of files."""

import errno
import os
import sys


def text_of(path: str, limit: int = 1 << 20) -> str:
    """Empty if the file cannot be read."""
    try:
        with open(path, "rb") as file:
            return file.read(limit).decode(sys.getfilesystemencoding(), "surrogateescape")
    except OSError:
        return ""


def error_name(error: OSError) -> str:
    """Such as "ENOSPC", which means the same on the machine that diagnoses."""
    return errno.errorcode.get(error.errno or 0, "EIO")


def why_not_runnable(path: str) -> str:
    """Empty for a program that its owner can run, and for one in a folder that is closed to us."""
    try:
        mode = os.stat(path).st_mode
        if os.path.isdir(path) or not mode & 0o111:
            return f"{path} is not executable (mode {mode & 0o7777:o})"
        if os.statvfs(path).f_flag & getattr(os, "ST_NOEXEC", 0):
            return f"{path} is on a filesystem that is mounted noexec"
    except PermissionError:
        return ""
    except OSError as error:
        return f"{path}: {error.strerror}"
    return ""


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def condor_scratch() -> str:
    """Empty outside an HTCondor job."""
    return os.environ.get("_CONDOR_SCRATCH_DIR", "")


def in_batch_job() -> bool:
    """Of a scheduler other than HTCondor. A pilot has no coordinator to tell it."""
    return any(map(os.environ.get, ("SLURM_JOB_ID", "PBS_JOBID", "SGE_JOB_SPOOL_DIR", "LSB_JOBID")))


def scratch_folder() -> str:
    return condor_scratch() or os.environ.get("TMPDIR") or "/tmp"


def unused_name(folder: str) -> str:
    return os.path.join(folder, f".dialback-{os.urandom(6).hex()}")
