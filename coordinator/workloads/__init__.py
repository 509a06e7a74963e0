"""The tools that users run: the connections that each needs, and the settings to print for it. No I/O.

A workload is a module with a `WORKLOAD`, and its name here.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from coordinator.workloads.base import Workload

WORKLOADS = ("parsl", "dask", "swift", "condor", "openmpi", "nccl", "torch", "ray")
PLAIN = "env"  # any worker that is given the login node's name and a port
TOOLS = (*WORKLOADS, PLAIN)

# The ways through where no address works, in order of preference.
WAYS = IN_JOB, PROXY, TUNNEL, REVERSE_TUNNEL = "in-job", "proxy", "tunnel", "reverse-tunnel"


def workload(name: str) -> "Workload":
    """One that only a later release knows is taken for a plain worker."""
    found: Workload = import_module(f"{__name__}.{name if name in TOOLS else PLAIN}").WORKLOAD
    return found
