"""Which of the addresses that a pilot was given lead to an open port. Nothing is sent to them."""

from typing import List, NamedTuple, Optional, Sequence

from probes.network import local
from probes.network.dialer import dial_all
from probes.network.records import Dial, Lookup


class Typed(NamedTuple):
    text: str  # as the user typed it
    host: str  # a name, or an address with its %scope and no brackets
    port: int


class Observation(NamedTuple):
    addresses: Sequence[Typed]
    timeout: float
    dials: Sequence[Dial]  # in the order in which they ended; one that was not awaited is absent
    lookups: Sequence[Lookup]


def dial(addresses: Sequence[Typed], timeout: float, await_all: bool) -> Observation:
    """Dial them all at once. Unless `await_all`, stop as soon as no better answer can come."""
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
    """The first to answer. The node's own addresses come last, as what answers there may be a stranger."""
    for working in sorted((each for each in seen.dials if each.worked), key=lambda each: each.own):
        for typed in seen.addresses:
            if typed.port == working.port and working.host in (leads_to(seen, typed) or ()):
                return typed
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
    answers = [each for each in seen.dials if each.worked]
    if not answers:
        return False
    if not all(each.own for each in answers):
        return True
    ended = {(each.host, each.port) for each in seen.dials}
    for typed in seen.addresses:
        found = leads_to(seen, typed)
        if found is None or any((ip, typed.port) not in ended and not _is_own(ip) for ip in found):
            return False
    return True
