"""What the labs need from the machine that runs the tests, and how they wait for it."""

import functools
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

ADMIN_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
CHECKOUT = Path(__file__).resolve().parents[2]


class LabError(Exception):
    """The lab could not do what a test asked of it."""


class Unavailable(LabError):
    """This machine cannot run that lab. The message says what it lacks."""


def skip_or_fail(reason, *, needed_in_ci=True):
    import pytest  # Benchmarks use the labs without it.

    if needed_in_ci and os.environ.get("CI", "").lower() in ("true", "1"):
        pytest.fail(f"CI must have this: {reason}", pytrace=False)
    pytest.skip(str(reason))


@functools.cache
def program(name, package):
    path = shutil.which(name, path=ADMIN_PATH)
    if path is None:
        raise Unavailable(f"{name} is not installed (Debian package {package})")
    return path


@functools.cache
def require_namespaces():
    if sys.platform != "linux" or os.geteuid() != 0:
        raise Unavailable("the labs need root on Linux")
    for name, package in {"ip": "iproute2", "nft": "nftables", "python3": "python3"}.items():
        program(name, package)
    unshare = [program("unshare", "util-linux"), "--net", "--mount", "--pid", "--fork", "true"]
    trial = subprocess.run(unshare, capture_output=True, text=True)
    if trial.returncode != 0:
        raise Unavailable(f"this machine allows no namespaces: {trial.stderr.strip()}")


def checked(done):
    if done.returncode != 0:
        raise LabError(f"{done.args} exited {done.returncode}\n{done.stdout}{done.stderr}")
    return done


def in_network_of(pid, command, script):
    """Feeds a script to one of the machine's own tools, so that it works whatever a host has lost."""
    nsenter = [program("nsenter", "util-linux"), f"--net=/proc/{pid}/ns/net"]
    done = subprocess.run([*nsenter, *command], input=script, capture_output=True, text=True)
    if done.returncode != 0:
        raise LabError(f"{command[0]} refused:\n{script}\n{done.stderr}")


def ip(pid, *commands):
    in_network_of(pid, [program("ip", "iproute2"), "-batch", "-"], "\n".join(commands) + "\n")


def project_folders():
    """The interpreter, the virtual environment and the checkout, outermost only."""
    named = {Path(sys.base_prefix), Path(sys.prefix), Path(sys.executable).resolve().parents[1], CHECKOUT}
    folders = (named | {folder.resolve() for folder in named}) - {Path("/"), Path("/usr")}
    return sorted(folder for folder in folders if folders.isdisjoint(folder.parents))


def wait_until(condition, what="the condition", timeout=90):
    """Polls until `condition()` is true, and returns its value."""
    deadline = time.monotonic() + timeout
    pause = 0.02
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise LabError(f"waited {timeout} s in vain for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.25)
    return value
