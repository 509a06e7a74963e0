"""When rejected agents should retry, so that they return no faster than they are served."""

from probes.network.busy import LONGEST_WAIT

MIN_WAIT = 0.2
FIRST_INTERVAL = 0.002  # seconds per connection, until it has been measured
MAX_INTERVAL = 0.02
MIN_SAMPLE = 0.25
MAX_SAMPLE = 2.0  # after so long with nobody rejected, the collector may have been idle


class RetrySchedule:
    def __init__(self) -> None:
        self._interval = FIRST_INTERVAL
        self._reserved_until = 0.0
        self._sample_began = 0.0
        self._served = 0

    def served(self) -> None:
        self._served += 1

    def wait(self, now: float) -> float:
        return min(max(self._reserved_until - now, MIN_WAIT), LONGEST_WAIT)

    def reserve(self, now: float) -> None:
        elapsed = now - self._sample_began
        if elapsed >= MIN_SAMPLE:
            if elapsed <= MAX_SAMPLE:
                self._interval = (self._interval + min(elapsed / max(1, self._served), MAX_INTERVAL)) / 2
            self._sample_began, self._served = now, 0
        self._reserved_until = now + self.wait(now) + self._interval
