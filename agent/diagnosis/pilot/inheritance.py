"""What a pilot's worker would inherit: findings on its variables, and notes on what is untested."""

from typing import Iterator

from agent.diagnosis.observed import Observed
from agent.diagnosis.pilot.addresses import UNVERIFIED, tried_by
from agent.findings.causes.environment import ENV_MANGLED, ENV_MISSING, ENV_NOT_EXPORTED
from agent.findings.finding import ERROR, POSSIBLE, Finding
from agent.findings.report import OK
from probes.pilot import inheritance

AS_ROOT = "Checked as root, so the permissions, limits and environment of users are untested."


def notes_on(observed: Observed) -> Iterator[str]:
    if any(tried.outcome.code == OK for tried in observed.derived(tried_by)):
        yield UNVERIFIED
    if ran_as_root(observed):
        yield AS_ROOT.replace("root", "an administrator") if observed.on_windows else AS_ROOT


def ran_as_root(observed: Observed) -> bool:
    """A pilot says so in a note, as the one line that a hook prints has no room for a harmless finding."""
    inherited = observed.get(inheritance.Observation)
    return inherited is not None and inherited.root


def rule(observed: Observed) -> Iterator[Finding]:
    seen = observed.get(inheritance.Observation)
    if seen is None:
        return
    for name in seen.missing:
        missing = Finding(ENV_MISSING, ERROR, f"a worker would not see {name}", name)
        if observed.on_windows:  # where a child inherits every variable
            yield missing._replace(
                fix=f'Write `set "{name}=..."` in the batch file, before the worker starts.'
            )
            continue
        fix = f"Write `export {name}=...` in the pilot script, before the worker starts."
        # A child process cannot tell an unexported variable from one that was never set.
        summary = f"{name} may be set in the script without `export`"
        settle = f"If the script sets {name}, add `export {name}` after that line."
        unexported = Finding(ENV_NOT_EXPORTED, ERROR, summary, name, POSSIBLE, fix=settle)
        yield missing._replace(fix=fix, children=(unexported,))
    for name in seen.changed:
        yield Finding(ENV_MANGLED, ERROR, f"{name} does not have the value that --env expects", name)
