"""`python -m tests.lab.prepare` builds, once, the Debian 13 root that holds the HTCondor daemons."""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.lab import machine

PACKAGES = ["condor", "iproute2", "nftables", "procps", "python3"]
INSTALL = """
printf '#!/bin/sh\\nexit 101\\n' > /usr/sbin/policy-rc.d  # Start no daemon.
chmod +x /usr/sbin/policy-rc.d
apt-get update
apt-get install --yes --no-install-recommends "$@"
apt-get clean
"""


def condor_root():
    return Path(os.environ.get("DIALBACK_LAB_CACHE", "/var/cache/dialback-lab")).absolute() / "condor-trixie"


def prepare():
    root = condor_root()
    if root.exists():
        return root
    machine.require_namespaces()
    root.parent.mkdir(parents=True, exist_ok=True)
    with root.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not root.exists():
            unfinished = root.with_suffix(".unfinished")
            shutil.rmtree(unfinished, ignore_errors=True)
            build(unfinished)
            unfinished.rename(root)
    return root


def build(root):
    # In namespaces of its own, so that an interrupted build leaves no mount and no process.
    apart = [machine.program("unshare", "util-linux"), "--mount", "--pid", "--kill-child", "--mount-proc"]
    environment = os.environ | {
        "PATH": machine.ADMIN_PATH,
        "DEBIAN_FRONTEND": "noninteractive",
        "LC_ALL": "C",
    }
    environment.pop("TMPDIR", None)
    for command in (
        [machine.program("debootstrap", "debootstrap"), "--variant=minbase", "trixie", root],
        ["chroot", root, "sh", "-ec", INSTALL, "install", *PACKAGES],
    ):
        subprocess.run([*apart, *command], env=environment, stdin=subprocess.DEVNULL, umask=0o022, check=True)


if __name__ == "__main__":
    try:
        print(f"HTCondor's root is ready in {prepare()}")
    except (machine.LabError, subprocess.CalledProcessError, OSError) as error:
        sys.exit(f"cannot prepare the HTCondor lab: {error}")
