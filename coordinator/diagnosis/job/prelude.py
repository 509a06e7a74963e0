"""Judges the user's --prelude script by its commands' exit statuses and by what it printed.

A shell goes on after a command fails, so a prelude that reaches its end may still have failed. Neither sign
is enough alone: `grep` fails harmlessly, and `cmd || true` may print an error.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from agent.diagnosis.job import startup
from agent.diagnosis.observed import Observed
from agent.findings.finding import INFO, LIKELY, WARNING, Finding
from coordinator import nodesets
from coordinator.diagnosis.job.job_output import SERIOUS, is_error, quoted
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
    for name, case, observed, seen in _cases(survey):
        printed = case.notes(PRELUDE)
        errors = list(filter(is_error, printed))
        # These fold with the findings of the agent's own observations, which have no output to quote.
        for finding in list(startup.rule(observed)) or _ignored_failures(seen, errors, _why_no_output(case)):
            lines = (errors or printed or case.printed) if finding.subject == "--prelude" else case.printed
            words = quoted([_PLACE.sub(r"\1: ", line) for line in lines])
            fix = _fix(errors) or finding.fix
            yield finding._replace(evidence=(*finding.evidence, *words), fix=fix, nodes=(name,))


def notes(survey: Survey) -> Iterator[str]:
    without_output = defaultdict(list)
    for name, case, _, seen in _cases(survey) if survey.run.plan.settings_of(Settings).prelude else ():
        if seen.failure is None and (why := _why_no_output(case)):
            without_output[why].append(name)
    for why, names in without_output.items():
        who = clip(nodesets.fold(names), 60)
        yield f"Untested on {who}: whether a --prelude line before the last fails. {why}"


def _why_no_output(case: Case) -> str:
    if not case.started:
        return "To see what the script prints, give --dir a folder that the nodes share."
    if (case.note("prelude-end") or "").endswith("redirected"):
        return "The script redirects its errors: read them there, or remove the redirection."
    return ""


def _cases(survey: Survey) -> Iterator[tuple[str, Case, Observed, Observation]]:
    settings = survey.run.plan.settings_of(Settings)
    for name, surveyed in survey.nodes.items() if settings.prelude or settings.wrap else ():
        if surveyed.job and surveyed.observed and (seen := surveyed.observed.get(Observation)):
            yield name, Case(survey.run, survey.history, surveyed.job, surveyed.node), surveyed.observed, seen


def _ignored_failures(seen: Observation, errors: Sequence[str], why_no_output: str) -> list[Finding]:
    """For a prelude that ran to its end."""
    status = f"a command ends with status {seen.failure}" if seen.failure else ""
    is_serious, is_missing = any(map(SERIOUS.search, errors)), seen.failure in _CANNOT_RUN
    if seen.failure is None:  # dash, which tells only the last status
        fails = is_serious or (errors and seen.prelude != "end 0")
    else:
        fails = (seen.failure and errors) or (is_missing and why_no_output)
    if fails or any(map(_UNDEFINED.search, errors)):
        return [startup.failed_prelude(status)._replace(fix="" if errors else why_no_output)]
    if not (seen.failure or errors):
        return []
    # Status 1 is how tools such as grep say no, and a command under `if` or `||` was expected to fail.
    is_ordinary = seen.failure in (0, 1) and not is_serious and not (seen.failure and why_no_output)
    doubt = startup.failed_prelude(status)._replace(
        severity=INFO if is_ordinary else WARNING,
        summary="a command in the --prelude script fails, but the script continues",
        certainty=LIKELY,
        fix=why_no_output or "Correct that command, or add `2>/dev/null || true` if it is not needed.",
    )
    return [doubt]


def _fix(errors: Sequence[str]) -> str:
    if any(map(_BASHISM.search, errors)):
        return f"The script needs bash. Make this {_FIRST_LINE}:\n#!/bin/bash"
    if any(map(_UNDEFINED.search, errors)):
        return (
            "A job script is not a login shell, so that command is not defined there. Source the file that "
            f"defines it first, or make this {_FIRST_LINE}:\n#!/bin/bash -l"
        )
    return ""
