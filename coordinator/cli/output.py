"""The options and the last step of every command that ends in a report."""

import contextlib
import functools
import gc
import os
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from coordinator.errors import BadInput
from coordinator.render import FORMATS, View, write

if TYPE_CHECKING:
    from agent.findings.report import Report
    from coordinator.diagnosis.survey import Survey
    from coordinator.runs.folder import RunFolder

Command = Callable[..., Any]

_RUN_FILES = ("run.json", "results.jsonl", "events.jsonl", "private", "output", "inbox", "owners", "cancel")

output_option = click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    help="Write the report to this file.",
)
redact_option = click.option(
    "--redact", is_flag=True, help="For posting in public: replace names and addresses, leave out free text."
)


def format_option(formats: Collection[str]) -> Callable[[Command], Command]:
    choice = click.Choice(list(formats), case_sensitive=False)
    return click.option(
        "--format",
        "format_name",
        type=choice,
        default="text",
        show_default=True,
        help="The format of the report.",
    )


def report_options(command: Command) -> Command:
    """Add `--format` and `-o`, passed as `format_name` and `output`; and the flags that `show` obeys."""

    @functools.wraps(command)
    def checked(*, output: Path | None, redact: bool, full: bool, **given: Any) -> Any:
        return command(output=checked_output(output, given.get("dir")), **given)

    full_option = click.option("--full", is_flag=True, help="Do not shorten the text report.")
    return format_option(FORMATS)(output_option(redact_option(full_option(checked))))


def checked_output(output: Path | None, new_run: Path | None = None) -> Path | None:
    """Refuse now what could not be written after a long run. None, like `-`, is standard output."""
    if output is None or str(output) == "-":
        return None
    target = Path(os.path.realpath(output))
    to_be_made = Path(os.path.realpath(new_run)) if new_run else None
    for part in (target, *target.parents):
        if part.name in _RUN_FILES and (part.parent == to_be_made or os.path.exists(part.parent / "owners")):
            raise BadInput(f"cannot write {output}: the run keeps its own records there")
    if os.path.isdir(output) or target == to_be_made:
        raise BadInput(f"cannot write {output}: it is a folder")
    if os.path.exists(output):
        if not os.access(output, os.W_OK):
            raise BadInput(f"cannot write {output}: Permission denied")
    elif target.parent != to_be_made:
        try:
            target.touch(exist_ok=False)
            target.unlink()
        except OSError as error:
            raise BadInput(f"cannot write {output}: {error.strerror}") from error
    return output


def flag(name: str) -> bool:
    context = click.get_current_context(silent=True)
    return bool(context and context.params.get(name))


def show(report: "Report", format_name: str, output: Path | None, survey: "Survey | None" = None) -> int:
    """Print or save the report, and return the exit code of its verdict."""
    from agent.findings.report import EXIT_CODES

    if flag("redact"):
        from coordinator.redaction import Redactor

        report, survey = Redactor([report], [survey.run] if survey else []).report(report), None
    write(View(report, survey, full=flag("full")), format_name, output)
    return EXIT_CODES[report.verdict]


@contextlib.contextmanager
def without_gc() -> Iterator[None]:
    """A large run is millions of objects with no garbage among them, and searching it is slow."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # or all that was made meanwhile is searched now, and again at exit
        gc.enable()


@without_gc()
def show_run(folder: "RunFolder", format_name: str, output: Path | None, workload: str = "") -> int:
    from coordinator.diagnosis.reporting import report_of
    from coordinator.diagnosis.survey import Survey
    from coordinator.runs.contents import read_contents

    survey = Survey(read_contents(folder), workload)
    return show(report_of(survey), format_name, output, survey)
