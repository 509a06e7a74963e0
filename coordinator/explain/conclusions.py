"""From a case to its report."""

from collections import Counter
from pathlib import PurePath

from agent.findings.causes.jobs import (
    JOB_CANNOT_EXEC,
    JOB_EXITED_EARLY,
    JOB_KILLED,
    SCRIPT_EXIT_MASKED,
    WAITS,
)
from agent.findings.causes.own import LOG_HARMLESS
from agent.findings.causes.transfer import TRANSFER_OUTPUT_MISSING
from agent.findings.explains import SYMPTOMS, is_among
from agent.findings.finding import CONFIRMED, ERROR, INFO, LIKELY, POSSIBLE, Cause, Evidence, Finding
from agent.findings.ranking import rank
from agent.findings.report import FAILED, INCOMPLETE, Report, verdict_of
from coordinator.explain.case import Case
from coordinator.explain.clues import Clue
from coordinator.explain.context import same_job, seconds_between
from coordinator.explain.joining import Group, join
from coordinator.explain.next_step import next_step
from coordinator.explain.pages import NEARBY
from coordinator.explain.symptoms import is_symptom, with_usual_reasons
from coordinator.explain.tools import setting_for
from coordinator.explain.triggered_warnings import triggered_warnings
from coordinator.explain.weighing import weighed
from probes.text import count

_MOST_EVIDENCE = 10
_MOST_SUBJECTS = 10
_NOT_TIED_TO_A_JOB = ("procd.", "cgroup.", "vm.", "config.", "sched.auth", "clock.")


def conclude(case: Case) -> Report:
    clues = case.clues
    for reader in case.readers:
        clues = reader.conclude(clues)
    clues = _relevant(case, clues)
    clues = weighed(case, clues)
    clues = [_with_other_files(case, clues, clue) for clue in clues]
    findings = _findings(case, join(_capped(case, clues)))
    _compare_ports(case)
    return Report(_verdict(case, findings), findings, notes=case.notes)


def _relevant(case: Case, clues: list[Clue]) -> list[Clue]:
    kept, aside = [], Counter[str]()
    for clue in clues:
        if reason := _why_irrelevant(case, clue):
            aside[reason] += 1
        else:
            kept.append(clue)
    for reason, number in aside.items():
        case.note(f"Set aside: {count(number, 'message')} {reason}.")
    return kept


def _why_irrelevant(case: Case, clue: Clue) -> str:
    if clue.cause is LOG_HARMLESS:
        return ""
    if clue.job in case.finished:
        return "of jobs that went on to succeed"
    in_daemon_log = clue.time is not None and clue.evidence[0].file not in case.own_files
    if not in_daemon_log or not case.own_jobs or clue.cause.code.startswith(_NOT_TIED_TO_A_JOB):
        return ""
    if clue.job and not any(same_job(clue.job, job) for job in case.own_jobs):
        return "about other jobs"
    if clue.job or clue.time is None or not clue.evidence[0].text[:8].count("/"):
        return ""
    if case.submitted and all(seconds_between(time, clue.time) < 0 for time in case.submitted.values()):
        return "from before the job was submitted"
    return "of daemons, since the job succeeded" if case.own_jobs <= case.finished else ""


def _with_other_files(case: Case, clues: list[Clue], clue: Clue) -> Clue:
    """A clue, with what other files add to it."""
    if clue.cause is TRANSFER_OUTPUT_MISSING:
        return _missing_output(case, clues, clue)
    if clue.cause is JOB_EXITED_EARLY:
        said = [case.last_lines[name] for name in sorted(case.error_files & case.last_lines.keys())]
        missing = any(
            other.cause is TRANSFER_OUTPUT_MISSING and same_job(other.job, clue.job) for other in clues
        )
        summary = clue.summary + ", so the declared output was never written" * missing
        fix = (
            clue.fix or "Look at the job's standard error: the reason is there, not in the scheduler's logs."
        )
        return clue._replace(summary=summary, fix=fix, evidence=(*clue.evidence, *said[:1]))
    if clue.cause is SCRIPT_EXIT_MASKED and not _masking_matters(case, clue):
        return clue._replace(severity=INFO)
    return triggered_warnings(clue, clues) if len(case.own_jobs) <= 1 else clue  # or whose script is it?


def _masking_matters(case: Case, clue: Clue) -> bool:
    """Half of all scripts end in `echo done`: in a report of some other trouble, that is only an aside."""
    if case.finished and case.own_jobs <= case.finished:
        return False
    last = clue.evidence[-1]
    return last.file in case.checked_files or bool(case.successes) or "$?" in last.text


def _missing_output(case: Case, clues: list[Clue], clue: Clue) -> Clue:
    name = PurePath(clue.subject.replace("\\", "/")).name
    failures = (JOB_EXITED_EARLY, JOB_KILLED, JOB_CANNOT_EXEC)
    if any(other.cause in failures and same_job(other.job, clue.job) for other in clues):
        summary = f"the transfer of {name} failed only because the program ended before writing it"
        return clue._replace(
            certainty=LIKELY, summary=summary, rivals=(), fix="Fix the program's own error first."
        )
    success = next((where for job, where in case.successes.items() if same_job(job, clue.job)), None)
    if success is None:
        return clue._replace(summary=clue.summary.replace(clue.subject, name))
    summary = f"the program exited with status 0 and never wrote the declared output {name}"
    return clue._replace(
        certainty=CONFIRMED, summary=summary, rivals=(), fix="", evidence=(*clue.evidence, success)
    )


def _capped(case: Case, clues: list[Clue]) -> list[Clue]:
    """A log with hundreds of addresses or files in trouble still makes a report that can be read."""
    subjects: dict[str, set[str]] = {}
    kept = []
    for clue in clues:
        seen = subjects.setdefault(clue.cause.code, set())
        if clue.subject in seen or len(seen) < _MOST_SUBJECTS:
            seen.add(clue.subject)
            kept.append(clue)
        else:
            case.note(
                f"There is more of {clue.cause.code}; only the first {_MOST_SUBJECTS} subjects are shown."
            )
    return kept


def _findings(case: Case, groups: list[Group]) -> list[Finding]:
    findings = [(_finding(case, group), group) for group in groups]
    ranked = rank(finding for finding, _ in findings)
    earlier = [each for each in ranked[1:] if _comes_first(each, ranked[0])]
    if earlier:
        first = min(earlier, key=lambda each: each.evidence[0].line or 0)
        ranked.insert(0, ranked.pop(ranked.index(first)))
    # Only now, since a plain symptom still ranks above a vague message.
    symptoms = [finding for finding, group in findings if not group.parent and is_symptom(group.lead)]
    return [each._replace(certainty=POSSIBLE) if each in symptoms else each for each in ranked]


def _comes_first(one: Finding, other: Finding) -> bool:
    """In one burst of errors that are as sure as each other, the later follow from the earlier."""
    if not one.evidence or not other.evidence or one.evidence[0].file != other.evidence[0].file:
        return False
    alike = (one.severity, one.certainty) == (other.severity, other.certainty) and one.severity == ERROR
    same_node = not one.nodes or not other.nodes or one.nodes == other.nodes
    ahead = (other.evidence[0].line or 0) - (one.evidence[0].line or 0)
    return alike and same_node and 0 < ahead <= NEARBY and not is_among(one.cause, SYMPTOMS)


def _finding(case: Case, group: Group) -> Finding:
    lead = group.lead._replace(behind=()) if group.parent else with_usual_reasons(group.lead)
    nodes = tuple(sorted({clue.node or clue.printed_on for clue in group.clues} - {""}))
    candidates = [
        *(_candidate(case, "or else", cause, lead, nodes) for cause in lead.rivals),
        *(_candidate(case, "perhaps because", cause, lead, nodes) for cause in lead.behind),
    ]
    one_of_several = (
        len(case.own_jobs) > 1 and not group.parent and {c.job for c in group.clues} == {lead.job} != {""}
    )
    return Finding(
        lead.cause,
        lead.severity,
        f"job {lead.job}: {lead.summary}" if one_of_several else lead.summary,
        lead.subject,
        lead.certainty,
        _evidence(group),
        next_step(lead, nodes, case.scheduler, "" if group.parent else setting_for(lead, case.tools)),
        nodes,
        (*lead.details, *candidates, *_findings(case, group.children)),
        untested=lead.cause in WAITS,
    )


def _evidence(group: Group) -> tuple[Evidence, ...]:
    """The lead's lines, made up to a few with the other clues'. A repeated line is shown once."""
    by_text: dict[str, Evidence] = {}
    for clue in group.clues:
        for item in clue.evidence:
            by_text.setdefault(item.text, item)
    few = 1 if group.lead.severity == INFO else 4
    return tuple(by_text.values())[: min(max(len(group.lead.evidence), few), _MOST_EVIDENCE)]


def _candidate(case: Case, link: str, cause: Cause, clue: Clue, nodes: tuple[str, ...]) -> Finding:
    fix = next_step(clue._replace(cause=cause, certainty=POSSIBLE, fix=""), nodes, case.scheduler)
    return Finding(cause, clue.severity, f"{link}: {_lowered(cause.title)}", certainty=POSSIBLE, fix=fix)


def _lowered(title: str) -> str:
    return title[0].lower() + title[1:] if title[1:2] in " abcdefghijklmnopqrstuvwxyz" else title


def _compare_ports(case: Case) -> None:
    hosts = {endpoint.host for endpoint in case.dialled} & {endpoint.host for endpoint in case.advertised}
    logged, scripted = ({e.port for e in side if e.host in hosts} for side in (case.dialled, case.advertised))
    if hosts and not logged & scripted:
        case.note(
            f"The log's port ({min(logged)}) differs from the script's ({min(scripted)}), "
            "so they come from different attempts."
        )


def _verdict(case: Case, findings: list[Finding]) -> str:
    """Never `ok` merely because nothing was recognised."""
    verdict = verdict_of(findings)
    if verdict in (FAILED, INCOMPLETE):
        return verdict
    succeeded = [
        where for job, where in case.successes.items() if not case.own_jobs or not job or job in case.own_jobs
    ]
    if case.succeeded_files and case.files - case.succeeded_files and not case.own_jobs:
        succeeded = []  # one job's success is not that of the others
    if succeeded and case.own_jobs <= case.successes.keys():
        how = "says that it succeeded" if case.succeeded_files else "ended with status 0"
        case.note(f"The job {how} ({succeeded[0].file}:{succeeded[0].line}).")
        return verdict
    if case.files and case.files == case.checked_files:
        case.note("Only scripts and submit files were read, and checked for known mistakes.")
        return verdict
    serious = "Nothing that makes a job fail" if findings else "Nothing"
    case.note(
        f"{serious} was recognised. Add the job's standard error and the scheduler's log, "
        "or test the nodes with `coordinator run`."
    )
    return INCOMPLETE
