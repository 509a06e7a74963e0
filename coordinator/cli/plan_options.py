"""The options that `run` and `generate` share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from coordinator.cli import config
from coordinator.cli.values import DURATION, PERCENT, PORT
from coordinator.schedulers import CHOICES

FILE = click.Path(dir_okay=False, path_type=Path)
SCHEDULERS = click.Choice(["auto", *CHOICES], case_sensitive=False)

_OPTIONS = (
    click.option("--scheduler", type=SCHEDULERS, default="auto", show_default=True),
    click.option("--launcher", metavar="COMMAND", help="For shell: how to reach a node, as in 'ssh {node}'."),
    click.option("--nodes", metavar="NODESET|all", help="Such as n[01-16],gpu3.  [default: a small sample]"),
    click.option("--nodes-file", type=FILE, help="A file of node names or sets."),
    click.option("--count", type=click.IntRange(1, 200_000), metavar="N", help="How many nodes to sample."),
    click.option(
        "--group-by", metavar="ATTRIBUTE", help="HTCondor: a few jobs to each value, as of GLIDEIN_Site."
    ),
    click.option(
        "--one-job", is_flag=True, help="Take all nodes in one job, or use the allocation that you are in."
    ),
    click.option("--yes", is_flag=True, help="Accept the cost without being asked."),
    click.option(
        "--min-coverage", type=PERCENT, help="Pass despite busy or offline nodes if this share was probed."
    ),
    click.option("--queue", metavar="NAME", help="The queue or partition."),
    click.option("--account", metavar="NAME", help="The account to charge."),
    click.option("--walltime", type=DURATION, help="Seconds, or 10m, or 00:10:00.  [default: 5m]"),
    click.option(
        "--directive", metavar="LINE", multiple=True, help="Add or replace a directive. Repeatable."
    ),
    click.option("--like", type=FILE, help="Take queue, account and resources from this submit file."),
    click.option("--python", metavar="PATH", help="The Python to use on the nodes."),
    click.option(
        "--address",
        metavar="HOST",
        multiple=True,
        help="Advertise this instead of every address. Repeatable.",
    ),
    click.option(
        "--port",
        type=PORT,
        metavar="N",
        multiple=True,
        help="Listen here instead of on three free ports. Repeatable.",
    ),
    click.option("--port-range", metavar="LO-HI", help="Test a sample of these ports, with both ends."),
    click.option(
        "--target",
        metavar="HOST:PORT",
        multiple=True,
        help="A service of yours that nodes must reach. Repeatable.",
    ),
    click.option(
        "--idle-hold", type=DURATION, help="Keep a connection quiet for this long, to see if it is cut."
    ),
    click.option(
        "--env",
        metavar="NAME[=VALUE]",
        multiple=True,
        help="A variable that must reach a worker unchanged. Repeatable.",
    ),
    click.option("--prelude", type=FILE, help="Your job script's set-up lines, run before the agent."),
    click.option(
        "--wrap", metavar="COMMAND", help="Start the agent as a worker would be, as in 'mpiexec -n 1'."
    ),
    click.option(
        "--import",
        "imports",
        metavar="MODULE",
        multiple=True,
        help="Compare its version at the two ends. Repeatable.",
    ),
    click.option(
        "--transfer-size",
        metavar="SIZE",
        multiple=True,
        help="Also send back a file of 8G, say; 2^32 straddles that size. Repeatable.",
    ),
    click.option(
        "--probes", metavar="LIST", help="Which to run; `coordinator probes` lists them.  [default: default]"
    ),
    click.option("--dial-timeout", type=DURATION, help="How long to wait for an address.  [default: 10]"),
    click.option(
        "--command-timeout", type=DURATION, help="How long to wait for qsub and its kin.  [default: 60]"
    ),
    click.option(
        "--dir", type=click.Path(path_type=Path), help="The run folder.  [default: under dialback-runs/]"
    ),
    click.option(
        "--config",
        type=FILE,
        is_eager=True,
        expose_value=False,
        callback=config.load,
        help="Defaults, in TOML.",
    ),
)


def plan_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
