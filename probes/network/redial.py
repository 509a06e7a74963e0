"""Tells a drop from a rejection that was lost to the sender's ICMP rate limit."""

import time
from typing import Dict, List, Sequence

from probes.network.attempt import attempt
from probes.network.busy import Busy
from probes.network.local import needs_scope
from probes.network.loop import Loop
from probes.network.records import BUSY, ICMP_BURST, NOTHING, TIMEOUT, Attempt, Dial

MOST_REDIALS = 3
REFILL = 1.1  # after which the sender may send one more error
REDIAL_TIMEOUT = 0.5  # a rejection takes one round trip


def is_silent(dial: Dial) -> bool:
    return not dial.no_neighbour and all((a.reached, a.error) == (NOTHING, TIMEOUT) for a in dial.attempts)


def icmp_spent(dials: Sequence[Dial]) -> bool:
    """Whether other hosts sent so many errors that they may have withheld more."""
    senders = (a.icmp.sender != dial.source for dial in dials for a in dial.attempts if a.icmp)
    return sum(senders) >= ICMP_BURST


def with_redials(dials: Sequence[Dial], digest: str) -> List[Dial]:
    """Dial one silent port of a few addresses again, one at a time."""
    revised = list(dials)
    if not icmp_spent(dials):
        return revised
    silent: Dict[str, int] = {dial.host: index for index, dial in enumerate(dials) if is_silent(dial)}
    # First those that work on other ports, as the advice will be about them.
    working = {dial.host for dial in dials if dial.worked}
    for host in sorted(silent, key=lambda host: host not in working)[:MOST_REDIALS]:
        dial = dials[silent[host]]
        time.sleep(REFILL)
        now = time.monotonic()
        loop: Loop[Attempt] = Loop()
        scoped = f"{host}%{dial.interface}" if needs_scope(host) else host
        loop.spawn(attempt(scoped, dial.port, digest, now, now + REDIAL_TIMEOUT))
        try:
            (again,) = loop.run()
        except Busy:
            again = Attempt(0.0, 0.0, NOTHING, BUSY)
        revised[silent[host]] = dial._replace(attempts=[*dial.attempts, again], redialled=True)
    return revised
