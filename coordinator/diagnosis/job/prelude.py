"""Judges the user's --prelude script by its commands' exit statuses and by what it printed.

A shell goes on after a command fails, so a prelude that reaches its end may still have failed. Neither sign
is enough alone: `grep` fails harmlessly, and `cmd || true` may print an error.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agent.diagnosis.observed import Observed
from agent.findings.finding import INFO, LIKELY, WARNING, Evidence, Finding, evidence
from coordinator import nodesets
from coordinator.diagnosis.job import startup
from coordinator.diagnosis.job.job_output import SERIOUS, is_error, quoted
from coordinator.diagnosis.job.prelude_causes import UNDEFINED, missing_in, read
from coordinator.diagnosis.job.prelude_lines import Line, lines_of, tidied
from coordinator.diagnosis.no_result.case import Case
from coordinator.diagnosis.survey import Survey
from coordinator.schedulers import adapter_or_plain
from probes.job.environment import Observation, Settings
from probes.masking import masked
from probes.text import clip

_CANNOT_RUN = (126, 127)
MOST_LINES = 3


class _Failure(NamedTuple):
    finding: Finding
    missing: str = ""  # what the node lacks


def rule(survey: Survey) -> Iterator[Finding]:
    nodes_by_lack: dict[tuple[str, str], list[_Failure]] = defaultdict(list)
    sound = []
    for name, case, observed, seen in _cases(survey):
        failures = list(_failures(case, observed, seen))
        if all(each.finding.severity == INFO for each in failures):
            sound.append(name)
        for each in failures:
            finding = each.finding._replace(nodes=(name,))
            nodes_by_lack[finding.subject, each.missing].append(each._replace(finding=finding))
    for (subject, missing), alike in nodes_by_lack.items():
        names = [each.finding.nodes[0] for each in alike]
        works = evidence(f"{subject} works on {clip(nodesets.fold(sound), 60)}" * bool(sound))
        fix = _supply(survey, missing, names, sound) if missing else ""
        for finding, _ in alike:
            if finding.severity != INFO:
                # Where other nodes have it, the script is right as it is.
                is_lack = missing and (sound or not finding.fix)
                finding = finding._replace(
                    evidence=(*finding.evidence, *works), fix=fix if is_lack else finding.fix
                )
            yield finding


def _failures(case: Case | None, observed: Observed, seen: Observation) -> Iterator[_Failure]:
    lines, printed = lines_of(case, seen), tidied(case.printed if case else ())
    own = list(startup.rule(observed))
    for finding in own or _ignored_failures(seen, lines, _why_no_output(case)):
        if finding.subject == "--prelude":
            yield _of_prelude(finding, lines, printed, stopped=seen.prelude.startswith("exit"))
        else:
            yield _of_wrap(finding, seen, lines, printed)


def _of_prelude(
    finding: Finding, lines: Sequence[Line], other_output: Sequence[str], stopped: bool
) -> _Failure:
    last = [line for line in lines if line.text][-1:] if stopped else []
    faulty = [line for line in lines if line.is_faulty and line not in last]
    # A thing that is missing is often one that an earlier line should have provided.
    blamed = [*faulty, *last] if last and read(last[0]).missing else [*last, *faulty]
    blamed = blamed or sorted(lines, key=lambda line: (not line.errors, -line.status))[:1]
    if not blamed:
        return _Failure(finding._replace(evidence=(*finding.evidence, *quoted(other_output))))
    reading = read(blamed[0])
    words = [item for line in blamed[:MOST_LINES] for item in _quote(line)]
    if not any(line.printed for line in blamed):  # such as an `exit` after an `echo` that says why
        words += [item for line in lines if line.printed for item in _quote(line)][-2:]
    finding = finding._replace(evidence=(*words, *finding.evidence))
    if finding.severity == INFO:
        return _Failure(finding)
    summary = reading.summary or (reading.missing and f"the --prelude script cannot find {reading.missing}")
    explained = finding._replace(
        fix=reading.fix or finding.fix * (not reading.missing), prelude=reading.prelude
    )
    return _Failure(explained._replace(summary=summary or finding.summary), reading.missing)


def _of_wrap(finding: Finding, seen: Observation, lines: Sequence[Line], printed: Sequence[str]) -> _Failure:
    earlier = [item for line in lines if line.is_faulty for item in _quote(line)]
    errors = list(filter(is_error, printed)) or printed
    words = (*earlier, *evidence(f"--wrap {masked(seen.wrap)}" * bool(seen.wrap)), *quoted(errors[-2:]))
    finding = finding._replace(evidence=(*words, *finding.evidence))
    missing = missing_in(errors) if finding.subject == "--wrap" else ""
    if not missing:
        return _Failure(finding)
    fix = "Correct the --prelude line first: the --wrap command may depend on it." * bool(earlier)
    return _Failure(finding._replace(fix=fix, summary=f"--wrap cannot find {missing}"), missing)


def _quote(line: Line) -> tuple[Evidence, ...]:
    place = f"line {line.number} ends with status {line.status}: {line.text}" if line.text else ""
    said = (line.errors or line.printed)[-2:]
    if line.number and not line.text:
        return evidence(*(f"line {line.number} printed: {text}" for text in said))
    return (*evidence(place), *quoted(said))


def _supply(survey: Survey, missing: str, lacking: Sequence[str], sound: Sequence[str]) -> str:
    if not sound:
        return f"No tested node has {missing}. Correct its name, or put it where the nodes can see it."
    answered = survey.answered()
    hosts, working = ([answered[name].result.node for name in names] for names in (lacking, sound))
    exclusion = "\n".join(adapter_or_plain(survey.run.scheduler).exclusion(hosts, working))
    return f"Put {missing} where all nodes can see it, or use only those that have it. {exclusion}"


def notes(survey: Survey) -> Iterator[str]:
    without_output = defaultdict(list)
    for name, case, _, seen in _cases(survey) if survey.run.plan.settings_of(Settings).prelude else ():
        if seen.failure is None and (why := _why_no_output(case)):
            without_output[why].append(name)
    for why, names in without_output.items():
        who = clip(nodesets.fold(names), 60)
        yield f"Untested on {who}: whether a --prelude line before the last fails. {why}"


def _why_no_output(case: Case | None) -> str:
    if not (case and case.started):
        return "To see what the script prints, give --dir a folder that the nodes share."
    if (case.note("prelude-end") or "").endswith("redirected"):
        return "The script redirects its errors: read them there, or remove the redirection."
    return ""


def _cases(survey: Survey) -> Iterator[tuple[str, Case | None, Observed, Observation]]:
    settings = survey.run.plan.settings_of(Settings)
    for name, surveyed in survey.nodes.items() if settings.prelude or settings.wrap else ():
        if surveyed.observed and (seen := surveyed.observed.get(Observation)):
            case = Case(survey.run, survey.history, surveyed.job, surveyed.node) if surveyed.job else None
            yield name, case, surveyed.observed, seen


def _ignored_failures(seen: Observation, lines: Sequence[Line], why_no_output: str) -> list[Finding]:
    """For a prelude that ran to its end."""
    errors = [error for line in lines for error in line.errors]
    is_quoted = any(line.text and line.status == seen.failure for line in lines)
    status = f"a command ends with status {seen.failure}" if seen.failure and not is_quoted else ""
    is_serious, is_missing = any(map(SERIOUS.search, errors)), seen.failure in _CANNOT_RUN
    if seen.failure is None:  # dash, which tells only each line's last status
        fails = any(line.is_faulty for line in lines) or bool(errors and seen.prelude != "end 0")
        fails |= bool(why_no_output) and any(line.status in _CANNOT_RUN for line in lines)
    else:
        fails = bool((seen.failure and errors) or (is_missing and why_no_output))
    if fails or any(map(UNDEFINED.search, errors)):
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
