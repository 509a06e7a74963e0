"""One adapter a scheduler. Each keeps building commands apart from parsing replies."""

from importlib import import_module
from typing import TYPE_CHECKING

from coordinator.errors import BadInput

if TYPE_CHECKING:
    from coordinator.schedulers.base import Scheduler

ADAPTERS = {
    "pbs": ("pbs.adapter", "Pbs"),
    "torque": ("pbs.adapter", "Torque"),
    "condor": ("condor.adapter", "Condor"),
    "slurm": ("slurm.adapter", "Slurm"),
    "shell": ("shell", "Shell"),
    "local": ("shell", "Local"),
    "allocation": ("shell", "Allocation"),
}


def adapter(name: str) -> type["Scheduler"]:
    if name not in ADAPTERS:
        raise BadInput(f"this release knows no scheduler {name!r}")
    module, class_name = ADAPTERS[name]
    found: type[Scheduler] = getattr(import_module(f"{__name__}.{module}"), class_name)
    return found
