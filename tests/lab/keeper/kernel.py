"""The system calls for namespaces and mounts that Python 3.11 lacks."""

import ctypes
import os

READ_ONLY, REMOUNT, BIND, RECURSIVE, PRIVATE = 0x1, 0x20, 0x1000, 0x4000, 0x40000

_NEW_MOUNT, _NEW_UTS, _NEW_IPC, _NEW_PID, _NEW_NET = 0x20000, 0x4000000, 0x8000000, 0x20000000, 0x40000000
_OPEN_TREE, _MOVE_MOUNT = 428, 429  # The same on every architecture.
_CURRENT_FOLDER, _CLONE_TREE, _FROM_DESCRIPTOR, _DETACH = -100, 1, 4, 2
_libc = ctypes.CDLL(None, use_errno=True)


def _call(function, *arguments):
    encoded = [os.fsencode(each) if isinstance(each, str | os.PathLike) else each for each in arguments]
    result = getattr(_libc, function)(*encoded)
    if result < 0:
        errno = ctypes.get_errno()
        raise OSError(errno, f"{function}{arguments}: {os.strerror(errno)}")
    return result


def unshare_all():
    _call("unshare", _NEW_MOUNT | _NEW_UTS | _NEW_IPC | _NEW_PID | _NEW_NET)


def join(namespace):
    descriptor = os.open(namespace, os.O_RDONLY)
    try:
        _call("setns", descriptor, 0)
    finally:
        os.close(descriptor)


def mount(source, target, kind=None, flags=0, options=None):
    _call("mount", source, target, kind, ctypes.c_ulong(flags), options)


def make_read_only(target):
    mount(None, target, flags=REMOUNT | BIND | READ_ONLY)


def pick_up(path):
    """A copy of the mount at `path`, which can be put down in another root or namespace."""
    return _call("syscall", _OPEN_TREE, _CURRENT_FOLDER, path, _CLONE_TREE | os.O_CLOEXEC)


def put_down(tree, target):
    _call("syscall", _MOVE_MOUNT, tree, "", _CURRENT_FOLDER, target, _FROM_DESCRIPTOR)
    os.close(tree)
    mount(None, target, flags=PRIVATE)  # Or a later mount under it could show on the machine.


def pivot_root(folder):
    os.chdir(folder)
    _call("pivot_root", ".", ".")
    _call("umount2", ".", _DETACH)
    os.chdir("/")
