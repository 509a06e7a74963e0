"""Which of the addresses that a pilot was given lead to an open port. Nothing is sent to them."""

import os
import time
from typing import List, NamedTuple, Optional, Sequence, Tuple

from probes.network import local
from probes.network.dialer import dial_all
from probes.network.records import Dial, Lookup

LATE = 0.1  # dials that end this long after their timeout may have missed an answer
SUSPENDED = 1.0  # and later than this, the process was not running
SECOND_TRY = 1.0
PROXY_TIMEOUT = 4.0


class Typed(NamedTuple):
    text: str  # as the user typed it
    host: str  # a name, or an address with its %scope and no brackets
    port: int


class Proxied(NamedTuple):
    text: str  # of the address
    variable: str  # that names the proxy
    works: Optional[bool]  # None if the reply does not show whether a worker would get through
    reply: str


class Observation(NamedTuple):
    addresses: Sequence[Typed]
    timeout: float
    dials: Sequence[Dial]  # in the order in which they ended; one that was not awaited is absent
    lookups: Sequence[Lookup]
    suspended: bool = False  # across the timeout, so a failure proves nothing
    proxied: Sequence[Proxied] = ()  # tried only when no address answers directly


class Answer(NamedTuple):
    typed: Typed
    dial: Dial  # to the earliest of its IP addresses that works
    detour: bool  # that is not the first, and many programs try no other, or wait minutes for it

    @property
    def drawbacks(self) -> Tuple[bool, bool]:
        """The worse comes first: what answers at the node's own address may be another program."""
        return self.dial.own, self.detour


def dial(addresses: Sequence[Typed], timeout: float, await_all: bool) -> Observation:
    """Dial them all at once. Unless `await_all`, stop as soon as no better answer can come."""
    deadline = time.monotonic() + timeout
    seen = dial_directly(addresses, timeout, await_all)
    late = time.monotonic() - deadline
    if late > LATE and not chosen(seen):
        again = dial_directly(addresses, min(timeout, SECOND_TRY), await_all)
        seen = again if chosen(again) else seen._replace(suspended=late > SUSPENDED)
    if chosen(seen) or not any(name.lower().endswith("_proxy") for name in os.environ):
        return seen

    from probes.pilot import via_proxy

    # To a proxy, the node's own address would mean another host.
    remote = [typed for typed in addresses if not any(map(_is_own, leads_to(seen, typed) or ()))]
    return seen._replace(proxied=via_proxy.dial(remote, min(timeout, PROXY_TIMEOUT)))


def dial_directly(addresses: Sequence[Typed], timeout: float, await_all: bool) -> Observation:
    dials: List[Dial] = []
    lookups: List[Lookup] = []
    seen = Observation(addresses, timeout, dials, lookups)
    for outcome in dial_all([(typed.host, typed.port) for typed in addresses], timeout):
        if isinstance(outcome, Lookup):
            lookups.append(outcome)
        else:
            dials.append(outcome._replace(own=_is_own(outcome.host)))
        if not await_all and _is_settled(seen):
            break
    return seen


def chosen(seen: Observation) -> Optional[Typed]:
    carried = {each.text for each in seen.proxied if each.works}
    by_proxy = (typed for typed in seen.addresses if typed.text in carried)
    return next((answer.typed for answer in best_answers(seen)), next(by_proxy, None))


def best_answers(seen: Observation) -> List[Answer]:
    """Those that a worker may be given, in the order in which they came."""
    answers = [answer for answer in (answer_of(seen, typed) for typed in seen.addresses) if answer]
    least = min((answer.drawbacks for answer in answers), default=None)
    best = (answer for answer in answers if answer.drawbacks == least)
    return sorted(best, key=lambda answer: seen.dials.index(answer.dial))


def answer_of(seen: Observation, typed: Typed) -> Optional[Answer]:
    for position, ip in enumerate(leads_to(seen, typed) or ()):
        for each in seen.dials:
            if each.host == ip and each.port == typed.port and each.worked:
                return Answer(typed, each, position > 0)
    return None


def leads_to(seen: Observation, typed: Typed) -> Optional[Sequence[str]]:
    """Its IP addresses; None for a name whose look-up has not ended."""
    address = local.as_address(typed.host)
    if address:
        return (address,)
    return next((lookup.addresses for lookup in seen.lookups if lookup.name == typed.host), None)


def _is_own(address: str) -> bool:
    return address in ("0.0.0.0", "::") or local.is_own(address)  # a service may announce what it bound


def _is_settled(seen: Observation) -> bool:
    if not any(each.worked for each in seen.dials):
        return False
    best = next(iter(best_answers(seen)), None)
    if best is None:
        return False
    if not any(best.drawbacks):
        return True
    ended = {(each.host, each.port) for each in seen.dials}
    for typed in seen.addresses:
        found = leads_to(seen, typed)
        if found is None:
            return False
        if any((ip, typed.port) not in ended and not (best.dial.own and _is_own(ip)) for ip in found):
            return False
    return True
