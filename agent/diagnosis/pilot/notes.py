"""What a pilot's result does not show."""

from typing import Iterator

from agent.diagnosis.observed import Observed
from agent.diagnosis.pilot.addresses import UNVERIFIED, outcomes
from probes.pilot import inheritance

AS_ROOT = "Checked as root, so a user's permissions, limits and environment are untested."


def notes_on(observed: Observed) -> Iterator[str]:
    if outcomes(observed):
        yield UNVERIFIED
    inherited = observed.get(inheritance.Observation)
    if inherited and inherited.root:
        yield AS_ROOT
