"""Whether the folders that a job uses exist, have room, can be written, and are the login node's own."""

import contextlib
import os
import stat
from typing import Dict, List, NamedTuple, Optional, Sequence

from probes.context import Context
from probes.host import account, mount_table
from probes.host.files import condor_scratch, error_name, scratch_folder, unused_name
from probes.host.isolated_call import CannotFork, each_isolated, timeout_of

# Roles. The last three are folders of the login node.
SCRATCH, TMPDIR, TMP, OWN_HOME = "scratch", "TMPDIR", "/tmp", "own home"
HOME, WORK, OUTPUT = "home", "work", "output"
JOB_OUTPUT, JOB_WORK = "job output", "job work"  # those of the user's own job
TEMP = "TEMP"  # Windows' TMPDIR
SPARE = "spare"  # only a place for TMPDIR, should that fail
SCRATCH_ROLES = (SCRATCH, TMPDIR, TMP)

HUNG, UNTRIED = "hung", "untried"
LARGEST = 2**62  # of the numbers that travel
TRIAL_SIZE = 8192  # too large to be kept in an inode
_WRITTEN_TO = (*SCRATCH_ROLES, SPARE, OUTPUT)  # of the others we only ask whether we may


class Wanted(NamedTuple):
    role: str
    path: str
    marker: str = ""  # a file of this run, relative to the folder and on the same filesystem
    inode: int = 0  # tells the folder from another at the same path, where there is no marker
    writable: bool = True  # on the login node


class Settings(NamedTuple):
    scheduler: str = ""  # empty for a pilot
    login: Sequence[Wanted] = ()
    login_has_home: bool = True
    login_is_root: bool = False


class Folder(NamedTuple):
    role: str
    path: str
    error: str = ""  # of reaching it: an errno's name, HUNG or UNTRIED
    mount: str = ""
    other: bool = False  # it is not the login node's folder of this name
    marked: bool = False  # the marker file decided `other`
    write_error: str = ""
    noexec: bool = False
    free_bytes: Optional[int] = None  # None where the filesystem keeps no count
    free_inodes: Optional[int] = None
    mode: int = 0
    largest_file: int = 0  # where the filesystem is known to have a low limit


class Observation(NamedTuple):
    folders: Sequence[Folder]
    root: bool = False
    tmpdir_bytes: int = 0
    patience: float = 0.0  # the timeout that was used
    service_account: bool = False
    spare: Optional[Folder] = None
    sandbox: bool = False  # scratch is the folder that HTCondor runs the job in, whatever TMPDIR says


def observe(context: Context) -> Observation:
    user = account.current()
    wanted = [*_own_folders(user), *context.plan.settings_of(Settings).login]
    if "scratch_only" in context.arguments:
        wanted = [each for each in wanted if each.role in SCRATCH_ROLES]
    mounts = mount_table.read()
    if not mount_table.holder_of("/var/tmp", mounts).served:
        wanted.append(Wanted(SPARE, "/var/tmp"))
    timeout = timeout_of(context)
    try:
        paths = [each.path for each in wanted]
        answers = each_isolated(lambda each: examine(each, mounts), wanted, Folder, timeout, paths)
    except CannotFork:
        # Here a hang would cost the whole result, so only what is on a local disk is touched.
        answers = {
            position: examine(each, mounts)
            for position, each in enumerate(wanted)
            if mount_table.holder_of(each.path, mounts).local
        }
    folders = [
        answers.get(position)
        or Folder(
            each.role,
            each.path,
            HUNG if position in answers else UNTRIED,
            mount_table.holder_of(each.path, mounts).point,
        )
        for position, each in enumerate(wanted)
    ]
    tmpdir = os.fsencode(os.environ.get("TMPDIR", "").rstrip("/"))
    spare = folders.pop() if folders[-1].role == SPARE else None
    sandbox = bool(condor_scratch())
    return Observation(folders, os.geteuid() == 0, len(tmpdir), timeout, user.service, spare, sandbox)


def _own_folders(user: account.Account) -> List[Wanted]:
    roles: Dict[str, str] = {}
    for role, path in ((SCRATCH, scratch_folder()), (TMPDIR, os.environ.get("TMPDIR")), (TMP, "/tmp")):
        if path:
            roles.setdefault(os.path.normpath(path), role)
    wanted = [Wanted(role, path) for path, role in roles.items()]
    if user.home and not user.borrowed:
        wanted.append(Wanted(OWN_HOME, user.home))
    return wanted


def examine(wanted: Wanted, mounts: List[mount_table.Mount]) -> Folder:
    real = os.path.realpath(wanted.path)
    mount = mount_table.holder_of(real, mounts)
    folder = Folder(wanted.role, wanted.path, mount=mount.point)
    try:
        status = os.stat(os.path.join(wanted.path, "."))
        room = os.statvfs(wanted.path)
    except OSError as error:
        return folder._replace(error=error_name(error))
    marker = os.path.join(real, wanted.marker)
    marked = bool(wanted.marker) and mount_table.holder_of(marker, mounts) == mount
    if marked:
        other = not os.path.exists(marker)
    else:  # some network filesystems make their inode numbers up
        other = bool(wanted.inode) and mount.local and wanted.inode != status.st_ino % LARGEST
    folder = folder._replace(
        other=other,
        marked=marked,
        free_bytes=min(room.f_bavail * room.f_frsize, LARGEST) if room.f_blocks else None,
        free_inodes=min(room.f_favail, LARGEST) if room.f_files > 0 and room.f_favail >= 0 else None,
        mode=stat.S_IMODE(status.st_mode),
    )
    if other:
        return folder
    if wanted.role in _WRITTEN_TO:
        folder = _after_writing(folder)
    elif room.f_flag & os.ST_RDONLY:
        folder = folder._replace(write_error="EROFS")
    elif not os.access(wanted.path, os.W_OK):
        folder = folder._replace(write_error="EACCES")
    if folder.free_inodes == 0 and mount.served and folder.write_error != "ENOSPC":
        return folder._replace(free_inodes=None)  # some servers make inodes on demand, and count none as free
    return folder


def _after_writing(folder: Folder) -> Folder:
    path = unused_name(folder.path)
    try:
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o700), "wb") as file:
            try:
                with contextlib.suppress(OSError):
                    os.fchmod(file.fileno(), 0o700)  # whatever the umask
                folder = folder._replace(noexec=not os.access(path, os.X_OK))
            finally:
                os.unlink(path)  # before the slow part, so that a kill leaves nothing
            file.write(os.urandom(TRIAL_SIZE))
    except OSError as error:
        return folder._replace(write_error=error_name(error))
    return folder
