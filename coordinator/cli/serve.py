"""serve."""

from pathlib import Path

import click

from coordinator.cli.running import run_argument
from coordinator.cli.values import DURATION


@click.command()
@run_argument
@click.option("--timeout", type=DURATION, help="Stop after this long.  [default: when the token expires]")
def serve(run_folder: Path, timeout: float | None) -> int:
    """Only collect results: from pilots, or jobs that you submit by hand."""
    import trio

    from coordinator.engine import commands
    from coordinator.runs.folder import RunFolder

    folder = RunFolder(run_folder)
    trio.run(commands.serve, folder, folder.read_run(), timeout)
    return 0
