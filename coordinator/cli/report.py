"""report."""

from pathlib import Path

import click

from coordinator.cli.output import flag, report_options, show_run, survey_of, without_gc
from coordinator.errors import BadInput
from coordinator.workloads import TOOLS


@click.command()
@click.argument("run_folder", metavar="[RUN]", type=click.Path(path_type=Path), required=False)
@click.option(
    "--for",
    "tool",
    type=click.Choice(list(TOOLS), case_sensitive=False),
    help="Print this tool's settings instead, from what was seen to work.",
)
@report_options
@without_gc()
def report(run_folder: Path | None, tool: str | None, format_name: str, output: Path | None) -> int:
    """Report on a run (by default, the latest)."""
    from agent.findings.report import EXIT_CODES, INCOMPLETE
    from coordinator.diagnosis.reporting import report_of
    from coordinator.render import emit
    from coordinator.runs.folder import RunFolder, latest
    from coordinator.workloads.sheet import sheet_for

    if tool and (format_name != "text" or flag("redact")):
        other = "--redact" if flag("redact") else f"--format {format_name}"
        raise BadInput(f"--for {tool} prints settings to paste, so it cannot take {other}")
    folder = RunFolder(run_folder) if run_folder else latest()
    if tool is None:
        return show_run(folder, format_name, output)
    survey = survey_of(folder)
    diagnosis = report_of(survey)
    sheet = sheet_for(tool, diagnosis, survey)
    emit(sheet.text, output)
    return EXIT_CODES[diagnosis.verdict] or (0 if sheet.has_settings else EXIT_CODES[INCOMPLETE])
