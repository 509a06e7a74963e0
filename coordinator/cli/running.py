"""run, generate, submit and resume."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from coordinator.cli.output import flag, report_options, show, show_run
from coordinator.cli.plan_options import PlanCommand
from coordinator.cli.values import DURATION
from coordinator.render import emit

if TYPE_CHECKING:
    from coordinator.runs.folder import RunFolder

OUTAGE_TIMEOUT = 60.0  # for a scheduler that is down before anything has been submitted

run_argument = click.argument("run_folder", metavar="RUN", type=click.Path(path_type=Path))
_timeout = click.option(
    "--timeout",
    type=DURATION,
    help="Remove the jobs after this long.  [default: 10m; in the background, 24h]",
)
_detach = click.option(
    "--detach", is_flag=True, help="Keep running in the background, even after you log out."
)
_yes = click.option("--yes", is_flag=True, help="Do not ask before a costly run.")


@click.command(cls=PlanCommand)
@_timeout
@_detach
@report_options
def run(timeout: float | None, detach: bool, format_name: str, output: Path | None, **given: Any) -> int:
    """Send a small test job to some nodes, and report what fails and why.

    \b
    Test with the queue, account and resources of your own job script:
      coordinator run --like job.sh
    Test whether 16 nodes can reach a service of yours:
      coordinator run --nodes 'n[01-16]' --target login1:8786
    """
    from coordinator.diagnosis.reporting import scheduler_down
    from coordinator.engine import startup
    from coordinator.options import Options
    from coordinator.planning.cluster import named_nodes
    from coordinator.schedulers.commands import SchedulerDown

    options = Options.from_given(given)
    try:
        folder = startup.prepare(
            options, to_submit=True, timeout=min(timeout or OUTAGE_TIMEOUT, OUTAGE_TIMEOUT)
        )
    except SchedulerDown as outage:
        return show(scheduler_down(str(outage), named_nodes(options) or ()), format_name, output)
    return _start(folder, timeout, detach, format_name, output)


@click.command(cls=PlanCommand)
@click.option("--pilots", is_flag=True, help="Plan no jobs: pilots that you start will report to `serve`.")
def generate(**given: Any) -> int:
    """Write a run folder and its job scripts; submit nothing.

    \b
    Write the test jobs, to read them before you submit:
      coordinator generate --like job.sh --dir trial
    Prepare a run for pilot jobs that you start yourself:
      coordinator generate --pilots --dir pilots
    """
    from coordinator.diagnosis.reporting import scheduler_down
    from coordinator.engine import progress, startup
    from coordinator.options import Options
    from coordinator.schedulers.commands import SchedulerDown

    try:
        folder = startup.prepare(Options.from_given(given), to_submit=False, timeout=0)
    except SchedulerDown as outage:
        return show(scheduler_down(str(outage), ()), "text", None)
    if given["pilots"]:
        progress.say(f"Give pilots {folder}/private/pilot.json, then: coordinator serve {folder}")
    else:
        progress.say(f"Read {folder}/private/job.sh, then: coordinator submit {folder}")
    emit(f"{folder}\n", None)
    return 0


@click.command()
@run_argument
@_timeout
@_yes
def submit(run_folder: Path, timeout: float | None, yes: bool) -> int:
    """Submit a generated run, and collect its results in the background."""
    from coordinator.engine import startup

    folder = startup.reopen(run_folder, yes, must_be_new=True)
    return _start(folder, timeout, True, "text", None)


@click.command()
@run_argument
@_timeout
@_detach
@_yes
@click.option("--detached", is_flag=True, hidden=True, help="This is the coordinator that --detach starts.")
@report_options
def resume(
    run_folder: Path,
    timeout: float | None,
    detach: bool,
    detached: bool,
    yes: bool,
    format_name: str,
    output: Path | None,
) -> int:
    """Continue a run whose coordinator has died."""
    from coordinator.engine import startup

    folder = startup.reopen(run_folder, yes, must_be_new=False)
    return _start(folder, timeout, detach, format_name, output, detached)


def _start(
    folder: "RunFolder",
    timeout: float | None,
    detach: bool,
    format_name: str,
    output: Path | None,
    detached: bool = False,
) -> int:
    import trio

    from coordinator.engine import background, commands, progress

    report = ["--format", format_name, *(f"--{name}" for name in ("redact", "full") if flag(name))]
    report += [f"--output={output.absolute()}"] if output else []
    if not detach:
        trio.run(commands.execute, folder, folder.read_run(), timeout, detached)
    elif background.detach(folder, folder.read_run(), timeout, report):
        progress.say(f"Running in the background. Follow it with: coordinator status {folder}")
        if output:
            progress.say(f"The report will be written to {output} when the run ends.")
        emit(f"{folder}\n", None)
        return 0
    return show_run(folder, format_name, output)
