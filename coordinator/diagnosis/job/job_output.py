"""Finds error messages in a job's output, and reports what shell start-up files printed there."""

import re
from collections.abc import Iterator, Sequence

from agent.findings.causes.environment import ENV_STARTUP_NOISE
from agent.findings.finding import INFO, WARNING, Evidence, Finding, evidence
from coordinator.diagnosis.no_result.case import Case
from coordinator.diagnosis.survey import Survey
from coordinator.runs.events import OutputRead
from coordinator.runs.result_files import BEFORE
from probes.masking import masked

MOST_LINES = 4

# The shell and the loader themselves, and tools that are known to fail with status 0.
SERIOUS = re.compile(
    r"^\S+: (?:line )?\d+: |^-?\S*sh(?::\d+)?: |^\S+: command not found|error while loading shared"
    r"|^error:|lmod has detected|unable to locate a modulefile"
    r"|^critical libmamba|not a conda environment|: (?:unbound variable|parameter not set)$"
    r"|condaerror|commandnotfounderror|could not find conda|^\w*(?:Module|Import)\w*Error: ",
    re.IGNORECASE,
)
# Any program, which puts its name first.
_ERROR = re.compile(
    rf"{SERIOUS.pattern}|^\S+: .*(?:not ?found|no such file|denied|not permitted|cannot |can't |could not "
    r"|illegal|invalid|undefined variable|inappropriate ioctl|no value for \$term|not a tty)"
    r"|^[\w.]+(?:Error|Exception): |^not a tty",
    re.IGNORECASE,
)


def is_error(line: str) -> bool:
    return bool(_ERROR.search(line)) and "File exists" not in line


def quoted(lines: Sequence[str]) -> tuple[Evidence, ...]:
    return evidence(*(f"it printed: {masked(line)}" for line in lines[:MOST_LINES]))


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
        summary = "shell start-up files fail inside the job"
        yield Finding(ENV_STARTUP_NOISE, WARNING, summary, evidence=quoted(failing))
    elif noise:
        summary = "shell start-up files or site scripts print into the job's output"
        yield Finding(ENV_STARTUP_NOISE, INFO, summary, evidence=quoted(noise))
