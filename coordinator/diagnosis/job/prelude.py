"""Judges the user's set-up lines by their commands' statuses and by what they printed.

A shell goes on after a command fails, so a prelude that reaches its end may still have failed. Neither sign
is enough alone: `grep` fails harmlessly, and a guarded command may complain.
"""

import re
from collections.abc import Iterator, Sequence

from agent.diagnosis.finding import INFO, LIKELY, WARNING, Finding
from agent.diagnosis.job import startup
from agent.diagnosis.observed import Observed
from coordinator import nodesets
from coordinator.diagnosis.job.printed import COMPLAINT, GRAVE, quoted
from coordinator.diagnosis.silence.case import Case
from coordinator.diagnosis.survey import Survey
from coordinator.runs.harvest import PRELUDE
from probes.job.environment import Observation, Settings
from probes.text import clip

_CANNOT_RUN = (126, 127)
_BASHISM = re.compile(
    r"(source|\[\[|declare|shopt|pushd|function): not found|bad substitution|-o pipefail|\"\(\" unexpected",
    re.IGNORECASE,
)
_UNDEFINED = re.compile(r"\b(module|ml|conda|spack): (command )?not found")
_FIRST_LINE = "the first line of your job script, and of the prelude"
_SEE_OUTPUT = "To see what they print, give --dir a folder that the nodes share."


def rule(survey: Survey) -> Iterator[Finding]:
    for name, case, observed, seen in _set_ups(survey):
        printed = case.notes(PRELUDE)
        complaints = list(filter(COMPLAINT.search, printed))
        # These fold with the findings of the agent's own observations, which have no words to show.
        for finding in list(startup.rule(observed)) or _went_on(seen, case, complaints):
            lines = (
                (complaints or printed or case.printed) if finding.subject == "--prelude" else case.printed
            )
            yield finding._replace(
                evidence=(*finding.evidence, *quoted(lines)),
                fix=_fix(complaints) or finding.fix,
                nodes=(name,),
            )


def notes(survey: Survey) -> Iterator[str]:
    unseen = [name for name, case, _, seen in _set_ups(survey) if seen.failure is None and not case.started]
    if unseen and survey.run.plan.settings_of(Settings).prelude:
        who = clip(nodesets.fold(unseen), 60)
        yield f"Untested on {who}: whether a set-up line before the last one fails. {_SEE_OUTPUT}"


def _set_ups(survey: Survey) -> Iterator[tuple[str, Case, Observed, Observation]]:
    settings = survey.run.plan.settings_of(Settings)
    for name, surveyed in survey.nodes.items() if settings.prelude or settings.wrap else ():
        if surveyed.job and surveyed.observed and (seen := surveyed.observed.get(Observation)):
            yield name, Case(survey.run, survey.history, surveyed.job, surveyed.node), surveyed.observed, seen


def _went_on(seen: Observation, case: Case, complaints: Sequence[str]) -> list[Finding]:
    """Of lines that reached their end."""
    is_grave = any(map(GRAVE.search, complaints))
    if seen.failure is None:  # dash, which tells only the last status
        fails = is_grave or (complaints and seen.prelude != "end 0")
        return [startup.failed_prelude()] if fails else [_doubt(WARNING)] if complaints else []
    if not seen.failure:
        return [_doubt(WARNING)] if is_grave else []
    status = f"a command ends with status {seen.failure}"
    if seen.failure in _CANNOT_RUN and not case.started:
        return [startup.failed_prelude(f"{status}, as a missing one does")._replace(fix=_SEE_OUTPUT)]
    if complaints:
        return [startup.failed_prelude(status)]
    is_quiet = case.started and not case.notes(PRELUDE) and seen.failure not in _CANNOT_RUN
    return [_doubt(INFO if is_quiet else WARNING, status)]


def _doubt(severity: str, *texts: str) -> Finding:
    summary = "a command of the set-up lines fails, and they go on"
    fix = "If the worker does not need that command, end it with `2>/dev/null || true`."
    return startup.failed_prelude(*texts)._replace(
        severity=severity, summary=summary, certainty=LIKELY, fix=fix
    )


def _fix(complaints: Sequence[str]) -> str:
    if any(map(_BASHISM.search, complaints)):
        return f"These lines need bash. Make this {_FIRST_LINE}:\n#!/bin/bash"
    if any(map(_UNDEFINED.search, complaints)):
        return (
            "A job's script is no login shell, so that command is not defined there. Source the file that "
            f"defines it first, or make this {_FIRST_LINE}:\n#!/bin/bash -l"
        )
    return ""
