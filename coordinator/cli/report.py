"""report."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from coordinator import workloads
from coordinator.cli.output import flag, report_options, show_run, without_gc
from coordinator.errors import BadInput
from coordinator.workloads import IN_JOB, PLAIN, PROXY, REVERSE_TUNNEL, TOOLS, TUNNEL, WAYS, WORKLOADS

if TYPE_CHECKING:
    from coordinator.runs.folder import RunFolder

_TUNNEL = "test it with `coordinator run --probes default,tunnel` and the same --workload"
_TO_TEST = {
    IN_JOB: "it needs a scheduler whose jobs span nodes, and two nodes that were tested at the same time",
    PROXY: "it is for --for env, after `coordinator run --probes default,via_proxy`",
    TUNNEL: _TUNNEL,
    REVERSE_TUNNEL: _TUNNEL,
}


@click.command()
@click.argument("run_folder", metavar="[RUN]", type=click.Path(path_type=Path), required=False)
@click.option(
    "--for",
    "tool",
    type=click.Choice(list(TOOLS), case_sensitive=False),
    help="Print this tool's settings instead, from what was seen to work.",
)
@click.option(
    "--workload",
    type=click.Choice(WORKLOADS, case_sensitive=False),
    help="Judge the run by what this tool needs.  [default: the run's own]",
)
@click.option("--way", type=click.Choice(WAYS), help="With --for: use this way through, not the simplest.")
@click.option("--job-script", is_flag=True, help="With --for: print the job that holds manager and workers.")
@report_options
@without_gc()
def report(
    run_folder: Path | None,
    tool: str | None,
    workload: str | None,
    way: str | None,
    job_script: bool,
    format_name: str,
    output: Path | None,
) -> int:
    """Report on a run (by default, the latest)."""
    from coordinator.runs.folder import RunFolder, latest

    if tool and (format_name != "text" or flag("redact")):
        other = "--redact" if flag("redact") else f"--format {format_name}"
        raise BadInput(f"--for {tool} prints settings to paste, so it cannot take {other}")
    if workload and tool not in (None, PLAIN, workload):
        raise BadInput(f"--for {tool} does not go with --workload {workload}")
    if (way or job_script) and not tool:
        raise BadInput(f"--{'way' if way else 'job-script'} needs --for TOOL")
    if job_script and way not in (None, IN_JOB):
        raise BadInput(f"--job-script does not go with --way {way}")
    folder = RunFolder(run_folder) if run_folder else latest()
    if tool is None:
        return show_run(folder, format_name, output, workload or "")
    return _print_settings(
        folder, tool, workload or "", IN_JOB if job_script else way or "", job_script, output
    )


def _print_settings(
    folder: "RunFolder", tool: str, named: str, way: str, job_script: bool, output: Path | None
) -> int:
    from agent.findings.report import EXIT_CODES, INCOMPLETE
    from coordinator.diagnosis.reporting import report_and_solution
    from coordinator.diagnosis.survey import Survey
    from coordinator.render import emit
    from coordinator.render.settings import settings_for
    from coordinator.runs.contents import read_contents

    contents = read_contents(folder)
    # The plain variables spell out the run's own remedy, where that has an address.
    own = named or contents.run.workload
    judged = own if tool == PLAIN and workloads.workload(own).manager else tool
    survey = Survey(contents, judged, only_for_settings=judged != named, way=way)
    diagnosis, solution = report_and_solution(survey)
    if way and solution.remedy.way != way:
        raise BadInput(
            f"this run did not see the way {way} work for {survey.workload.title}; {_TO_TEST[way]}"
        )
    if job_script:
        emit(solution.remedy.job_script or "", output)
        return 0
    settings = settings_for(tool, diagnosis, solution, survey)
    emit(settings.text, output)
    return EXIT_CODES[diagnosis.verdict] or (0 if settings.are_any else EXIT_CODES[INCOMPLETE])
