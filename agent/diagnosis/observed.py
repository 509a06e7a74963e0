"""One node's result, as the rules read it."""

from typing import AbstractSet, Any, Callable, Dict, NamedTuple, Optional, Type, TypeVar

from probes.codec import CodecError, decode
from probes.plan import Plan, probe_of
from probes.probe import WINDOWS
from probes.result import Result

T = TypeVar("T")


class SchedulerTraits(NamedTuple):
    """What the rules need to know of the scheduler. A lone agent knows none."""

    expects_shared_folders: bool = False
    owns_its_nodes: bool = False


NO_SCHEDULER = SchedulerTraits()


class Observed:
    def __init__(
        self,
        plan: Plan,
        result: Result,
        ports_down: AbstractSet[int] = frozenset(),
        overloaded: bool = False,
        scheduler: SchedulerTraits = NO_SCHEDULER,
    ) -> None:
        self.plan = plan
        self.result = result
        self.scheduler = scheduler
        self.on_windows = result.platform == WINDOWS
        self.ports_down = ports_down  # ports on which the collector may have been down while the agent ran
        self.overloaded = overloaded  # the collector may have been too busy to answer
        self.chosen_address = ""  # of the login node; set by a coordinator, which sees all nodes
        self.unreadable: Dict[str, str] = {}  # by probe, why its observation could not be decoded
        # A run folder is decoded as it is read, so its observations are records already.
        self._known: Dict[Any, Any] = {type(seen): seen for seen in result.observations.values()}

    def get(self, record: Type[T]) -> Optional[T]:
        """A probe's Observation; None if the probe did not run or did not finish."""
        if record not in self._known:
            self._known[record] = self._decoded(record)
        observation: Optional[T] = self._known[record]
        return observation

    def derived(self, compute: Callable[["Observed"], T]) -> T:
        """`compute(self)`, worked out once for all the rules that need it."""
        if compute not in self._known:
            self._known[compute] = compute(self)
        value: T = self._known[compute]
        return value

    def _decoded(self, record: Type[T]) -> Optional[T]:
        probe = probe_of(record)
        data = self.result.observations.get(probe)
        if data is None:
            return None
        try:
            return decode(record, data)
        except CodecError as error:
            self.unreadable[probe] = str(error)
            return None
