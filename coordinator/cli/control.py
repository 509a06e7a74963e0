"""status and cancel."""

from pathlib import Path

import click

from coordinator.cli.running import run_argument
from coordinator.render import emit
from probes.text import printable

EXIT_JOBS_REMAIN = 1


@click.command()
@click.argument("run_folder", metavar="[RUN]", type=click.Path(path_type=Path), required=False)
def status(run_folder: Path | None) -> int:
    """Say where a run stands (by default, the latest)."""
    from coordinator.engine.status import describe
    from coordinator.runs.contents import read_contents
    from coordinator.runs.folder import RunFolder, latest

    lines = describe(read_contents(RunFolder(run_folder) if run_folder else latest()))
    emit("".join(f"{line}\n" for line in lines), None)
    return 0


@click.command()
@run_argument
def cancel(run_folder: Path) -> int:
    """Remove a run's jobs and stop its coordinator. Its results stay."""
    import trio

    from coordinator.engine import commands
    from coordinator.runs.folder import RunFolder

    folder = RunFolder(run_folder)
    leftovers = trio.run(commands.cancel, folder, folder.read_run())
    if leftovers.jobs:
        message = f"These jobs could not be removed; try again later: {leftovers}"
    elif leftovers.problem:
        message = f"The records of {folder} show no job, and the scheduler was not heard: {leftovers.problem}"
    else:
        message = f"No job of {folder} remains."
    emit(f"{printable(message)}\n", None)
    return EXIT_JOBS_REMAIN if leftovers.jobs else 0
