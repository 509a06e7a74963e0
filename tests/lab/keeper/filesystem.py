"""A host's root: memory, with a copy-on-write view of a system's programs. No write reaches the machine."""

import os
import shutil
import stat
from pathlib import Path

import kernel

SCRATCH = Path("/run")  # Covered by a tmpfs that only the lab sees.
SOCKETS, HOMES, STAGE = SCRATCH / "sockets", SCRATCH / "homes", SCRATCH / "stage"
SYSTEM_FOLDERS = ["usr", "etc", "bin", "sbin", "lib", "lib32", "lib64"]
EMPTY_FOLDERS = ["home", "root", "opt/lab/bin", "run", "var/lib", "var/log", "var/spool"]
STICKY_FOLDERS = ["tmp", "var/tmp", "run/lock", "dev/shm"]
DEVICES = ["null", "zero", "full", "random", "urandom", "tty", "fuse"]
LINKS = {
    "dev/fd": "/proc/self/fd",
    "dev/stdin": "fd/0",
    "dev/stdout": "fd/1",
    "dev/stderr": "fd/2",
    "dev/ptmx": "pts/ptmx",
    "var/run": "../run",
    "var/lock": "../run/lock",
}
LAUNCHER = Path(__file__).with_name("launcher.py").read_text()


def make_shared_folders():
    mount("tmpfs", SCRATCH, "mode=755")
    for folder in (SOCKETS, HOMES, STAGE):
        folder.mkdir()


def enter_new_root(description):
    mount("tmpfs", STAGE)
    root = STAGE / "root"
    mount("tmpfs", root, "mode=755")
    add_system(root, Path(description["system"]))
    add_kernel_folders(root)
    add_empty_folders(root)

    shared = {"/opt/lab/sockets": kernel.pick_up(SOCKETS)}
    if description["shared_home"]:
        shared["/home"] = kernel.pick_up(HOMES)
    exposed = [part for folder in description["exposed"] for part in pick_up_readable(folder, folder)]
    kernel.pivot_root(root)

    for target, tree in shared.items():
        put_down(tree, target, writable=True)
    for path in description["without"]:
        remove(Path(path))
    add_files(description["files"])
    add_launcher()
    add_home(**description["user"])
    for tree, target in exposed:
        put_down(tree, target)


def expose_to_running_host(pid, source, target, access):
    os.umask(0o022)
    writable = access == "writable"
    parts = [(kernel.pick_up(source), target)] if writable else pick_up_readable(source, target)
    kernel.join(f"/proc/{pid}/ns/mnt")
    for tree, place in parts:
        put_down(tree, place, writable)


def mount(kind, target, options=None, flags=0):
    target.mkdir(parents=True, exist_ok=True)
    kernel.mount(kind, target, kind, flags, options)


def add_system(root, system):
    is_machine = system == Path("/")
    for name in SYSTEM_FOLDERS if is_machine else [*SYSTEM_FOLDERS, "var"]:
        source = system / name
        if source.is_symlink():
            (root / name).symlink_to(source.readlink())
        elif source.is_dir():
            upper, work = STAGE / f"{name}.upper", STAGE / f"{name}.work"
            upper.mkdir()
            work.mkdir()
            mount("overlay", root / name, f"lowerdir={source},upperdir={upper},workdir={work}")
    mount("tmpfs", root / "usr/local", "mode=755")
    (root / "usr/local/bin").mkdir()


def add_kernel_folders(root):
    mount("sysfs", root / "sys", flags=kernel.READ_ONLY)
    mount("proc", root / "proc")
    # Of the kernel's settings only the network's belong to the host; the rest are the machine's.
    for settings in ("proc/sys", "proc/sys/net"):
        kernel.mount(root / settings, root / settings, flags=kernel.BIND)
    kernel.make_read_only(root / "proc/sys")
    mount("devpts", root / "dev/pts", "newinstance,ptmxmode=666")
    for name in DEVICES:
        if os.path.exists(f"/dev/{name}"):
            os.mknod(root / "dev" / name, stat.S_IFCHR, os.stat(f"/dev/{name}").st_rdev)
            os.chmod(root / "dev" / name, 0o666)


def add_empty_folders(root):
    for name in EMPTY_FOLDERS + STICKY_FOLDERS:
        (root / name).mkdir(parents=True, exist_ok=True)
    for name in STICKY_FOLDERS:
        (root / name).chmod(0o1777)
    for name, destination in LINKS.items():
        if not os.path.lexists(root / name):
            (root / name).symlink_to(destination)


def remove(path):
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def add_files(files):
    for name, text in files.items():
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.write_text(text)


def add_launcher():
    launcher = Path("/opt/lab/bin/lab-ssh")
    launcher.write_text(f"#!{os.path.realpath('/usr/bin/python3')} -IS\n{LAUNCHER}")
    launcher.chmod(0o755)


def add_home(uid, home):
    os.makedirs(home, exist_ok=True)
    os.chown(home, uid, uid)


def pick_up_readable(source, target):
    """The folder, or its entries one by one if the folder itself is closed to other users."""
    if os.stat(source).st_mode & stat.S_IXOTH or not os.path.isdir(source):
        return [(kernel.pick_up(source), target)]
    entries = [entry for entry in Path(source).iterdir() if entry.exists()]
    return [(kernel.pick_up(entry), Path(target, entry.name)) for entry in entries]


def put_down(tree, target, writable=False):
    target = Path(target)
    if stat.S_ISDIR(os.fstat(tree).st_mode):
        target.mkdir(parents=True, exist_ok=True)
    elif not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        target.touch()
    kernel.put_down(tree, target)
    if not writable:
        kernel.make_read_only(target)
