"""What a running probe can ask of the agent."""

import threading
import time
from typing import Any, Callable, Dict, List, Mapping, NamedTuple, Optional, TypeVar

from probes.plan import Plan

T = TypeVar("T")
Log = Callable[[str], None]

WRAP_UP = 1.0  # what a probe keeps of its time, to return what it has
BUSY_TIMEOUT = 140.0  # how much longer probes may take for a busy collector; within the default walltime


class Endpoint(NamedTuple):
    host: str  # an address; a link-local one carries its %scope
    port: int


class CollectorEndpoints:
    """The endpoints at which the collector has shown its certificate, as the address probe finds them."""

    def __init__(self) -> None:
        self.verified: List[Endpoint] = []
        self.silent: List[Endpoint] = []  # open, with no answer yet: perhaps an overloaded collector
        self._known = threading.Event()
        self._complete = threading.Event()

    def add(self, endpoint: Endpoint) -> None:
        self.verified.append(endpoint)
        self._known.set()

    def close(self) -> None:
        self._known.set()
        self._complete.set()

    @property
    def complete(self) -> bool:
        return self._complete.is_set()

    def first(self, timeout: float) -> Optional[Endpoint]:
        """Wait until one works or all have failed."""
        self._known.wait(timeout)
        return self.verified[0] if self.verified else None

    def every(self, timeout: float) -> List[Endpoint]:
        """Wait until all dials have ended."""
        self._complete.wait(timeout)
        return list(self.verified)


class Context:
    def __init__(self, plan: Plan, log: Log, node: str, arguments: Mapping[str, str]) -> None:
        self.plan = plan
        self.log = log
        self.node = node
        self.arguments = arguments  # what the job script passed on as NAME=VALUE words
        self.in_pilot = not arguments.get("job")  # where a worker may be waiting
        self.collector = CollectorEndpoints()
        self._deadline = time.monotonic() + plan.time_limit
        self._last_deadline = self._deadline + BUSY_TIMEOUT
        self.postponed_until = 0.0
        self._locks: Dict[Any, threading.Lock] = {}
        self._shared: Dict[Any, Any] = {}

    def remaining(self) -> float:
        """Seconds until a probe that has not returned counts as hung."""
        return max(0.0, self._deadline - time.monotonic())

    def timeout(self, wanted: float) -> float:
        """As much of `wanted` seconds as a probe can wait without counting as hung."""
        return max(0.01, min(wanted, self.remaining() - WRAP_UP))

    def postpone(self, seconds: float) -> bool:
        """Whether a probe may wait this long for a busy collector. If so, the deadline moves to suit."""
        resumes = time.monotonic() + seconds
        if self.in_pilot or resumes + self.plan.dial_timeout + 2 * WRAP_UP > self._last_deadline:
            return False
        self.postponed_until = max(self.postponed_until, resumes)
        self._deadline = min(self.postponed_until + self.plan.time_limit, self._last_deadline)
        return True

    def shared(self, work: Callable[["Context"], T]) -> T:
        """`work(self)`, done once for all the probes that need it."""
        with self._locks.setdefault(work, threading.Lock()):
            if work not in self._shared:
                self._shared[work] = work(self)
        value: T = self._shared[work]
        return value
