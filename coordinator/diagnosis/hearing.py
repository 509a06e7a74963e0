"""Whether the collector could have answered an agent. If not, a failed dial shows no firewall."""

import bisect
import math
from collections.abc import Sequence
from typing import NamedTuple

from coordinator.runs.contents import Arrival, Contents

CLOCK_SLACK = 2.0  # nodes that keep time are within this of the login node


class _Window(NamedTuple):
    since: float
    until: float
    ports: frozenset[int]


class Hearing:
    def __init__(self, contents: Contents) -> None:
        self._ports = frozenset(contents.run.plan.ports)
        self._windows = _windows(contents)
        crowded = sorted(contents.history.crowded)
        self._crowded_until = [spell.time for spell in crowded]
        self._crowded_since = [spell.since for spell in crowded]

    def during(self, arrival: Arrival, submitted: float) -> tuple[frozenset[int], bool]:
        """The ports that may have been shut while this agent ran, and whether the collector was crowded."""
        began, ended = _span(arrival, submitted)
        heard = next((w.ports for w in self._windows if w.since <= began and ended <= w.until), frozenset())
        spell = bisect.bisect_left(self._crowded_until, began)
        return self._ports - heard, spell < len(self._crowded_since) and self._crowded_since[spell] <= ended


def _span(arrival: Arrival, submitted: float) -> tuple[float, float]:
    """When the agent ran, by the login node's clock. Its own is believed only where it is plausible."""
    result = arrival.result
    began, ended = result.started - CLOCK_SLACK, result.started + result.seconds + CLOCK_SLACK
    if submitted - 2 * CLOCK_SLACK <= began and ended <= arrival.first_seen + 2 * CLOCK_SLACK:
        return max(began, submitted), min(ended, arrival.first_seen)
    return submitted, arrival.first_seen


def _windows(contents: Contents) -> Sequence[_Window]:
    written = sorted(contents.last_written)
    successors = [owner.since for owner in contents.owners[1:]] + [math.inf]
    windows = []
    for owner, succeeded in zip(contents.owners, successors, strict=False):
        # An owner that was killed lived at least until the last result that it stored.
        last = bisect.bisect_left(written, succeeded)
        until = max(owner.heartbeat, written[last - 1] if last else 0.0)
        windows.append(_Window(owner.since, until, frozenset(owner.ports)))
    return windows
