"""`coordinator check`."""

from pathlib import Path
from typing import Any

import click

from coordinator.cli.output import report_options, show
from coordinator.cli.plan_options import GROUPS
from coordinator.errors import BadInput

_SHARED = ("scheduler", "queue", "account", "directive", "command_timeout")


@click.command(params=[option for group in GROUPS.values() for option in group if option.name in _SHARED])
@click.argument("script", type=click.Path(readable=False, path_type=Path))
@report_options
def check(script: Path, format_name: str, output: Path | None, **given: Any) -> int:
    """Say whether a job script or submit file will run here; submit nothing.

    Run it in the folder from which you submit. --queue, --account and --directive are for what you give on
    the submit command, and count where the script does not say otherwise.
    """
    import trio

    from coordinator.check import check_script
    from coordinator.diagnosis.script import report_of_script
    from coordinator.engine.progress import say
    from coordinator.options import Options

    if output and output.resolve() == script.resolve():
        raise BadInput(f"{output} is the script, and the report would overwrite it")
    found = trio.run(check_script, Options.from_given(given | {"like": script}), say)
    return show(report_of_script(found), format_name, output)
