"""status and cancel."""

from pathlib import Path

import click

from coordinator.cli.running import run_argument

EXIT_JOBS_REMAIN = 1


@click.command()
@click.argument("run_folder", metavar="[RUN]", type=click.Path(path_type=Path), required=False)
def status(run_folder: Path | None) -> int:
    """Say where a run stands (by default, the latest)."""
    from coordinator.engine.status import describe
    from coordinator.runs.contents import read_contents
    from coordinator.runs.folder import RunFolder, latest

    click.echo("\n".join(describe(read_contents(RunFolder(run_folder) if run_folder else latest()))))
    return 0


@click.command()
@run_argument
def cancel(run_folder: Path) -> int:
    """Remove a run's jobs and stop its coordinator. Its results stay."""
    import trio

    from coordinator.engine import commands
    from coordinator.runs.contents import read_history
    from coordinator.runs.folder import RunFolder

    folder = RunFolder(run_folder)
    run = folder.read_run()
    trio.run(commands.cancel, folder, run)
    finished = read_history(folder, run).finished
    if finished and finished.left_behind:
        click.echo(f"These jobs could not be removed; try again later: {' '.join(finished.left_behind)}")
        return EXIT_JOBS_REMAIN
    click.echo(
        f"No job of {folder} remains." if finished else f"{folder} has no coordinator, and submitted no job."
    )
    return 0
