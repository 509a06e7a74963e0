"""Why a job that a launcher started left no result."""

from agent.findings.causes.jobs import SCHED_START_FAILED
from agent.findings.finding import Finding
from coordinator.diagnosis.no_result.case import Case, fault, killed_at
from probes.text import duration


def explain(case: Case) -> Finding | None:
    if case.started or not (case.number("exit") or case.fact("walltime")):
        return aftermath(case)
    ending = f"exit status {case.fact('exit')}" if case.number("exit") else "it hung until the walltime"
    return fault(
        SCHED_START_FAILED,
        "the launcher could not start a shell there",
        *case.last_lines(),
        ending,
        fix="Run the launcher by hand, with `true` as its command, and fix the error that it prints. It must "
        "not prompt.",
    )


def aftermath(case: Case) -> Finding | None:
    if case.fact("walltime"):
        return killed_at("walltime", f"the limit was {duration(case.number('walltime'))}")
    return None


def was_removed(case: Case) -> bool:
    return False  # nothing records who ends a process
