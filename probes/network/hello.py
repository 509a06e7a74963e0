"""How the collector sees the node: from which address, and at what time."""

from typing import NamedTuple

from probes.context import Context
from probes.network.session import open_session


class Observation(NamedTuple):
    skipped: str = ""  # why nothing was learned
    host: str = ""  # the login node's address that was used
    source: str = ""  # the node's end, as the node sees it
    seen_as: str = ""
    clock_offset: float = 0.0  # how far the node is ahead, give or take half a round trip
    round_trip: float = 0.0


def observe(context: Context) -> Observation:
    session = context.shared(open_session)
    if session.hello is None or session.endpoint is None:
        return Observation(session.problem)
    return Observation(
        host=session.endpoint.host,
        source=session.source,
        seen_as=session.hello.source,
        clock_offset=round(session.clock_offset, 3),
        round_trip=round(session.round_trip, 4),
    )
