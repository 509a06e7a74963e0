"""diff."""

from pathlib import Path

import click

from coordinator.cli.output import checked_output, format_option, output_option, redact_option, without_gc


@click.command()
@click.argument("before", type=click.Path(path_type=Path))
@click.argument("after", type=click.Path(path_type=Path))
@format_option(["text", "json"])
@output_option
@redact_option
@without_gc()
def diff(before: Path, after: Path, format_name: str, output: Path | None, redact: bool) -> int:
    """Show what broke, recovered or changed between two runs.

    Exits 1 on a regression. Anything that either run left untested does not count as one.
    """
    from coordinator.diff.comparing import compare
    from coordinator.diff.output import as_json, as_text
    from coordinator.redaction import Redactor
    from coordinator.render import emit, is_terminal
    from coordinator.runs.contents import read_contents
    from coordinator.runs.folder import RunFolder

    output = checked_output(output)
    old, new = read_contents(RunFolder(before)), read_contents(RunFolder(after))
    comparison = compare(old, new)
    if redact:
        comparison = Redactor([comparison.before, comparison.after], [old.run, new.run]).comparison(
            comparison
        )
    render = as_json if format_name == "json" else as_text
    emit(render(comparison, is_terminal(output)), output)
    return int(comparison.regression)
