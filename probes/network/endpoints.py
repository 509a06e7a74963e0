"""The endpoints that probes use, once the address probe has found them."""

import time
from typing import Dict, Iterator, List, Tuple

from probes.context import WRAP_UP, Context, Endpoint
from probes.network.local import awkwardness

NO_ENDPOINT = "no address works"
GRACE = 1.0  # for a better address to answer too, so that similar nodes choose alike


def working_endpoints(context: Context) -> List[Endpoint]:
    """One endpoint for each working address, in the order in which the report recommends them."""
    order = {address.host: position for position, address in enumerate(context.plan.addresses)}
    by_host: Dict[str, Endpoint] = {}
    for endpoint in _verified(context):
        by_host.setdefault(endpoint.host, endpoint)

    def rank(endpoint: Endpoint) -> Tuple[int, ...]:
        host = endpoint.host
        return (*awkwardness(host), host not in order, ":" in host, order.get(host, 0))

    return sorted(by_host.values(), key=rank)


def every_endpoint(context: Context) -> Iterator[Endpoint]:
    """Those, and then the addresses that took seconds to connect."""
    early = context.shared(working_endpoints)
    yield from early
    seen = {endpoint.host for endpoint in early}
    for endpoint in context.collector.every(context.timeout(context.plan.dial_timeout)):
        if endpoint.host not in seen:
            seen.add(endpoint.host)
            yield endpoint


def _verified(context: Context) -> List[Endpoint]:
    collector = context.collector
    while collector.first(context.timeout(context.plan.time_limit)) is None:
        if collector.complete or context.remaining() <= WRAP_UP:
            return []
    collector.every(GRACE)
    # Dials that a busy collector put off get the same chance.
    while not collector.complete and time.monotonic() < context.postponed_until + GRACE:
        collector.every(context.postponed_until + GRACE - time.monotonic())
    return collector.every(0)
