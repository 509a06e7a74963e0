"""Findings from what a job printed around its result: start-up files, the prelude, and the wrap command."""

import re
from collections.abc import Iterator, Sequence

from agent.diagnosis.causes.environment import ENV_STARTUP_NOISE
from agent.diagnosis.finding import INFO, WARNING, Evidence, Finding, evidence
from agent.diagnosis.job import startup
from agent.diagnosis.observed import Observed
from coordinator.diagnosis.silence.case import Case
from coordinator.diagnosis.survey import Survey
from coordinator.runs.events import OutputRead
from coordinator.runs.harvest import BEFORE, PRELUDE

MOST_LINES = 4

_SHELL_ERROR = re.compile(
    r"not found|no such file or directory|permission denied|cannot open|can't open"
    r"|syntax error|bad substitution|illegal option|bad variable name|not a valid identifier"
    r"|unbound variable|parameter not set|undefined variable"
    r"|inappropriate ioctl|no value for \$term|not a tty"
    r"|^error:|lmod has detected|unable to locate a modulefile"
    r"|condaerror|commandnotfounderror|could not find conda",
    re.IGNORECASE,
)
_BASHISM = re.compile(
    r"(source|\[\[|declare|shopt|pushd|function): not found|bad substitution|-o pipefail|\"\(\" unexpected",
    re.IGNORECASE,
)
_UNDEFINED = re.compile(r"\b(module|ml|conda|spack): (command )?not found")
# ssh's own remarks are not the job's.
_LAUNCHER = re.compile(
    r"Warning: Permanently added|Pseudo-terminal will not|X11 forwarding|=>> PBS:|slurmstepd|srun:"
)


def rule(survey: Survey) -> Iterator[Finding]:
    if "environment" not in survey.run.plan.probes:
        return
    for name, surveyed in survey.nodes.items():
        if surveyed.job and surveyed.observed and any(map(_is_talkative, surveyed.job.outputs.values())):
            case = Case(survey.run, survey.history, surveyed.job, surveyed.node)
            yield from (finding._replace(nodes=(name,)) for finding in _findings(case, surveyed.observed))


def _is_talkative(output: OutputRead) -> bool:
    return bool(output.other) or any(note[0] in (BEFORE, PRELUDE) for note in output.notes)


def _findings(case: Case, observed: Observed) -> Iterator[Finding]:
    known = list(startup.rule(observed))
    errors = [line for line in case.notes(PRELUDE) if _SHELL_ERROR.search(line)]
    # These fold with the findings of the agent's own observations, which have no words to show.
    for finding in known or ([startup.failed_prelude()] if errors else []):
        lines = (errors or case.notes(PRELUDE)) if finding.subject == "--prelude" else case.printed
        yield finding._replace(evidence=_quoted(lines), fix=_prelude_fix(errors) or finding.fix)
    stray = [line for output in case.outputs if output.file.endswith(".err") for line in output.other]
    noise = [line for line in (*case.notes(BEFORE), *stray) if not _LAUNCHER.search(line)]
    if failing := [line for line in noise if _SHELL_ERROR.search(line)]:
        yield Finding(
            ENV_STARTUP_NOISE, WARNING, "start-up files fail inside the job", evidence=_quoted(failing)
        )
    elif noise:
        summary = "start-up files, or the site, print into the job's output"
        yield Finding(ENV_STARTUP_NOISE, INFO, summary, evidence=_quoted(noise))


def _quoted(lines: Sequence[str]) -> tuple[Evidence, ...]:
    return evidence(*(f"it printed: {line}" for line in lines[:MOST_LINES]))


def _prelude_fix(errors: Sequence[str]) -> str:
    if any(map(_BASHISM.search, errors)):
        return (
            "These lines need bash. Make this the first line of your job script, and of the "
            "prelude:\n#!/bin/bash"
        )
    if any(map(_UNDEFINED.search, errors)):
        return (
            "A job's shell reads no profile, so that command is not defined. Source the file that defines it "
            "first, or make this the first line of your job script, and of the prelude:\n#!/bin/bash -l"
        )
    return ""
