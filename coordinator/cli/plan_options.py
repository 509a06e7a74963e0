"""The options that `run` and `generate` share, under the headings of their help."""

from itertools import groupby
from pathlib import Path
from typing import Any

import click

from coordinator.cli import config
from coordinator.cli.values import DURATION, PERCENT, PORT
from coordinator.schedulers import CHOICES
from coordinator.workloads import WORKLOADS

FILE = click.Path(dir_okay=False, path_type=Path)
SCHEDULERS = click.Choice(["auto", *CHOICES], case_sensitive=False)
WORKLOAD = click.Choice(WORKLOADS, case_sensitive=False)

OTHER = "The run and its report"  # also takes the options that a command adds


def _option(names: str, takes: str | click.ParamType[Any] | None, help: str, **more: Any) -> click.Option:
    """`takes` is the value's type, or the placeholder for a string; None makes a flag."""
    if takes is None:
        more["is_flag"] = True
    else:
        more["metavar" if isinstance(takes, str) else "type"] = takes
    return click.Option(names.split(), help=help + " Repeatable." * more.get("multiple", False), **more)


GROUPS = {
    "Start with these": [
        _option("--workload", WORKLOAD, "Test the connections that this tool needs, and judge by them."),
        _option("--like", FILE, "Copy the queue, account and resources of this job script or submit file."),
        _option("--nodes", "NODESET|all", "Nodes to test, such as n[01-16],gpu3.  [default: a sample]"),
        _option("--queue", "NAME", "The queue or partition."),
        _option("--account", "NAME", "The account to charge."),
    ],
    "Which nodes": [
        _option("--nodes-file", FILE, "A file of node names or sets."),
        _option("--count", click.IntRange(1, 200_000), "How many nodes to sample.", metavar="N"),
        _option("--group-by", "ATTRIBUTE", "HTCondor: test a few slots per GLIDEIN_Site, for example."),
        _option("--one-job", None, "Test all the nodes in one job, or in the allocation that you are in."),
        _option("--min-coverage", PERCENT, "Pass despite busy or offline nodes if this share was tested."),
    ],
    "The test job": [
        _option("--scheduler", SCHEDULERS, "The batch system.", default="auto", show_default=True),
        _option("--launcher", "COMMAND", "With no scheduler: how to reach a node, such as 'ssh {node}'."),
        _option("--walltime", DURATION, "Its time limit: seconds, or 10m, or 00:10:00.  [default: 5m]"),
        _option("--directive", "LINE", "Add or replace a #SBATCH, #PBS or submit file line.", multiple=True),
        _option("--python", "PATH", "The Python to use on the nodes."),
    ],
    "The network": [
        _option("--target", "HOST:PORT", "A service of yours that nodes must reach.", multiple=True),
        _option("--address", "HOST", "Test only this address or name of the login node.", multiple=True),
        _option("--port", PORT, "Test this port instead of three free ones.", metavar="N", multiple=True),
        _option("--port-range", "LO-HI", "Test a sample of these ports, including both ends."),
        _option("--idle-hold", DURATION, "Leave a connection idle this long, to see if a firewall cuts it."),
        _option("--tunnel-host", "HOST", "Try an ssh tunnel to this name or address of the login node."),
        _option("--dial-timeout", DURATION, "How long to wait for a connection.  [default: 10s]"),
    ],
    "Your software and files": [
        _option("--env", "NAME[=VALUE]", "A variable that must reach a worker unchanged.", multiple=True),
        _option("--prelude", FILE, "Set-up lines to run first, such as `module load`."),
        _option("--wrap", "COMMAND", "Run the test under this command, such as 'mpiexec -n 1'."),
        _option("--import imports", "MODULE", "Compare its version here and on the nodes.", multiple=True),
        _option(
            "--transfer-size",
            "SIZE",
            "Send back a file of this size, such as 8G; 2^32 tries just under and over.",
            multiple=True,
        ),
    ],
    OTHER: [
        _option("--probes", "LIST", "Which to run; see `coordinator probes`.  [default: default]"),
        _option("--dir", click.Path(path_type=Path), "The run folder.  [default: under dialback-runs/]"),
        _option(
            "--config",
            FILE,
            "A TOML file of defaults for these options.",
            is_eager=True,
            expose_value=False,
            callback=config.load,
        ),
        _option("--yes", None, "Do not ask before a costly run."),
        _option("--command-timeout", DURATION, "How long to wait for a scheduler command.  [default: 60s]"),
    ],
}


class PlanCommand(click.Command):
    """A command that takes these options before its own."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params[:0] = [option for group in GROUPS.values() for option in group]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, group in groupby(self.get_params(ctx), _heading_of):
            with formatter.section(heading):
                formatter.write_dl([row for option in group if (row := option.get_help_record(ctx))])


def _heading_of(option: click.Parameter) -> str:
    return next((heading for heading, group in GROUPS.items() if option in group), OTHER)
