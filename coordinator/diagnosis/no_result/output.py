"""What a job's own output says about its missing result, on any scheduler."""

from agent.findings.causes.environment import ENV_PRELUDE_FAILED
from agent.findings.causes.jobs import JOB_KILLED
from agent.findings.causes.node import NODE_NO_PYTHON
from agent.findings.finding import Finding
from coordinator.diagnosis.no_result.case import LAST_LINES, Case, fault
from coordinator.runs.events import RUNNING
from coordinator.runs.harvest import PRELUDE
from probes.text import duration


def explain(case: Case) -> Finding | None:
    if (why := case.note("no-python")) is not None:
        return fault(NODE_NO_PYTHON, "has no usable Python", why, *_prelude_lines(case))
    return None


def stuck_in_prelude(case: Case, otherwise: Finding) -> Finding | None:
    """Only if it had its full time: a job that someone removed may have been about to go on."""
    timed_out = otherwise.cause == JOB_KILLED and otherwise.subject == "walltime"
    overdue = case.job.phase == RUNNING and case.age > case.run.walltime
    if (
        case.note("prelude-begin") is None
        or case.note("prelude-end") is not None
        or not (timed_out or overdue)
    ):
        return None
    fix = "Look for a line that waits: for a terminal, a lock, or a filesystem that hangs."
    allowed = f"the job was allowed {duration(case.run.walltime)}"
    return fault(ENV_PRELUDE_FAILED, "the set-up lines never finish", allowed, *_prelude_lines(case), fix=fix)


def _prelude_lines(case: Case) -> list[str]:
    return [f"the prelude printed: {line}" for line in case.notes(PRELUDE)[-LAST_LINES:]]
