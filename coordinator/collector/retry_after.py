"""When those who are turned away should come back, so that they return no faster than they are served."""

from probes.network.busy import LONGEST_WAIT

SHORTEST_WAIT = 0.2
FIRST_PACE = 0.002  # seconds a connection, until it has been measured
SLOWEST_PACE = 0.02
SHORTEST_SAMPLE = 0.25
LONGEST_SAMPLE = 2.0  # after so long with nobody turned away, the collector may have been idle


class Bookings:
    def __init__(self) -> None:
        self._pace = FIRST_PACE
        self._booked_until = 0.0
        self._sample_began = 0.0
        self._served = 0

    def served(self) -> None:
        self._served += 1

    def wait(self, now: float) -> float:
        return min(max(self._booked_until - now, SHORTEST_WAIT), LONGEST_WAIT)

    def book(self, now: float) -> None:
        elapsed = now - self._sample_began
        if elapsed >= SHORTEST_SAMPLE:
            if elapsed <= LONGEST_SAMPLE:
                self._pace = (self._pace + min(elapsed / max(1, self._served), SLOWEST_PACE)) / 2
            self._sample_began, self._served = now, 0
        self._booked_until = now + self.wait(now) + self._pace
