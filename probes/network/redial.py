"""Dials again, alone and after a pause, where the first outcome may be an accident of timing.

Silence may be a rejection that was lost to the sender's ICMP rate limit. A router's instant "host
unreachable" may be no rule, but a packet that came just as ARP gave up on an earlier one.
"""

import time
from typing import List, Sequence

from probes.context import WRAP_UP, Context
from probes.network.attempt import attempt
from probes.network.busy import Busy
from probes.network.local import needs_scope
from probes.network.loop import Loop
from probes.network.records import BUSY, ICMP_BURST, NOTHING, TIMEOUT, Attempt, Dial

MOST_REDIALS = 3
REFILL = 1.1  # after which the sender may send one more error
NO_ROUTE_COST = 2  # Linux charges IPv4's "network unreachable" twice
REDIAL_TIMEOUT = 0.5  # a rejection takes one round trip
NEIGHBOUR_WAIT = 0.3  # a rule answers sooner; ARP gives up 3 s after the first packet, whoever sent it
HOST_UNREACHABLE = {(3, 1), (1, 3)}  # the ICMP type and code, in IPv4 and in IPv6


def is_silent(dial: Dial) -> bool:
    return not dial.no_neighbour and all((a.reached, a.error) == (NOTHING, TIMEOUT) for a in dial.attempts)


def router_waits(dial: Dial) -> List[float]:
    """How long a router took to say that the host is unreachable, each time that it did."""
    ends = (dial.source, "::1", dial.host)
    return [
        each.seconds
        for each in dial.attempts
        if each.icmp and (each.icmp.type, each.icmp.code) in HOST_UNREACHABLE and each.icmp.sender not in ends
    ]


def icmp_spent(dials: Sequence[Dial]) -> bool:
    """Whether other hosts sent so many errors that they may have withheld more."""
    costs = _costs(dials)
    return sum(costs) + max(costs, default=0) > ICMP_BURST  # one more would not have fitted


def _costs(dials: Sequence[Dial]) -> List[int]:
    """Of each ICMP error that came, to its sender's rate limit."""
    errors = (a.icmp for dial in dials for a in dial.attempts if a.icmp and a.icmp.sender != dial.source)
    return [NO_ROUTE_COST if (each.type, each.code) == (3, 0) else 1 for each in errors]


def with_redials(context: Context, dials: Sequence[Dial], digest: str) -> List[Dial]:
    """Dial one unclear port of a few addresses again, one at a time."""
    revised = list(dials)
    spent, pause = icmp_spent(dials), REFILL * max(_costs(dials), default=1)
    unclear = {dial.host: index for index, dial in enumerate(dials) if _is_unclear(dial, spent)}
    # First those that work on other ports, as the advice will be about them.
    working = {dial.host for dial in dials if dial.worked}
    for host in sorted(unclear, key=lambda host: host not in working)[:MOST_REDIALS]:
        if context.remaining() < pause + REDIAL_TIMEOUT + WRAP_UP:
            break
        dial = dials[unclear[host]]
        time.sleep(pause)
        now = time.monotonic()
        loop: Loop[Attempt] = Loop()
        scoped = f"{host}%{dial.interface}" if needs_scope(host) else host
        loop.spawn(attempt(scoped, dial.port, digest, now, now + REDIAL_TIMEOUT))
        try:
            (again,) = loop.run()
        except Busy:
            again = Attempt(0.0, 0.0, NOTHING, BUSY)
        revised[unclear[host]] = dial._replace(attempts=[*dial.attempts, again], redialled=True)
    return revised


def _is_unclear(dial: Dial, spent: bool) -> bool:
    waits = router_waits(dial)
    return max(waits) < NEIGHBOUR_WAIT and not dial.worked if waits else spent and is_silent(dial)
