"""Whether the node can connect to a few others that run at the same time."""

import contextlib
import time
from typing import NamedTuple, Optional, Sequence

from probes.context import Context
from probes.network.dialer import dial_all
from probes.network.protocol import Door, node_dial_timeout
from probes.network.records import Dial
from probes.network.session import open_session

ALONE = "no peer ran at the same time on the same network"
LATEST_START = 1.0  # after the peer group formed. Every listener stays this much longer than a dial.


class Settings(NamedTuple):
    asked: bool = False  # the user named this probe
    wait: float = 5.0  # for other nodes to test against


class Observation(NamedTuple):
    skipped: str = ""
    door: Optional[Door] = None
    dials: Sequence[Dial] = ()
    late: bool = False  # its peers may have stopped listening before its dials ended


def observe(context: Context) -> Observation:
    session = context.shared(open_session)
    if session.for_peers is None:
        return Observation(session.not_dialled or session.problem)
    with contextlib.closing(session.for_peers) as listener:
        if session.group is None or not session.group.doors:
            return Observation(session.problem or ALONE)
        doors = session.group.doors
        timeout = node_dial_timeout(context.plan.dial_timeout)
        if context.remaining() < timeout + 2 * LATEST_START:
            return Observation("no time was left")
        began = time.monotonic()
        dials = [each for each in dial_all(doors, timeout) if isinstance(each, Dial)]
        listener.await_connections([door.address for door in doors], began + timeout + LATEST_START)
    for dial in dials:
        context.log(f"peer {dial.host} port {dial.port}: {dial.attempts[-1].error or 'ok'}")
    return Observation("", listener.door, dials, began - session.group_formed > LATEST_START)
