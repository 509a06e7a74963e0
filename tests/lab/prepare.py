"""`python -m tests.lab.prepare [NAME...]` builds, once, Debian systems with newer schedulers, and wine's."""

import fcntl
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from tests.lab import machine

INSTALL = """
printf '#!/bin/sh\\nexit 101\\n' > /usr/sbin/policy-rc.d  # Start no daemon.
chmod +x /usr/sbin/policy-rc.d
apt-get update
apt-get install --yes --no-install-recommends iproute2 nftables procps python3
"""
CONDOR = "apt-get install --yes --no-install-recommends condor"
# With a newer libmariadb3 than Debian 12's, slurmdbd dies of error 5027.
SLURM = """
apt-get install --yes --no-install-recommends \\
    slurmctld slurmd slurm-client slurmdbd slurm-wlm-mysql-plugin mariadb-server munge tcsh
sed -E 's/ (trixie|sid) / bookworm /' /etc/apt/sources.list > /etc/apt/sources.list.d/bookworm.list
apt-get update
cd /tmp && apt-get download libmariadb3/bookworm && dpkg-deb --extract libmariadb3_*.deb /usr/lib/debian12
"""
SYSTEMS = {"trixie": INSTALL, "sid": INSTALL, "condor": CONDOR, "slurm": SLURM}
# Only unpacked: installing these would remove the qsub that Slurm ships.
GRID_ENGINE = "gridengine"
UNPACK = """
mkdir -p "$0/debs" && cd "$0/debs"
apt-cache show gridengine-common >/dev/null 2>&1 || apt-get -o DPkg::Lock::Timeout=600 -qq update
apt-get -qq -o APT::Sandbox::User=root download \\
    gridengine-common gridengine-client gridengine-master gridengine-exec libjemalloc2 tcsh
for package in *.deb; do dpkg-deb --extract "$package" "$0"; done
rm -r "$0/debs"
"""
WINDOWS = "windows"
QUIET_WINE = {"WINEDEBUG": "-all", "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=", "DISPLAY": ""}
# In a network namespace with no link. Wine's variables for the user outrank those that a test sets.
WINE = r"""
export WINEPREFIX=$0/prefix HOME=$0 USER=alice
x86_64-w64-mingw32-gcc -O -shared -o "$0/counters.dll" "$1/counters.c"
x86_64-w64-mingw32-gcc -O -o "$0/stand_in.exe" "$1/stand_in.c"
wine wineboot --init
wine winecfg -v win10
for name in TEMP TMP; do wine reg add 'HKCU\Environment' /v $name /d 'C:\Temp' /f; done
wineserver --kill
wineserver --wait
"""
IN_CI = ("condor-trixie", "slurm-trixie", GRID_ENGINE, WINDOWS)
# Installing procps runs `sysctl --system`, which would set the machine's own kernel.
GUARDED = """
mount -t proc proc "$0/proc"
mount --bind -o ro "$0/proc/sys" "$0/proc/sys"
exec chroot "$0" sh -ec "$1; apt-get clean"
"""


def root_of(name):
    """`name` is a release of Debian, or a scheduler on one, as in slurm-trixie."""
    return Path(os.environ.get("DIALBACK_LAB_CACHE", "/var/cache/dialback-lab")).absolute() / name


def condor_root():
    return root_of("condor-trixie")


def prepare(name):
    root = root_of(name)
    if root.exists():
        return root
    if name not in (GRID_ENGINE, WINDOWS) and not SYSTEMS.keys() >= {*name.split("-")}:
        raise machine.LabError(f"{name} is not a name such as {' or '.join(IN_CI)}")
    machine.require_namespaces()
    root.parent.mkdir(parents=True, exist_ok=True)
    with root.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not root.exists():
            unfinished = root.with_suffix(".unfinished")
            shutil.rmtree(unfinished, ignore_errors=True)
            build(name, unfinished)
            unfinished.rename(root)
    return root


def build(name, root):
    if name == GRID_ENGINE:
        isolated("sh", "-ec", UNPACK, root)
        return
    if name == WINDOWS:
        build_windows(root)
        return
    system, _, release = name.partition("-")
    if release:
        isolated("cp", "--archive", prepare(release), root)
    else:
        isolated(machine.program("debootstrap", "debootstrap"), "--variant=minbase", name, root)
    isolated("sh", "-ec", GUARDED, root, SYSTEMS[system].strip())


def build_windows(root):
    """Windows' CPython with dialback's dependencies, a wine prefix, and the lab's two programs in C."""
    machine.program("wine", "wine")
    machine.program("x86_64-w64-mingw32-gcc", "gcc-mingw-w64-x86-64-win32")
    if not shutil.which("micromamba"):
        raise machine.Unavailable("micromamba is not installed; it fetches conda-forge's Python for Windows")
    create = ["micromamba", "create", "--quiet", "--yes", "--platform=win-64", "--channel=conda-forge"]
    subprocess.run([*create, f"--prefix={root}/python", "python=3.11"], umask=0o022, check=True)
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--only-binary=:all:", "--platform=win_amd64"]
    pip += ["--python-version=3.11", f"--target={root}/packages", "colorama"]  # pip reads markers as on Linux
    subprocess.run([*pip, *project["dependencies"]], umask=0o022, check=True)
    variables = (f"{name}={value}" for name, value in QUIET_WINE.items())
    isolated(
        "unshare", "--net", "env", *variables, "sh", "-ec", WINE, root, Path(__file__).with_name(WINDOWS)
    )


def isolated(*command):
    """In namespaces of its own, so that an interrupted build leaves no mount and no process."""
    unshare = [machine.program("unshare", "util-linux"), "--mount", "--pid", "--kill-child", "--mount-proc"]
    environment = os.environ | {
        "PATH": machine.ADMIN_PATH,
        "DEBIAN_FRONTEND": "noninteractive",
        "LC_ALL": "C",
        "container": "lab",  # packages look for this in process 1, and then leave the kernel alone
    }
    environment.pop("TMPDIR", None)
    subprocess.run([*unshare, *command], env=environment, stdin=subprocess.DEVNULL, umask=0o022, check=True)


if __name__ == "__main__":
    try:
        for name in sys.argv[1:] or IN_CI:
            print(f"{name} is ready in {prepare(name)}")
    except (machine.LabError, subprocess.CalledProcessError, OSError) as error:
        sys.exit(f"cannot prepare the lab: {error}")
