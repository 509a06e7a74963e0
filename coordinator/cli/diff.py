"""diff."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from coordinator.cli.output import (
    checked_output,
    flag,
    format_option,
    output_option,
    redact_option,
    without_gc,
)
from coordinator.errors import BadInput
from probes.text import printable

if TYPE_CHECKING:
    from coordinator.runs.folder import RunFolder


@click.command()
@click.argument("before", type=click.Path(path_type=Path), required=False)
@click.argument("after", type=click.Path(path_type=Path), required=False)
@format_option(["text", "json"])
@output_option
@redact_option
@without_gc()
def diff(before: Path | None, after: Path | None, format_name: str, output: Path | None, redact: bool) -> int:
    """Show what broke, recovered or changed between two runs (by default, the latest two).

    Exits 1 on a regression: a new fault, a node taken out of service, or jobs that are now refused.
    Nodes that are merely busy are none.
    """
    from coordinator.diff.comparing import compare
    from coordinator.diff.output import as_json, as_text
    from coordinator.redaction import Redactor
    from coordinator.render import emit, is_terminal
    from coordinator.runs.contents import read_contents

    output = checked_output(output)
    old, new = map(read_contents, _folders(before, after))
    comparison = compare(old, new)
    if redact:
        comparison = Redactor([comparison.before, comparison.after], [old.run, new.run]).comparison(
            comparison
        )
    render = as_json if format_name == "json" else as_text
    emit(render(comparison, is_terminal(output)), output)
    return int(comparison.regression)


def _folders(before: Path | None, after: Path | None) -> "tuple[RunFolder, RunFolder]":
    from coordinator.runs.folder import RunFolder, latest, recent

    if before and after:
        return RunFolder(before), RunFolder(after)
    new = latest()
    candidates = [RunFolder(before)] if before else recent(new.path.parent)
    newest = new.manifest.stat().st_mtime  # a folder beside it may hold a later run of someone else's
    candidates = [each for each in candidates if before or each.manifest.stat().st_mtime <= newest]
    old = next((each for each in candidates if each.manifest.resolve() != new.manifest.resolve()), None)
    if old is None:
        which = "the latest run" if before else "the only run here"
        raise BadInput(f"{new} is {which}, so there is nothing to compare it with; name two run folders")
    if not flag("redact"):
        click.echo(printable(f"Comparing {old} with {new}."), err=True)
    return old, new
