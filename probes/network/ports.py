"""Whether a worker could listen on the ports of the user's range."""

import socket
from importlib import import_module
from typing import Dict, List, Mapping, NamedTuple, Sequence

from probes.context import Context
from probes.network.endpoints import working_endpoints
from probes.network.local import errno_name, is_own
from probes.platform import native

MOST_BINDS = 1024
MOST_KEPT = 8
SEARCH = __name__.rpartition(".")[0] + ".port_search"  # a job carries it only with --port-range


class Settings(NamedTuple):
    low: int = 0  # 0 when no range was given
    high: int = 0
    unusable_on_login: Mapping[str, Sequence[int]] = {}  # the sampled ports that were passed over, by reason
    spares: Sequence[int] = ()  # the collector listens here too; they are dialled if no sampled port passes


class Observation(NamedTuple):
    tried: int
    failed: Mapping[str, int]  # how many, by errno
    some_failed: Sequence[int]
    some_free: Sequence[int]


def spread(low: int, high: int, most: int) -> List[int]:
    """Evenly spaced ports, with both ends."""
    steps = min(most - 1, high - low)
    return [low + (high - low) * step // (steps or 1) for step in range(steps + 1)]


def observe(context: Context) -> Observation:
    # The addresses probe reports the search, but is busy with its own dials.
    context.shared(import_module(SEARCH).search_range)
    return context.shared(try_binding)  # before other probes listen in the range


def try_binding(context: Context) -> Observation:
    settings = context.plan.settings_of(Settings)
    ports = spread(settings.low, settings.high, MOST_BINDS)
    if any(is_own(endpoint.host) for endpoint in context.shared(working_endpoints)):
        held = {*context.plan.ports, *settings.spares}  # by the collector, on this host
        ports = [port for port in ports if port not in held]
    errors = {port: _bind(port) for port in ports}
    failed: Dict[str, int] = {}
    for error in filter(None, errors.values()):
        failed[error] = failed.get(error, 0) + 1
    return Observation(
        len(ports),
        failed,
        [port for port in ports if errors[port]][:MOST_KEPT],
        [port for port in ports if not errors[port]][:MOST_KEPT],
    )


def _bind(port: int) -> str:
    with socket.socket() as sock:
        native.reuse_port(sock)  # as servers do
        try:
            sock.bind(("", port))
        except OSError as error:
            return errno_name(error.errno or 0)
    return ""
