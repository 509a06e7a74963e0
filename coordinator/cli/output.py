"""The options and the last step of every command that ends in a report."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from coordinator.render import FORMATS, Shown, write

if TYPE_CHECKING:
    from agent.diagnosis.report import Report
    from coordinator.diagnosis.survey import Survey
    from coordinator.runs.folder import RunFolder


def report_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add `--format` and `-o`, passed to the command as `format_name` and `output`."""
    formats = click.Choice(list(FORMATS), case_sensitive=False)
    command = click.option(
        "-o",
        "--output",
        type=click.Path(dir_okay=False, path_type=Path),
        help="Write the report to this file.",
    )(command)
    return click.option("--format", "format_name", type=formats, default="text", show_default=True)(command)


def show(report: "Report", format_name: str, output: Path | None, survey: "Survey | None" = None) -> int:
    """Print or save the report, and return the exit code of its verdict."""
    from agent.diagnosis.report import EXIT_CODES

    write(Shown(report, survey), format_name, output)
    return EXIT_CODES[report.verdict]


def show_run(folder: "RunFolder", format_name: str, output: Path | None) -> int:
    from coordinator.diagnosis.reporting import report_of
    from coordinator.diagnosis.survey import Survey
    from coordinator.runs.contents import read_contents

    survey = Survey(read_contents(folder))
    return show(report_of(survey), format_name, output, survey)
