"""Whether the collector could have answered an agent. If not, a failed dial shows no firewall."""

import bisect
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from agent.diagnosis.observed import Observed
from coordinator.runs.contents import Arrival, Contents
from coordinator.runs.owner import Interval
from probes.network import addresses, idle, mtu
from probes.network.records import PORT

CLOCK_SLACK = 2.0  # nodes that keep time are within this of the login node


class _Window(NamedTuple):
    since: float
    until: float
    ports: frozenset[int]


class CollectorUptime:
    def __init__(self, contents: Contents) -> None:
        self._plan = contents.run.plan
        self._ports = frozenset(contents.run.plan.ports)
        self._windows = _windows(contents)
        overloaded = [Interval(event.since, event.time) for event in contents.history.crowded]
        self._overloads = _Periods(overloaded)
        known = [owner.overflows for owner in contents.owners if owner.ports]
        self._overflows = _Periods(
            period for periods in known or [None] for period in (overloaded if periods is None else periods)
        )
        # A dial asks again after 1, 3, 7 s and so on. To look dropped, it must be unlucky first and last.
        self._first_to_last = max(0.0, (contents.run.plan.dial_timeout - 1) / 2)

    def during(self, arrival: Arrival, submitted: float) -> tuple[frozenset[int], bool]:
        """The ports that may have been closed while this agent ran, and whether overload may matter."""
        began, ended = _span(arrival, submitted)
        listening = next(
            (w.ports for w in self._windows if w.since <= began and ended <= w.until), frozenset()
        )
        # A collector that is merely slow still has its ports opened by the kernel, so it explains no drop.
        overloaded = self._overflows.extent(began, ended) >= self._first_to_last or (
            self._overloads.extent(began, ended) >= 0
            and _was_kept_waiting(Observed(self._plan, arrival.result))
        )
        return self._ports - listening, overloaded


class _Periods:
    def __init__(self, periods: Iterable[Interval]) -> None:
        self._since: list[float] = []
        self._until: list[float] = []
        for since, until in sorted(periods):
            self._since.append(since)
            self._until.append(max([until, *self._until[-1:]]))

    def extent(self, began: float, ended: float) -> float:
        """From their first moment within this time to their last; negative if they have none."""
        first, beyond = bisect.bisect_left(self._until, began), bisect.bisect_right(self._since, ended)
        if first >= beyond:
            return -1.0
        return min(ended, self._until[beyond - 1]) - max(began, self._since[first])


def _was_kept_waiting(observed: Observed) -> bool:
    """Whether a connection opened and then failed."""
    dialled, sizes = observed.get(addresses.Observation), observed.get(mtu.Observation)
    hold = observed.get(idle.Observation)
    failed = [dial for dial in dialled.dials if not dial.worked] if dialled else []
    return bool(
        any(attempt.reached == PORT for dial in failed for attempt in dial.attempts)
        or (sizes and any(path.vanishes for path in sizes.paths))
        or (hold and hold.error)
    )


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
