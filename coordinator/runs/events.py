"""What happened during a run: the lines of events.jsonl and results.jsonl. Times are the login node's."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from coordinator.runs.records import Node

# Phases of a job.
QUEUED = "queued"
HELD = "held"
RUNNING = "running"
EXITING = "exiting"  # its output is being copied
ENDED = "ended"

# How a result was delivered.
NETWORK = "network"
OUTPUT = "output"
SHARED = "shared"

# Why a run ended.
DONE = "done"
DEADLINE = "deadline"
INTERRUPTED = "interrupted"
CANCELLED = "cancelled"


class Began(NamedTuple):
    time: float
    deadline: float


class Submitting(NamedTuple):
    """Written before the scheduler is called, so that after a crash these jobs are looked for, not resent."""

    time: float
    jobs: Sequence[str]


class Submitted(NamedTuple):
    """Settles the last `Submitting`: its jobs that are not here were not accepted."""

    time: float
    ids: Mapping[str, str]


class Refused(NamedTuple):
    time: float
    jobs: Sequence[str]
    words: str


class Limited(NamedTuple):
    """The scheduler would take no more jobs for now."""

    time: float
    window: int
    words: str


class Unplaced(NamedTuple):
    """The site forbids naming a node, so these jobs go wherever it likes, and the others not at all."""

    time: float
    jobs: Sequence[str]
    words: str


class RoutesRefused(NamedTuple):
    """The scheduler took the job only without these routes for variables."""

    time: float
    routes: Sequence[str]
    words: str


class Outage(NamedTuple):
    time: float
    words: str  # empty when the scheduler answers again


class JobSeen(NamedTuple):
    time: float
    job: str
    phase: str
    host: str
    facts: Mapping[str, str]  # as the scheduler gives them; added to those seen before


class NodesSeen(NamedTuple):
    time: float
    nodes: Sequence[Node]


class OutputRead(NamedTuple):
    """One file of output/, without the results in it."""

    time: float
    file: str
    size: int
    cut: int
    notes: Sequence[Sequence[str]]
    other: Sequence[str]


class FileReturned(NamedTuple):
    time: float
    file: str
    size: int
    checksum: int


class Removed(NamedTuple):
    """dialback is removing these jobs, so whatever happens to them next is no fault of their nodes."""

    time: float
    jobs: Sequence[str]


class Crowded(NamedTuple):
    """From `since` until `time`, the collector may have left connections unanswered."""

    time: float
    since: float


class Finished(NamedTuple):
    time: float
    reason: str
    left_behind: Sequence[str] = ()  # ids of jobs that could not be removed


Event = (
    Began
    | Submitting
    | Submitted
    | Refused
    | Limited
    | Unplaced
    | RoutesRefused
    | FileReturned
    | Outage
    | JobSeen
    | NodesSeen
    | OutputRead
    | Removed
    | Crowded
    | Finished
)
BY_NAME: dict[str, type[Event]] = {kind.__name__: kind for kind in Event.__args__}


class Delivery(NamedTuple):
    """A result's arrival by one delivery method. Only its first delivery holds the result."""

    time: float
    id: str
    via: str
    source: str = ""  # the address from which it came, or the file
    result: Any = None
