"""Runs a workload on a site, with its defaults or with dialback's remedy."""

import itertools
import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from tests.lab.machine import CHECKOUT, wait_until
from tests.lab.shell import HOME
from tests.lab.system import USER_PATH

CONNECT_TIMEOUT = 4
WAY_PATIENCE = 10  # for logins, and for programs that start one after another
LOGS = ("*.log", "runinfo/*/*.log", "runinfo/*/*/*.log", "runinfo/*/*/*/*/*.log")
_numbers = itertools.count(1)


class Remedy(NamedTuple):
    text: str = ""  # of `report --for`
    prelude: str = ""
    exclude: tuple[str, ...] = ()
    way: str = ""
    job_script: str = ""

    @property
    def first_commands(self):
        """Those that the text says to run on the login node beforehand."""
        listed = re.search(r"^# First, on the login node.*\n((?:#   .*\n)+)", self.text, re.MULTILINE)
        return [line[4:] for line in listed[1].splitlines()] if listed else []

    @property
    def changes_nothing(self):
        lines = f"{self.text}\n{self.prelude}".splitlines()
        return not (self.exclude or self.way) and all(line.startswith("#") for line in lines if line.strip())


class Attempt(NamedTuple):
    ran: bool
    ending: str
    patience_used: float  # as a share
    logs: dict[str, str]


class Clock:
    """Counts the seconds for which a process could have run, so that load does not look like a hang."""

    def __init__(self):
        self.seconds = 0.0

    def tick(self):
        start = time.monotonic()
        time.sleep(0.1)
        others = int(Path("/proc/loadavg").read_text().split()[3].split("/")[0]) - 1
        self.seconds += (time.monotonic() - start) * min(1, os.cpu_count() / max(others, 1))


def attempt(site, workload, remedy, *, slack=1):
    """`slack` multiplies the waits."""
    nodes = [node for node in site.nodes if node.name not in remedy.exclude]
    if len(nodes) < workload.NEEDS.fewest_nodes:
        return Attempt(False, "too few nodes are left", 0, {})
    folder = f"{HOME}/job-{next(_numbers)}"
    _write_job(site, folder, workload, nodes, remedy, slack * (CONNECT_TIMEOUT + site.connect_seconds))
    # A workload makes several connections, one after another.
    patience = slack * workload.PATIENCE + 8 * site.connect_seconds + WAY_PATIENCE * bool(remedy.way)
    clock = Clock()
    try:
        commands = workload.commands(site.login, nodes)
        if remedy.job_script:
            commands = [(nodes[0], "LAUNCHER=lab-ssh bash job.sh")]
        if remedy.first_commands:
            site.login.start("bash", "-ec", "\n".join(remedy.first_commands), stderr=subprocess.DEVNULL)
            wait_until(lambda: site.login.path(".dialback-tunnels").exists(), "coordinator tunnels")
        started = [(host, _start(host, folder, line)) for host, line in commands]
        while not (end := _ending(started)) and clock.seconds < patience:
            clock.tick()
    finally:
        for host in site.hosts:
            host.end_processes()
            host.root("rm", "-rf", "/tmp/ray")
    ran, ending = end or (False, f"it hung for {patience} s")
    top = site.login.path(folder)
    files = [file for pattern in LOGS for file in sorted(top.glob(pattern))]
    logs = {str(file.relative_to(top)): file.read_text(errors="replace") for file in files}
    return Attempt(ran, ending, clock.seconds / patience, logs)


def _write_job(site, folder, workload, nodes, remedy, timeout):
    is_python = getattr(workload, "SETTINGS_ARE_PYTHON", False)
    environment = {
        "PATH": f"{Path(sys.executable).parent}:{USER_PATH}",
        "PYTHONPATH": str(CHECKOUT),
        "NODES": " ".join(map(str, nodes)),
        "TIMEOUT": str(timeout),
        "RAY_USAGE_STATS_ENABLED": "0",
        "OMP_NUM_THREADS": "1",
    }
    exports = [f"export {name}={shlex.quote(value)}" for name, value in environment.items()]
    script = [
        "set -eu",
        *exports,
        '[ "$HOSTNAME" = login ] || . ./prelude.sh',
        ". ./settings.sh",
        'eval "$1"',
    ]
    site.login.write(f"{folder}/in-job.sh", "\n".join(script) + "\n")
    if remedy.job_script:
        edited = re.sub("# Add the set-up lines.*", lambda _: "; ".join(exports), remedy.job_script)
        for name, text in {"job.sh": edited, **workload.JOB_FILES}.items():
            site.login.write(f"{folder}/{name}", text, mode=0o755)
    site.login.write(f"{folder}/prelude.sh", remedy.prelude)
    site.login.write(f"{folder}/settings.py", remedy.text if is_python else "")
    site.login.write(f"{folder}/settings.sh", "" if is_python else remedy.text)


def _start(host, folder, command):
    logged = f'exec bash in-job.sh "$1" > {host}.log 2>&1'
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return host.start("sh", "-c", logged, "sh", command, cwd=folder, **quiet)


def _ending(started):
    """Whether the workload ran, and how it ended; or None while it goes on."""
    if started[0][1].poll() == 0:
        return True, "it ran"
    failed = (f"it exited {each.returncode} on {host}" for host, each in started if each.poll())
    return next(((False, ending) for ending in failed), None)
