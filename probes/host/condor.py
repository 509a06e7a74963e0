"""The node's HTCondor, as far as a job can see it: its configuration, and the slot's ad."""

import os
import subprocess
from typing import Dict, Mapping, NamedTuple

from probes.context import Context
from probes.host.files import condor_scratch, text_of, within
from probes.host.isolated_call import CannotFork, isolated, timeout_of
from probes.platform import native
from probes.text import clip

_WANTED = (
    "PROCD",
    "^VM_",
    "^LOCK$",
    "^RUN$",
    "EXECUTE$",
    "^BASE_CGROUP$",
    "^DAEMON_LIST$",
    "^USE_GID_PROCESS",
)
_FALSE = ("false", "f", "no", "0")


class Config(NamedTuple):
    values: Mapping[str, str] = {}  # empty where HTCondor is not installed
    unread: str = ""  # why there are no values, though HTCondor is here

    def get(self, name: str) -> str:
        return self.values.get(name, "")

    def is_on(self, name: str) -> bool:
        return self.get(name).lower() not in ("", *_FALSE)

    @property
    def runs_jobs(self) -> bool:
        return "STARTD" in self.get("DAEMON_LIST").upper().replace(",", " ").split()


def in_job() -> bool:
    return bool(condor_scratch())


def config_of(context: Context) -> Config:
    """Asked once, for all the probes that need it."""
    return context.shared(_ask_for_config)


def slot_ad() -> Dict[str, str]:
    """By attribute name in lower case. Empty outside an HTCondor job."""
    ad = assignments(text_of(os.environ.get("_CONDOR_MACHINE_AD", "")))
    return {name.lower(): value for name, value in ad.items()}


def assignments(text: str) -> Dict[str, str]:
    pairs = (line.partition("=") for line in text.splitlines() if not line.startswith("#"))
    return {name.strip().upper(): value.strip().strip('"') for name, equals, value in pairs if equals}


def _ask_for_config(context: Context) -> Config:
    timeout = timeout_of(context)
    try:
        config = isolated(lambda: _read_config(timeout * 0.9), Config, timeout)
    except CannotFork:
        return Config(unread="no process could be started" if in_job() else "")
    return config or Config(unread="the search for condor_config_val hung")


def _read_config(timeout: float) -> Config:
    programs = filter(os.path.isabs, native.condor_programs("condor_config_val"))
    program = next((path for path in programs if os.access(path, os.X_OK)), None)
    if program is None:
        return Config(unread="the job cannot see condor_config_val" if in_job() else "")
    try:
        done = subprocess.run(
            [program, "-dump", "-expand", *_WANTED],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=timeout,
        )
    except subprocess.TimeoutExpired:
        return Config(unread="condor_config_val gave no answer")
    except OSError as error:
        return Config(unread=f"condor_config_val: {error.strerror}")
    output = done.stdout.decode("utf-8", "replace")
    if done.returncode:
        return Config(unread=clip(f"condor_config_val failed: {' '.join(output.split())}", 200))
    values = assignments(output)
    if in_job() and not _describes_this_slot(values):
        return Config(unread="the visible configuration is not this slot's, as in a glidein or a container")
    return Config(values)


def _describes_this_slot(values: Mapping[str, str]) -> bool:
    places = (value for name, value in values.items() if name.endswith("EXECUTE") and os.path.isabs(value))
    return any(within(_real(condor_scratch()), _real(place)) for place in places)


def _real(path: str) -> str:
    return os.path.normcase(os.path.realpath(path)).replace(os.sep, "/")
