"""tunnels."""

from pathlib import Path

import click

from coordinator.cli.values import DURATION


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--dial-timeout", type=DURATION, default=10, help="How long ssh may take to connect.")
def tunnels(folder: Path, dial_timeout: float) -> int:
    """Open ssh tunnels to nodes that cannot ssh to this one, until stopped.

    Workers ask with `probe-agent exec --reverse-tunnel FOLDER`, so the nodes must share FOLDER.
    """
    from coordinator.collector.reverse_tunnels import ReverseTunnels, make_private
    from probes.text import printable

    def say(text: str) -> None:
        click.echo(printable(text), err=True)

    make_private(folder)
    say(f"Waiting for workers to ask in {folder}. Ctrl-C closes every tunnel.")
    ReverseTunnels(folder, dial_timeout, lambda request: request.node, say).serve()
    return 0
