"""`coordinator explain`."""

from contextlib import ExitStack
from pathlib import Path

import click

from coordinator.cli.output import report_options, show
from coordinator.errors import BadInput


@click.command()
@click.argument(
    "inputs", nargs=-1, metavar="[FILE|FOLDER|-]...", type=click.Path(allow_dash=True, readable=False)
)
@click.option("--job", metavar="ID", help="Gather what the scheduler and its readable logs hold on this job.")
@click.option(
    "--baseline",
    metavar="FILE|FOLDER",
    multiple=True,
    help="Logs of a job that worked, to show what differs.",
)
@report_options
def explain(
    inputs: tuple[str, ...], job: str | None, baseline: tuple[str, ...], format_name: str, output: Path | None
) -> int:
    """Name the cause of a failure from logs, job scripts and submit files.

    Files are recognised by their content; - is standard input. Nothing that is read is dialled or executed.
    """
    from coordinator.explain import explain_sources
    from coordinator.explain.context import job_id
    from coordinator.explain.gather import gather
    from coordinator.explain.sources import from_arguments

    if not inputs and job is None:
        raise BadInput("name a file or folder, - for standard input, or a job with --job ID")
    if output and any(
        name != "-" and Path(name).resolve() == output.resolve() for name in (*inputs, *baseline)
    ):
        raise BadInput(f"{output} is an input, and the report would overwrite it")
    sources, good = from_arguments(inputs), from_arguments(baseline)
    if job is None:
        return show(explain_sources(sources, baseline=good), format_name, output)
    job = job.strip()
    with ExitStack() as cleanup:
        found = gather(job, cleanup)
        if not found.sources:
            unknown = f"no scheduler here knows job {job}"
            if not sources and not found.complaints and not found.notes:
                raise BadInput(f"{unknown}; if it ended a while ago, name its log and output files instead")
            found.notes.append(f"{unknown.capitalize()}.")
        gathered = found.sources or ([] if sources else found.complaints)
        report = explain_sources([*gathered, *sources], job_id(job), found.notes, good)
    return show(report, format_name, output)
