"""The diagnosis itself."""

from agent.findings.finding import Cause

PROBE_FAILED = Cause(
    "probe.failed",
    "A probe hung, crashed or could not be run, so its check was not done",
    "Run it again. If it fails again, send the run folder, without private/, to dialback's maintainers.",
)
RUN_COLLECTOR_DOWN = Cause(
    "run.collector-down",
    "The collector was down or overloaded when a node tried to connect",
    "Run it again, and keep the collector up until the jobs end.",
)
RUN_INTERRUPTED = Cause(
    "run.interrupted",
    "The coordinator was stopped before the jobs had reported",
    "Go on with `coordinator resume`, or run it again.",
)
RUN_DAMAGED = Cause(
    "run.damaged",
    "A file of the run folder is missing, cut short or could not be written",
    "Use a whole copy of the run folder, or run it again.",
)
RUN_NO_RESULT = Cause(
    "run.no-result",
    "The job left no result, and nothing shows why",
    "Read the job's files in the run folder's output/, and ask the site for the scheduler's log on the node.",
)
LOG_HARMLESS = Cause(
    "log.harmless",
    "A line looks alarming but is not the cause",
    "Ignore it.",
)
