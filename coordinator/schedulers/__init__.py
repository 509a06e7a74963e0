"""The registry of schedulers. All that is known of one is in its folder, which is imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from coordinator.errors import BadInput

if TYPE_CHECKING:
    from coordinator.schedulers.base import Scheduler

# Those that dialback falls back on, for choosing them. To learn what one does, ask its adapter.
LAUNCHER, LOCAL, ALLOCATION = "shell", "local", "allocation"

# Name: (folder, class in its adapter.py). Where several are installed, the earlier is preferred,
# so Slurm, which ships a qsub and a qstat of its own, comes before PBS.
ADAPTERS = {
    "slurm": ("slurm", "Slurm"),
    "pbs": ("pbs", "Pbs"),
    "torque": ("pbs", "Torque"),
    "sge": ("sge", "GridEngine"),
    "lsf": ("lsf", "Lsf"),
    "condor": ("condor", "Condor"),
    LAUNCHER: ("shell", "Shell"),
    LOCAL: ("shell", "Local"),
    ALLOCATION: ("shell", "Allocation"),
}
CHOICES = [name for name in ADAPTERS if name != ALLOCATION]  # for --scheduler
FOLDERS = list(dict.fromkeys(folder for folder, _ in ADAPTERS.values()))


def adapter(name: str) -> type["Scheduler"]:
    if name not in ADAPTERS:
        raise BadInput(f"this release knows no scheduler {name!r}")
    folder, class_name = ADAPTERS[name]
    found: type[Scheduler] = getattr(part(folder, "adapter"), class_name)
    return found


def part(folder: str, module: str) -> Any:
    """A module that a scheduler's folder has: `adapter`, `no_result` or `explain`."""
    return import_module(f"{__name__}.{folder}.{module}")


def adapter_or_plain(name: str) -> type["Scheduler"]:
    """For reading a run, which a later release may have made on a scheduler that this one lacks."""
    return adapter(name if name in ADAPTERS else LAUNCHER)
