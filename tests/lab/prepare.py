"""`python -m tests.lab.prepare [NAME...]` builds, once, the Debian systems that hold newer schedulers."""

import fcntl
import os
import shutil
import subprocess
import sys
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
IN_CI = ("condor-trixie", "slurm-trixie", GRID_ENGINE)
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
    if name != GRID_ENGINE and not SYSTEMS.keys() >= {*name.split("-")}:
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
    system, _, release = name.partition("-")
    if release:
        isolated("cp", "--archive", prepare(release), root)
    else:
        isolated(machine.program("debootstrap", "debootstrap"), "--variant=minbase", name, root)
    isolated("sh", "-ec", GUARDED, root, SYSTEMS[system].strip())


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
