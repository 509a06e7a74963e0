"""probes and agent: what goes to the nodes."""

from pathlib import Path

import click

from coordinator.errors import BadInput


@click.command()
def probes() -> int:
    """List the probes, with what each does and costs."""
    from probes.catalog import PROBES

    for probe in PROBES.values():
        click.echo(f"{probe.name} ({'default' if probe.default else 'on request'})")
        for text in (probe.does, f"Cost: {probe.costs}"):
            click.echo(click.wrap_text(text, 80, "    ", "    "))
    return 0


@click.command()
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), required=True)
def agent(output: Path) -> int:
    """Write the agent as one file, for any Python from 3.6."""
    from coordinator.packing import zipapp

    try:
        output.write_bytes(zipapp())
        if output.is_file():
            output.chmod(output.stat().st_mode | 0o111)
    except OSError as error:
        raise BadInput(f"cannot write {output}: {error.strerror}") from error
    return 0
