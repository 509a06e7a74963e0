"""Findings from what start-up files printed around a job's result."""

import re
from collections.abc import Iterator

from agent.findings.causes.environment import ENV_STARTUP_NOISE
from agent.findings.finding import INFO, WARNING, Finding
from coordinator.diagnosis.job.error_lines import is_error, quoted
from coordinator.diagnosis.no_result.case import Case
from coordinator.diagnosis.survey import Survey
from coordinator.runs.events import OutputRead
from coordinator.runs.harvest import BEFORE

# The remarks of ssh and of schedulers are not the job's.
_LAUNCHER = re.compile(
    r"Warning: Permanently added|Pseudo-terminal will not|X11 forwarding|=>> PBS:|slurmstepd|srun:"
)


def rule(survey: Survey) -> Iterator[Finding]:
    if "environment" not in survey.run.plan.probes:
        return
    for name, surveyed in survey.nodes.items():
        if surveyed.job and surveyed.observed and any(map(_has_stray_output, surveyed.job.outputs.values())):
            case = Case(survey.run, survey.history, surveyed.job, surveyed.node)
            yield from (finding._replace(nodes=(name,)) for finding in _findings(case))


def _has_stray_output(output: OutputRead) -> bool:
    return bool(output.other) or any(note[0] == BEFORE for note in output.notes)


def _findings(case: Case) -> Iterator[Finding]:
    stray = [line for output in case.outputs if output.file.endswith(".err") for line in output.other]
    noise = [line for line in (*case.notes(BEFORE), *stray) if not _LAUNCHER.search(line)]
    if failing := list(filter(is_error, noise)):
        yield Finding(
            ENV_STARTUP_NOISE, WARNING, "shell start-up files fail inside the job", evidence=quoted(failing)
        )
    elif noise:
        summary = "shell start-up files or site scripts print into the job's output"
        yield Finding(ENV_STARTUP_NOISE, INFO, summary, evidence=quoted(noise))
