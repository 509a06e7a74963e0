"""Findings about the variables that a pilot's worker needs."""

from typing import Iterator

from agent.diagnosis.observed import Observed
from agent.findings.causes.environment import ENV_MANGLED, ENV_MISSING, ENV_NOT_EXPORTED
from agent.findings.finding import ERROR, POSSIBLE, Finding
from probes.pilot import inheritance


def rule(observed: Observed) -> Iterator[Finding]:
    seen = observed.get(inheritance.Observation)
    if seen is None:
        return
    for name in seen.missing:
        fix = f"Write `export {name}=...` in the pilot script, before the worker starts."
        # A child process cannot tell an unexported variable from one that was never set.
        summary = f"{name} may be set in the script without `export`"
        settle = f"If the script sets {name}, add `export {name}` after that line."
        unexported = Finding(ENV_NOT_EXPORTED, ERROR, summary, name, POSSIBLE, fix=settle)
        yield Finding(
            ENV_MISSING, ERROR, f"a worker would not see {name}", name, fix=fix, children=(unexported,)
        )
    for name in seen.changed:
        yield Finding(ENV_MANGLED, ERROR, f"{name} does not have the value that --env expects", name)
