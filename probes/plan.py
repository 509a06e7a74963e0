"""What a coordinator tells an agent to do."""

from typing import Any, Dict, Mapping, NamedTuple, Sequence, Tuple, Type, TypeVar

from probes.codec import decode

T = TypeVar("T")

# By record, a plan and its settings. Rules ask for the same settings at every node of a run.
_last_decoded: Dict[type, Tuple[Any, Any]] = {}


class Address(NamedTuple):
    """An address or name that the login node advertises."""

    host: str
    interface: str = ""  # on the login node
    named: bool = False  # by the user, so its failure is an error


class Plan(NamedTuple):
    run: str
    addresses: Sequence[Address]
    ports: Sequence[int]
    certificate: str  # SHA-256 of the collector's certificate, in hex
    probes: Sequence[str]
    dial_timeout: float
    time_limit: float  # for every probe; they run side by side
    ports_named: bool = False
    inbox: str = ""  # a folder on the login node, which the node may or may not share
    settings: Mapping[str, Any] = {}  # by probe name
    token: str = ""  # empty outside private/
    default_ports: Sequence[int] = ()  # of `ports`, those where the workload listens unless told otherwise
    job_key: str = ""  # empty outside job scripts

    def settings_of(self, record: Type[T]) -> T:
        """The settings of the probe whose module defines `record`."""
        last = _last_decoded.get(record)
        if last is None or last[0] is not self:
            last = _last_decoded[record] = (self, decode(record, self.settings.get(probe_of(record), {})))
        settings: T = last[1]
        return settings


def probe_of(record: type) -> str:
    """A probe is named after its module, and so is the key under which its records travel."""
    return record.__module__.rpartition(".")[2]
