"""A real `coordinator serve` on loopback. To start quickly, it is forked from a process with the imports."""

import contextlib
import json
import multiprocessing
import os
import pkgutil
import re
import resource
import sys
import time
from pathlib import Path

import pytest

from agent.delivery import RESULTS_PATH
from coordinator.collector.sockets import default_ports
from coordinator.runs.folder import RunFolder, read_lines
from coordinator.runs.keys import KEYS_FILE, Keys
from coordinator.runs.owner import live_owner
from probes.codec import encode
from probes.context import Endpoint
from probes.network import channel
from probes.result import Result

TIMEOUT = 60
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    [
        "coordinator.cli",
        "coordinator.engine.commands",
        "coordinator.planning.new_run",
        "httpcore",
        __name__,
    ]
)


class Served:
    """A new run in `home`. Use it as a context manager."""

    def __init__(self, home):
        self._home = home
        port = default_ports(["127.0.0.1"])[0]
        options = ("--scheduler", "local", "--probes", "addresses", "--port", str(port), "--dir", "run")
        self.process = self._start(["generate", *options])
        self.process.join()
        assert self.process.exitcode == 0, Path(home, "printed").read_text()
        self.folder = RunFolder(home / "run")
        self.keys = self.folder.read_private(KEYS_FILE, Keys)
        self.plan = self.folder.read_run().plan._replace(token=self.keys.token)
        self.endpoint = Endpoint("127.0.0.1", self.plan.ports[0])

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()

    def serve(self, files=1024, **limits):
        """Lower a limit as in `routes={"MAX_RESULTS": 3}`."""
        self.process = self._start(["serve", "run"], files, limits)
        deadline = time.monotonic() + TIMEOUT
        while not ((owner := live_owner(self.folder)) and owner.ports):
            assert self.process.is_alive(), Path(self._home, "printed").read_text()
            assert time.monotonic() < deadline
            time.sleep(0.01)
        return self

    def kill(self):
        self.process.kill()
        self.process.join()

    def result(self, **changes):
        name = os.urandom(8).hex()
        return encode(Result(self.plan.run, name, "", name, name, time.time(), 0.0, {})) | changes

    def post(self, body, path=RESULTS_PATH, token=None):
        plan = self.plan if token is None else self.plan._replace(token=token)
        return channel.call(plan, self.endpoint, path, body, TIMEOUT)

    def connect(self):
        with channel.open_port(self.endpoint, TIMEOUT, 0) as sock:
            return channel.verified(sock, self.plan, TIMEOUT)

    def head(self, *headers, path=RESULTS_PATH):
        lines = (f"POST {path} HTTP/1.1", "Host: x", f"Authorization: Bearer {self.plan.token}", *headers)
        return "\r\n".join((*lines, "", "")).encode()

    def stored(self):
        """The results in the journal, by id."""
        stored = {}
        for line in read_lines(self.folder.results):
            with contextlib.suppress(ValueError):  # torn
                if (sighting := json.loads(line))["result"]:
                    stored[sighting["id"]] = sighting["result"]
        return stored

    def _start(self, arguments, files=1024, limits=None):
        process = FORKS.Process(
            target=_command, args=(self._home, arguments, files, limits or {}), daemon=True
        )
        process.start()
        return process


def peak_megabytes(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def _command(home, arguments, files, limits):
    os.chdir(home)
    os.environ["XDG_STATE_HOME"] = str(home)
    resource.setrlimit(resource.RLIMIT_NOFILE, (files, files))
    for module, values in limits.items():
        for name, value in values.items():
            pytest.MonkeyPatch().setattr(pkgutil.resolve_name(f"coordinator.collector.{module}"), name, value)
    with open("printed", "a", buffering=1) as sys.stdout:
        sys.stderr, sys.argv = sys.stdout, ["coordinator", *arguments]
        try:
            pkgutil.resolve_name("coordinator.cli:main")()
        finally:
            sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
