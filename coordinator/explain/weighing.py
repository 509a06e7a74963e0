"""Which clues stand: success cancels a guess, and so do an orderly shutdown, a baseline and a known cause."""

import re

from agent.findings.causes.jobs import JOB_EXITED_EARLY, SCHED_START_FAILED, WAITS
from agent.findings.causes.logs import LOG_UNEXPLAINED
from agent.findings.explains import SYMPTOMS, explains, is_among
from agent.findings.finding import CERTAINTIES, CONFIRMED, ERROR, POSSIBLE, WARNING
from coordinator.explain.case import Case
from coordinator.explain.cleaning import without_prefixes
from coordinator.explain.clues import Clue
from coordinator.explain.readers import addresses
from probes.text import count

# What workers say when their own workflow stops them.
_BEING_STOPPED = re.compile(
    r"cancelled|sigterm|signal:? 15|missing contact|comm ?closed|during heartbeat", re.I
)


# What a workflow tool says around the error of one of its steps.
_WRAPPER = re.compile(r"Error (?:executing|in rule)|Command error|execution failed|ChildFailedError")

# Warnings of these often foretell a failure. Others, such as noise from start-up files, seldom do.
_FORESIGHT = "dns.* net.* port.* gpu.* node.limit env.bad-setting env.version-mismatch"


def weighed(case: Case, clues: list[Clue]) -> list[Clue]:
    clues = _before_success(case, _beside_good_jobs(case, clues))
    clues = [_before_progress(case, clue) for clue in clues]
    if case.shut_down:
        clues = [_after_shutdown(clue) for clue in clues if not (clue.guess and _is_being_stopped(clue))]
    if case.successes and not case.baseline.files:
        clues = [clue for clue in clues if not clue.guess]
    clues += addresses.borne_out(case.addresses, clues)
    known = [clue for clue in clues if not clue.guess]
    faults = [clue for clue in known if clue.severity == ERROR or clue.cause in WAITS]
    guesses = [clue for clue in clues if clue.guess and all(_goes_deeper(clue, each) for each in faults)]
    if any(clue.severity == ERROR for clue in clues):  # then no guess was outlived
        guesses = [clue._replace(severity=ERROR) for clue in guesses]
    clues = known + (_best(guesses) if guesses else [] if faults else _differences(case))
    return [_come_true(clue, clues) for clue in clues]


def _come_true(clue: Clue, clues: list[Clue]) -> Clue:
    """A warning that would account for every error is their possible cause."""
    if clue.severity != WARNING or not is_among(clue.cause, _FORESIGHT):
        return clue
    errors = [each for each in clues if each.severity == ERROR and each.cause is not JOB_EXITED_EARLY]
    if errors and all(explains(clue.cause, each.cause) for each in errors):
        return clue._replace(severity=ERROR, certainty=POSSIBLE)
    return clue


def _beside_good_jobs(case: Case, clues: list[Clue]) -> list[Clue]:
    """A message that a job which worked also has is not why another failed."""
    if not case.baseline.files or case.files <= case.baseline.files:
        return clues
    kept = [
        clue
        for clue in clues
        if not clue.evidence or not case.baseline.has(without_prefixes(clue.evidence[0].text)[0]) or clue.job
    ]
    if len(kept) < len(clues):
        case.note(f"Set aside: {count(len(clues) - len(kept), 'message')} that jobs which worked also have.")
    return kept


def _before_success(case: Case, clues: list[Clue]) -> list[Clue]:
    """A workflow that says it succeeded has got over its errors, as by trying a step again."""
    kept = []
    for clue in clues:
        file = clue.evidence[0].file if clue.evidence else None
        if clue.severity != ERROR or file not in case.succeeded_files:
            kept.append(clue)
        elif clue.certainty != POSSIBLE:
            kept.append(clue._replace(severity=WARNING) if file in case.workflow_files else clue)
    return kept


def _before_progress(case: Case, clue: Clue) -> Clue:
    if clue.severity != ERROR or clue.certainty == CONFIRMED or not clue.evidence:
        return clue
    where = clue.evidence[0]
    if not 0 < (where.line or 0) < case.still_working.get(where.file or "", 0):
        return clue
    return clue._replace(severity=WARNING, summary=f"{clue.summary}; but the program went on")


def _is_being_stopped(clue: Clue) -> bool:
    doubtful = clue.certainty == POSSIBLE and (clue.severity == ERROR or clue.guess)
    return doubtful and any(_BEING_STOPPED.search(item.text) for item in clue.evidence[:1])


def _after_shutdown(clue: Clue) -> Clue:
    if not _is_being_stopped(clue):
        return clue
    return clue._replace(severity=WARNING, summary=f"{clue.summary}; but the workflow shut down in order")


def _goes_deeper(guess: Clue, fault: Clue) -> bool:
    """Whether the guess can be the reason for a fault that is only a symptom."""
    if fault.cause is JOB_EXITED_EARLY:
        return guess.cause is not LOG_UNEXPLAINED or not guess.job
    symptom = is_among(fault.cause, SYMPTOMS) and not is_among(guess.cause, SYMPTOMS)
    return symptom and fault.cause.code.startswith("sched.") and bool(explains(guess.cause, fault.cause))


def _best(guesses: list[Clue]) -> list[Clue]:
    """One cause: the earliest error that names more than a symptom, as later ones follow from it."""
    best = min(
        guesses,
        key=lambda clue: (
            clue.cause is LOG_UNEXPLAINED,
            CERTAINTIES.index(clue.certainty),
            is_among(clue.cause, SYMPTOMS + " net.idle-dropped"),
            clue.evidence[0].line or 0,
            clue.cause is SCHED_START_FAILED,
        ),
    )
    if best.cause is not LOG_UNEXPLAINED:
        return [best]
    same_file = [clue for clue in guesses if clue.evidence[0].file == best.evidence[0].file]
    last = same_file[-1].evidence[0].line or 0
    burst = [clue for clue in same_file if last - (clue.evidence[0].line or 0) < 30][-4:]
    burst.sort(key=lambda clue: bool(_WRAPPER.search(clue.evidence[0].text)))
    return [burst[0]._replace(evidence=tuple(item for clue in burst for item in clue.evidence))]


def _differences(case: Case) -> list[Clue]:
    lines = case.baseline.only_in_bad()
    if not lines:
        return []
    summary = "no error is printed, but the jobs that worked have no lines like these"
    severity = ERROR if case.baseline_given else WARNING  # in a folder, a job may only be unfinished
    return [
        Clue(
            LOG_UNEXPLAINED, POSSIBLE, summary, tuple(lines), severity=severity, fix="Start from these lines."
        )
    ]
