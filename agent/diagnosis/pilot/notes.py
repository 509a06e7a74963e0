"""What a pilot's result does not show."""

from typing import Iterator

from agent.diagnosis.observed import Observed
from agent.diagnosis.pilot.addresses import UNVERIFIED, outcomes
from agent.diagnosis.report import OK


def notes_on(observed: Observed) -> Iterator[str]:
    if any(each.outcome == OK for each in outcomes(observed)):
        yield UNVERIFIED
