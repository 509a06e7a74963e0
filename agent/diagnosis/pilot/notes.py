"""What a pilot's result does not show."""

from typing import Iterator

from agent.diagnosis.observed import Observed
from agent.diagnosis.pilot.addresses import UNVERIFIED, tried_by
from agent.findings.report import OK
from probes.pilot import inheritance

AS_ROOT = "Checked as root, so the permissions, limits and environment of users are untested."


def notes_on(observed: Observed) -> Iterator[str]:
    if any(tried.outcome.code == OK for tried in observed.derived(tried_by)):
        yield UNVERIFIED
    if ran_as_root(observed):
        yield AS_ROOT


def ran_as_root(observed: Observed) -> bool:
    """A pilot says so in a note, as the one line that a hook prints has no room for a harmless finding."""
    inherited = observed.get(inheritance.Observation)
    return inherited is not None and inherited.root
