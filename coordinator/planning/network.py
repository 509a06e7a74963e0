"""The part of a plan that concerns ports and paths."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from agent.diagnosis.network.ports import BIND_ERRORS
from coordinator.collector import sockets
from coordinator.errors import BadInput
from coordinator.options import Options
from coordinator.planning import targets as services
from probes.codec import encode
from probes.network import idle, inbound, peers, ports, targets
from probes.plan import Plan, probe_of
from probes.text import duration, listing

MOST_SAMPLED = 16
MOST_PORTS = 32
LONGEST_HOLD = 7200.0
ASKED_PEER_WAIT = 20.0

_OPTION_OF = {"ports": "--port-range LO-HI", "targets": "--target HOST:PORT", "idle": "--idle-hold TIME"}


async def amend(plan: Plan, options: Options, scheduler: str) -> Plan:
    asked = options.named_probes
    plan = _with_ports(plan, options)
    found = services.named(options.target)
    if scheduler == "condor" and "targets" in plan.probes:
        for target in await services.of_pool():
            if all(target.name != each.name for each in found):  # collector and schedd often share a port
                found.append(target)
    if found:
        plan = _with(plan, targets.Settings(found))
    if options.idle_hold:
        plan = _with_hold(plan, options.idle_hold)
    if "inbound" in asked:
        plan = _with(plan, inbound.Settings(asked=True))
    if "peers" in asked:
        plan = _with(plan, peers.Settings(asked=True, wait=ASKED_PEER_WAIT), ASKED_PEER_WAIT)
    for probe, option in _OPTION_OF.items():
        if probe not in plan.settings:
            if probe in asked:
                raise BadInput(f"--probes {probe} needs {option}")
            plan = plan._replace(probes=[name for name in plan.probes if name != probe])
    return plan


def _with(plan: Plan, settings: Any, more_time: float = 0.0) -> Plan:
    """An option that sets a probe also selects it."""
    probe = probe_of(type(settings))
    return plan._replace(
        probes=[*plan.probes, probe],
        settings={**plan.settings, probe: encode(settings)},
        time_limit=plan.time_limit + more_time,
    )


def _with_hold(plan: Plan, seconds: float) -> Plan:
    if seconds > LONGEST_HOLD:
        raise BadInput(f"--idle-hold {duration(seconds)} is over the limit of {duration(LONGEST_HOLD)}")
    return _with(plan, idle.Settings(seconds), seconds + 2 * plan.dial_timeout)


def _with_ports(plan: Plan, options: Options) -> Plan:
    hosts = sockets.hosts_to_bind(plan.addresses)
    chosen = list(dict.fromkeys(options.port))
    if len(chosen) > MOST_PORTS:
        raise BadInput(f"--port was given {len(chosen)} times; use --port-range for more than {MOST_PORTS}")
    for port in chosen:
        sockets.close(sockets.bind(hosts, port))
    if options.port_range:
        low, high = _bounds(options.port_range)
        sample, unusable = _sample(hosts, low, high)
        chosen += [port for port in sample if port not in chosen]
        plan = _with(plan, ports.Settings(low, high, unusable))
    return plan._replace(ports=chosen or sockets.default_ports(hosts), ports_named=bool(chosen))


def _bounds(text: str) -> tuple[int, int]:
    typed = re.fullmatch(r"\s*(\d{1,9})\s*[-:,]\s*(\d{1,9})\s*", text, re.ASCII)
    if not typed:
        raise BadInput(f"--port-range {text!r} is not LO-HI, such as 50000-50099")
    low, high = int(typed[1]), int(typed[2])
    if not (1 <= low <= 65535 and 1 <= high <= 65535):
        raise BadInput(f"--port-range {text}: ports go from 1 to 65535")
    if low > high:
        raise BadInput(f"--port-range {text} ends before it begins")
    return low, high


def _sample(hosts: Sequence[str], low: int, high: int) -> tuple[list[int], dict[str, list[int]]]:
    """Evenly spaced ports. For one that cannot be had, the next free one before its neighbour stands in."""
    wanted = ports.spread(low, high, MOST_SAMPLED)
    sample: list[int] = []
    unusable = defaultdict(list)
    for port, neighbour in zip(wanted, [*wanted[1:], None], strict=True):
        if reason := sockets.obstacle(hosts, port):
            unusable[reason].append(port)
        near = range(port, neighbour) if neighbour else range(high, max(sample, default=low - 1), -1)
        free = (each for each in near if not sockets.obstacle(hosts, each))
        # Within a wide range, keep off ports that a service may want while the run lasts.
        shun = high - low >= 1000
        if found := next(
            (p for p in free if p in (low, high) or not (shun and sockets.is_known_service(p))), 0
        ):
            sample.append(found)
    if not sample:
        why = listing(BIND_ERRORS.get(reason, reason) for reason in unusable)
        raise BadInput(f"cannot listen on any port of --port-range {low}-{high}: they are {why}")
    return sample, dict(unusable)
