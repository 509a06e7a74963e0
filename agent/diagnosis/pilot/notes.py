"""What a pilot's result does not show."""

from typing import Iterator

from agent.diagnosis.observed import Observed
from agent.diagnosis.pilot.addresses import UNVERIFIED, outcomes
from agent.diagnosis.report import OK
from probes.pilot import inheritance

AS_ROOT = "Checked as root, so the permissions, limits and environment of users are untested."


def notes_on(observed: Observed) -> Iterator[str]:
    if any(each.outcome == OK for each in outcomes(observed)):
        yield UNVERIFIED
    inherited = observed.get(inheritance.Observation)
    if inherited and inherited.root:
        yield AS_ROOT
