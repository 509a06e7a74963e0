"""Judges the user's set-up lines by their commands' statuses and by what they printed.

A shell goes on after a command fails, so a prelude that reaches its end may still have failed. Neither sign
is enough alone: `grep` fails harmlessly, and a guarded command may complain.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from agent.diagnosis.job import startup
from agent.diagnosis.observed import Observed
from agent.findings.finding import INFO, LIKELY, WARNING, Finding
from coordinator import nodesets
from coordinator.diagnosis.job.printed import GRAVE, is_complaint, quoted
from coordinator.diagnosis.no_result.case import Case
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
# Such a line number is of our own script, and so of no use to the reader.
_PLACE = re.compile(r"^(main|(?:\S*/)?[a-z]{0,2}sh): (?:eval: )?(?:line )?\d+: (?:eval: )?")


def rule(survey: Survey) -> Iterator[Finding]:
    for name, case, observed, seen in _set_ups(survey):
        printed = case.notes(PRELUDE)
        complaints = list(filter(is_complaint, printed))
        # These fold with the findings of the agent's own observations, which have no words to show.
        for finding in list(startup.rule(observed)) or _went_on(seen, complaints, _why_unheard(case)):
            lines = (
                (complaints or printed or case.printed) if finding.subject == "--prelude" else case.printed
            )
            words = quoted([_PLACE.sub(r"\1: ", line) for line in lines])
            fix = _fix(complaints) or finding.fix
            yield finding._replace(evidence=(*finding.evidence, *words), fix=fix, nodes=(name,))


def notes(survey: Survey) -> Iterator[str]:
    unheard = defaultdict(list)
    for name, case, _, seen in _set_ups(survey) if survey.run.plan.settings_of(Settings).prelude else ():
        if seen.failure is None and (why := _why_unheard(case)):
            unheard[why].append(name)
    for why, names in unheard.items():
        who = clip(nodesets.fold(names), 60)
        yield f"Untested on {who}: whether a set-up line before the last fails. {why}"


def _why_unheard(case: Case) -> str:
    if not case.started:
        return "To see what they print, give --dir a folder that the nodes share."
    if (case.note("prelude-end") or "").endswith("redirected"):
        return "They send their errors elsewhere: read them there, or leave that redirection out."
    return ""


def _set_ups(survey: Survey) -> Iterator[tuple[str, Case, Observed, Observation]]:
    settings = survey.run.plan.settings_of(Settings)
    for name, surveyed in survey.nodes.items() if settings.prelude or settings.wrap else ():
        if surveyed.job and surveyed.observed and (seen := surveyed.observed.get(Observation)):
            yield name, Case(survey.run, survey.history, surveyed.job, surveyed.node), surveyed.observed, seen


def _went_on(seen: Observation, complaints: Sequence[str], why_unheard: str) -> list[Finding]:
    """Of lines that reached their end."""
    status = f"a command ends with status {seen.failure}" if seen.failure else ""
    is_grave, is_missing = any(map(GRAVE.search, complaints)), seen.failure in _CANNOT_RUN
    if seen.failure is None:  # dash, which tells only the last status
        fails = is_grave or (complaints and seen.prelude != "end 0")
    else:
        fails = (seen.failure and complaints) or (is_missing and why_unheard)
    if fails or any(map(_UNDEFINED.search, complaints)):
        return [startup.failed_prelude(status)._replace(fix="" if complaints else why_unheard)]
    if not (seen.failure or complaints):
        return []
    # Status 1 is how grep and its like say no, and a command that was guarded was expected to fail.
    is_ordinary = seen.failure in (0, 1) and not is_grave and not (seen.failure and why_unheard)
    doubt = startup.failed_prelude(status)._replace(
        severity=INFO if is_ordinary else WARNING,
        summary="a command of the set-up lines fails, and they go on",
        certainty=LIKELY,
        fix=why_unheard or "Mend it. If the worker does not need it, end it with `2>/dev/null || true`.",
    )
    return [doubt]


def _fix(complaints: Sequence[str]) -> str:
    if any(map(_BASHISM.search, complaints)):
        return f"These lines need bash. Make this {_FIRST_LINE}:\n#!/bin/bash"
    if any(map(_UNDEFINED.search, complaints)):
        return (
            "A job's script is no login shell, so that command is not defined there. Source the file that "
            f"defines it first, or make this {_FIRST_LINE}:\n#!/bin/bash -l"
        )
    return ""
