"""How the collector sees the node: from which address, and at what time."""

from typing import NamedTuple

from probes.context import Context
from probes.network.visit import pay_visit


class Observation(NamedTuple):
    skipped: str = ""  # why nothing was learned
    host: str = ""  # the login node's address that was used
    source: str = ""  # the node's end, as the node sees it
    seen_as: str = ""
    clock_offset: float = 0.0  # how far the node is ahead, give or take half a round trip
    round_trip: float = 0.0


def observe(context: Context) -> Observation:
    visit = context.shared(pay_visit)
    if visit.hello is None or visit.endpoint is None:
        return Observation(visit.problem)
    return Observation(
        host=visit.endpoint.host,
        source=visit.source,
        seen_as=visit.hello.source,
        clock_offset=round(visit.clock_offset, 3),
        round_trip=round(visit.round_trip, 4),
    )
