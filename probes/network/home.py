"""The endpoints that probes use, once the address probe has found them."""

from typing import Dict, List, Tuple

from probes.context import Context, Endpoint
from probes.network.local import awkwardness

NO_WAY_HOME = "no address works"
GRACE = 1.0  # for a better address to answer too, so that like nodes choose alike


def ways_home(context: Context) -> List[Endpoint]:
    """One endpoint for each working address, in the order in which the report recommends them."""
    if context.home.first(context.patience(context.plan.time_limit)) is None:
        return []
    order = {address.host: position for position, address in enumerate(context.plan.addresses)}
    by_host: Dict[str, Endpoint] = {}
    for endpoint in context.home.every(GRACE):
        by_host.setdefault(endpoint.host, endpoint)

    def rank(endpoint: Endpoint) -> Tuple[int, ...]:
        host = endpoint.host
        return (*awkwardness(host), host not in order, ":" in host, order.get(host, 0))

    return sorted(by_host.values(), key=rank)
