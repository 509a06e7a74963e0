"""report."""

from pathlib import Path

import click

from coordinator.cli.output import report_options, show_run


@click.command()
@click.argument("run_folder", metavar="[RUN]", type=click.Path(path_type=Path), required=False)
@report_options
def report(run_folder: Path | None, format_name: str, output: Path | None) -> int:
    """Report on a run (by default, the latest)."""
    from coordinator.runs.folder import RunFolder, latest

    return show_run(RunFolder(run_folder) if run_folder else latest(), format_name, output)
