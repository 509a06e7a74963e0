"""What an agent delivers to the coordinator."""

from typing import Any, Mapping, NamedTuple, Sequence

from probes.probe import LINUX

HUNG = "hung"
CRASHED = "crashed"
STOPPED = "stopped"  # the job was signalled first


class Failure(NamedTuple):
    probe: str
    kind: str
    detail: str


class Result(NamedTuple):
    run: str
    id: str  # new for every start of an agent, and the same by every delivery method
    job: str  # the coordinator's name for the job; empty in a pilot
    node: str  # the scheduler's name for the node, where the job can learn it
    hostname: str
    started: float  # by the node's clock, which may be wrong
    seconds: float
    observations: Mapping[str, Any]  # by probe name; decoded only by the rules that read them
    failures: Sequence[Failure] = ()
    log: Sequence[str] = ()
    platform: str = LINUX
