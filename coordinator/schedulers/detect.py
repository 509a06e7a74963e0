"""Which scheduler this login node has."""

import shutil

from coordinator.schedulers.commands import SchedulerDown, run_command

TIMEOUT = 10.0


async def installed() -> list[str]:
    """The adapters whose commands are here, likeliest first."""
    found = ["slurm"] if shutil.which("sbatch") else []
    if shutil.which("qsub") and (flavour := await pbs_flavour()) in ("pbs", "torque"):
        found.append(flavour)
    return found + (["condor"] if shutil.which("condor_submit") else [])


async def pbs_flavour() -> str:
    """The adapter for this machine's qsub; empty if it is of no known kind, such as Grid Engine's."""
    for command in filter(shutil.which, ("qstat", "qsub")):
        try:
            reply = await run_command([command, "--version"], TIMEOUT)
        except SchedulerDown:
            continue
        if "pbs_version" in reply.out + reply.err:
            return "pbs"
        if any(line.lower().startswith("version:") for line in (reply.err + reply.out).splitlines()):
            return "torque"
    # Slurm's wrappers take no --version.
    return "slurm" if shutil.which("qsub") and shutil.which("sbatch") else ""
