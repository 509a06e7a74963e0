"""Whether the user's --prelude script and --wrap command let the agent start, by its own account."""

from collections.abc import Iterator

from agent.diagnosis.observed import Observed
from agent.findings.causes.environment import ENV_PRELUDE_FAILED, ENV_VERSION_MISMATCH
from agent.findings.causes.jobs import JOB_CANNOT_EXEC
from agent.findings.finding import ERROR, Finding, evidence
from probes.job.environment import Observation, Settings

# The statuses with which the job script's inner shell says why the agent did not run.
NO_PYTHON = "87"
AGENT_FAILED = "88"
_WITHOUT = "the other probes ran without --prelude and --wrap"


def rule(observed: Observed) -> Iterator[Finding]:
    observation = observed.get(Observation)
    if observation is None:
        return
    ending, _, status = observation.prelude.partition(" ")
    if observation.fallback == NO_PYTHON:
        summary = "there is no usable Python after the --prelude script, or under the --wrap command"
        yield Finding(ENV_VERSION_MISMATCH, ERROR, summary, "python", evidence=evidence(_WITHOUT))
    elif observation.fallback == AGENT_FAILED and not observed.plan.settings_of(Settings).wrap:
        yield failed_prelude("after it, Python cannot run the agent; a low ulimit can cause this", _WITHOUT)
    elif observation.fallback == AGENT_FAILED:
        fix = (
            "Correct the --wrap command. It must run its arguments and pass standard input on to them, "
            "so in a job this must print ok:\necho 'echo ok' | YOUR_WRAP_COMMAND sh"
        )
        summary = "the --wrap command does not start the agent"
        yield Finding(JOB_CANNOT_EXEC, ERROR, summary, "--wrap", evidence=evidence(_WITHOUT), fix=fix)
    elif observation.fallback:
        how = f"it exits early, or its shell is missing or was replaced (status {observation.fallback})"
        yield failed_prelude(how, _WITHOUT)
    elif ending == "exit":
        yield failed_prelude(f"it stops before its end, with status {status}")
    elif status not in ("", "0", "1"):  # 1 is also what a last line such as `[ -f x ] && . x` leaves
        yield failed_prelude(f"its last command ends with status {status}")


def failed_prelude(*texts: str) -> Finding:
    summary = "the --prelude script fails"
    return Finding(ENV_PRELUDE_FAILED, ERROR, summary, "--prelude", evidence=evidence(*texts))
