"""What a job's own output says about its missing result, on any scheduler."""

import re

from agent.findings.causes.environment import ENV_PRELUDE_FAILED
from agent.findings.causes.jobs import JOB_KILLED
from agent.findings.causes.node import FS_NOT_SHARED, NODE_NO_PYTHON
from agent.findings.finding import LIKELY, Finding
from coordinator.diagnosis.no_result.case import LAST_LINES, Case, fault
from coordinator.runs.events import RUNNING
from coordinator.runs.hostnames import same_host
from coordinator.runs.result_files import PRELUDE
from probes.probe import WINDOWS
from probes.text import duration

_NO_SCRIPT = re.compile(r"(?i)(cannot|can't) open \S*private/job\.sh|private/job\.sh: No such file")
_ON_WINDOWS = (
    "Ask the site to install Python for all users, or name one with --python 'C:\\PATH\\python.exe'. "
    "If your jobs are for Linux, --like with their submit file leaves Windows nodes out."
)


def explain(case: Case) -> Finding | None:
    if (why := case.note("no-python")) is not None:
        if case.note("platform") == WINDOWS:
            return fault(NODE_NO_PYTHON, "runs Windows, and has no usable Python", why, fix=_ON_WINDOWS)
        return fault(NODE_NO_PYTHON, "has no usable Python", why, *_prelude_lines(case))
    return _script_out_of_reach(case)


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


def _script_out_of_reach(case: Case) -> Finding | None:
    """Where a task gets no standard input, the other nodes of one job read the script from the run folder."""
    if case.node is None or case.job.job.size == 1 or case.started:
        return None
    outputs = case.job.outputs.values()
    tasks = [
        note[-1].partition(" ")[0] for output in outputs for note in output.notes if note[:1] == ("task",)
    ]
    complaints = [line for output in outputs for line in output.other if _NO_SCRIPT.search(line)]
    if complaints and any(
        same_host(task, name) for task in tasks for name in (case.node.host, *case.node.aliases)
    ):
        return fault(
            FS_NOT_SHARED,
            "cannot read the run folder, which --one-job needs here",
            complaints[0],
            certainty=LIKELY,
            fix="Put the run folder on a shared filesystem with --dir, or leave --one-job out.",
        )
    return None
