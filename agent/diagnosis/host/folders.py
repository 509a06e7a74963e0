"""Findings about folders and mounts."""

import errno
import os
from typing import Dict, Iterator, List, Optional, Sequence, Tuple

from agent.diagnosis.host import tmpdir
from agent.diagnosis.host.sizes import in_bytes
from agent.diagnosis.observed import Observed
from agent.diagnosis.pilot.inheritance import ran_as_root
from agent.findings.causes import node as causes
from agent.findings.causes.own import PROBE_FAILED
from agent.findings.finding import CONFIRMED, ERROR, INFO, LIKELY, WARNING, Evidence, Finding, evidence
from probes.host import folders, mounts
from probes.host.files import within
from probes.host.folders import HOME, HUNG, OUTPUT, OWN_HOME, SCRATCH, TMP, TMPDIR, UNTRIED, WORK, Folder
from probes.text import count, duration

LONGEST_SOCKET_PATH = 107
USUAL_SOCKET = "/pymp-12345678/listener-12345678"  # what Python's multiprocessing adds to TMPDIR
LITTLE_SPACE = 16 << 20
FEW_INODES = 100

_NAMES = {
    SCRATCH: "scratch",
    TMPDIR: "TMPDIR",
    TMP: "/tmp",
    folders.TEMP: "TEMP",
    OWN_HOME: "the home folder",
    HOME: "the home folder",
    WORK: "the working folder",
    OUTPUT: "the run folder",
    folders.JOB_OUTPUT: "your job's output folder",
    folders.JOB_WORK: "your job's working folder",
}
_ESSENTIAL = (SCRATCH, TMPDIR, OUTPUT, folders.JOB_OUTPUT)  # a job can do without the others
_ABSENT = ("ENOENT", "ENOTDIR")
_DENIED = ("EACCES", "EPERM")
_PROBLEMS = {"EROFS": "is read-only", **dict.fromkeys(_ABSENT, "does not exist")}
_UNRESPONSIVE = (HUNG, *mounts.DEAD)
_WRITE_ELSEWHERE = (
    "Keep your workers' logs and output in a folder that the nodes can write to, and give --dir one too."
)


def dead_mounts(observed: Observed) -> Iterator[Finding]:
    """One finding a mount, whichever of the two probes saw it."""
    table, seen = observed.get(mounts.Observation), observed.get(folders.Observation)
    lines: Dict[str, List[str]] = {}
    if table:
        for mount in table.silent:
            lines[mount.point] = [f"{mount.type}: {_why_no_answer(mount.error, table.patience)}"]
    needed = set()
    if seen:
        for folder in seen.folders:
            if folder.error in _UNRESPONSIVE:
                # Its mount may be healthy: a link in the path can lead to another.
                point = folder.mount if folder.mount in lines else subject_of(folder)
                lines.setdefault(point, [_why_no_answer(folder.error, seen.patience)])
                lines[point].append(f"it holds {_name(folder)}, {folder.path}")
                needed.add(point)
    for point, texts in lines.items():
        severity = ERROR if point in needed else WARNING
        summary = f"{point} does not answer"
        yield Finding(causes.FS_HUNG, severity, summary, point, LIKELY, evidence(*dict.fromkeys(texts)))
    if table and table.untried:
        why = f"no process could be started to check {count(table.untried, 'mount')}"
        summary = "some mounts are untested"
        yield Finding(PROBE_FAILED, WARNING, summary, "mounts", evidence=evidence(why), untested=True)


def rule(observed: Observed) -> Iterator[Finding]:
    seen = observed.get(folders.Observation)
    if seen is None:
        return
    settings = observed.plan.settings_of(folders.Settings)
    lost: List[str] = []  # folders whose fault explains that of any inside them
    for folder in seen.folders:
        explained = lost and any(within(folder.path, path) for path in lost)
        if explained or folder.error in _UNRESPONSIVE or folder.error == UNTRIED:
            continue
        if folder.role == OWN_HOME:
            if folder.error in _ABSENT:
                lost.append(folder.path)
                yield _no_home(folder, seen, settings)
        elif folder.role in (folders.JOB_OUTPUT, folders.JOB_WORK) and folder.error in _ABSENT:
            lost.append(folder.path)
            yield _not_shared(folder, observed)._replace(severity=ERROR)
        elif folder.role in (HOME, WORK, OUTPUT) and (folder.other or folder.error in _ABSENT):
            lost.append(folder.path)
            yield _not_shared(folder, observed)
        elif not _covered_by_run_folder(folder, seen.folders):
            finding = _unusable(folder, seen, settings)
            if finding:
                is_movable = folder.role == TMPDIR or (folder.role == SCRATCH and not seen.sandbox)
                yield tmpdir.moved(finding, usable_scratch(seen)) if is_movable else finding
        if folder.noexec and folder.role != OUTPUT:
            yield _noexec(folder)
    yield from (tmpdir.moved(finding, usable_scratch(seen)) for finding in _long_tmpdir(seen))
    yield from _untested(seen)
    if seen.root and not settings.login_is_root and not ran_as_root(observed):
        summary = "a user's permissions, quota and home folder are untested, as the agent ran as root"
        yield Finding(causes.NODE_AS_ROOT, INFO, summary)


def usable_scratch(seen: folders.Observation) -> List[str]:
    """The usual places for TMPDIR in which a file was written, and users have room for more."""
    return [
        folder.path
        for folder in (*seen.folders, *filter(None, [seen.spare]))
        if folder.role in (*folders.SCRATCH_ROLES, folders.SPARE)
        and folder.path in tmpdir.PLACES
        and not (folder.error or folder.write_error or _is_nearly_full(folder))
        and (folder.mode & 0o003 == 0o003 or not seen.root)
    ]


def _no_home(folder: Folder, seen: folders.Observation, settings: folders.Settings) -> Finding:
    # An account whose folders the login node sent is a user's, whatever its uid and shell.
    needs_none = seen.service_account and not settings.login
    # Never an error, as some sites keep homes off their nodes.
    severity = WARNING if settings.login_has_home and not needs_none else INFO
    summary = f"the home folder, {folder.path}, does not exist"
    fix = "Point HOME at a folder that the node has, or ask the site to check the node's home mount."
    return Finding(causes.NODE_USER_UNKNOWN, severity, summary, folder.path, fix=fix)


def _not_shared(folder: Folder, observed: Observed) -> Finding:
    expected = observed.scheduler.expects_shared_folders and folder.role != OUTPUT
    if folder.other:
        what = "is not the one on the login node"
        proof = (
            "a file just created on the login node is missing here"
            if folder.marked
            else "it is another folder, on a local disk"
        )
    else:
        what, proof = "does not exist", ""
    return Finding(
        causes.FS_NOT_SHARED,
        WARNING if expected else INFO,
        f"{_name(folder)}, {subject_of(folder)}, {what}",
        subject_of(folder),
        LIKELY if folder.other and not folder.marked else CONFIRMED,
        evidence(proof),
    )


def _covered_by_run_folder(folder: Folder, every: Sequence[Folder]) -> bool:
    """The run folder was really written to, which says more than asking about its neighbours."""
    return folder.role in (HOME, WORK) and any(
        other.role == OUTPUT and other.mount == folder.mount and (other.write_error or _is_nearly_full(other))
        for other in every
    )


def _unusable(folder: Folder, seen: folders.Observation, settings: folders.Settings) -> Optional[Finding]:
    if not all(each.writable for each in settings.login if each.role == folder.role):
        return None
    name, subject = _title(folder), subject_of(folder)
    severity = ERROR if folder.role in _ESSENTIAL else WARNING
    error = folder.error or folder.write_error
    if error in ("ENOSPC", "EDQUOT") or (not error and 0 in (folder.free_bytes, folder.free_inodes)):
        lack = "over quota" if error == "EDQUOT" else "out of inodes" if folder.free_inodes == 0 else "full"
        return Finding(causes.FS_FULL, severity, f"{name} is {lack}", subject, evidence=_free_space(folder))
    if error in _DENIED and seen.root and not settings.login_is_root:  # NFS refuses root what users may do
        return None
    if error:
        what = _PROBLEMS.get(error, "cannot be written")
        proof = evidence(f"{folder.path}: {_strerror(error)}")
        finding = Finding(causes.FS_NOT_WRITABLE, severity, f"{name} {what}", subject, evidence=proof)
        if folder.role in (HOME, WORK, OUTPUT):  # this result came without it, and so may a worker's
            return finding._replace(severity=WARNING, fix=_WRITE_ELSEWHERE)
        return finding
    if seen.root and not settings.login_is_root and folder.path == "/tmp" and folder.mode & 0o003 != 0o003:
        proof = evidence(f"its mode is {folder.mode:o}, not 1777")
        return Finding(causes.FS_NOT_WRITABLE, severity, "users cannot use /tmp", subject, evidence=proof)
    if _is_nearly_full(folder):
        return Finding(
            causes.FS_FULL, WARNING, f"{name} is nearly full", subject, evidence=_free_space(folder)
        )
    return None


def _is_nearly_full(folder: Folder) -> bool:
    figures = ((folder.free_bytes, LITTLE_SPACE), (folder.free_inodes, FEW_INODES))
    return any(free is not None and free < least for free, least in figures)


def _noexec(folder: Folder) -> Finding:
    return Finding(
        causes.FS_NOEXEC,
        INFO if folder.role == TMP else WARNING,  # TMPDIR leads programs away from /tmp
        f"nothing can be executed from {_title(folder)}",
        subject_of(folder),
        evidence=evidence(f"the kernel denies execution of a new file of mode 700 in {folder.path}"),
    )


def _long_tmpdir(seen: folders.Observation) -> Iterator[Finding]:
    left = LONGEST_SOCKET_PATH - seen.tmpdir_bytes
    if left < len(USUAL_SOCKET):
        yield Finding(
            causes.FS_TMPDIR_TOO_LONG,
            WARNING if left >= len("/s") else ERROR,
            "TMPDIR is too long for the Unix sockets that programs make in it",
            "TMPDIR",
            evidence=evidence(
                f"TMPDIR has {seen.tmpdir_bytes} bytes, and a socket's path at most {LONGEST_SOCKET_PATH}",
                f"Python's multiprocessing, for example, adds {len(USUAL_SOCKET)} bytes",
            ),
        )


def _untested(seen: folders.Observation) -> Iterator[Finding]:
    untried = [
        f"no process could be started to check {each.path}" for each in seen.folders if each.error == UNTRIED
    ]
    if untried:
        summary = "some folders are untested"
        yield Finding(PROBE_FAILED, WARNING, summary, "folders", evidence=evidence(*untried), untested=True)


def subject_of(folder: Folder) -> str:
    """The path, unless it may differ from job to job."""
    if folder.role in (SCRATCH, TMPDIR, folders.TEMP) and folder.path != "/tmp":
        return folder.role
    return os.path.dirname(folder.path) if folder.role == OUTPUT else folder.path


def _name(folder: Folder) -> str:
    return _NAMES.get(folder.role, "a folder")  # a later agent may know more roles


def _title(folder: Folder) -> str:
    subject = subject_of(folder)
    return subject if subject in (SCRATCH, TMPDIR, TMP, folders.TEMP) else f"{_name(folder)}, {subject},"


def _free_space(folder: Folder) -> Tuple[Evidence, ...]:
    space = "" if folder.free_bytes is None else in_bytes(folder.free_bytes)
    few = folder.free_inodes is not None and folder.free_inodes < FEW_INODES
    free = " and ".join(filter(None, (space, count(folder.free_inodes or 0, "inode") if few else "")))
    facts = (_strerror(folder.write_error) if folder.write_error else "", f"{free} free" if free else "")
    return evidence(f"{folder.path}: {'; '.join(filter(None, facts))}")


def _why_no_answer(error: str, timeout: float) -> str:
    return f"no answer in {duration(timeout)}" if error == HUNG else _strerror(error)


def _strerror(error: str) -> str:
    number = getattr(errno, error, None)
    return os.strerror(number) if isinstance(number, int) else error
