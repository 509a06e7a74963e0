"""What the network probes need."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence

from agent.diagnosis.network.ports import BIND_ERRORS
from coordinator.collector import sockets
from coordinator.errors import BadInput
from coordinator.planning import targets as services
from coordinator.planning.facts import Facts
from coordinator.planning.needs.base import Needs, Planner, Why
from probes.network import idle, inbound, peers, ports, proxy, targets
from probes.network.peer_round import MEASURING_TIME
from probes.text import duration, listing

MAX_SAMPLED = 16
MAX_SPARES = 128
SPARE_GAP = 8  # at least, so that most of the range stays free for the user's service
MAX_HOLD = 7200.0
ASKED_PEER_WAIT = 20.0


async def _peers(facts: Facts, why: Why) -> Needs:
    if why is not Why.ASKED:
        return Needs()
    return Needs(peers.Settings(asked=True, wait=ASKED_PEER_WAIT), seconds=ASKED_PEER_WAIT + MEASURING_TIME)


async def _inbound(facts: Facts, why: Why) -> Needs:
    return Needs(inbound.Settings(asked=True) if why is Why.ASKED else None)


async def _proxy(facts: Facts, why: Why) -> Needs:
    """The job inherits the proxy settings that the user's real job would, less any password in them."""
    masked = {
        name: _without_password(name, value)
        for name, value in os.environ.items()
        if name.lower() in (*proxy.VARIABLES, "no_proxy") and facts.scheduler.route_of(facts.user_job, name)
    }
    return Needs(masked=masked)


async def _targets(facts: Facts, why: Why) -> Needs | None:
    found = await services.located(services.named(facts.options.target))
    if why is not Why.IMPLIED:
        for target in await services.of_pool(facts.scheduler):
            if all(target.name != each.name for each in found):  # collector and schedd often share a port
                found.append(target)
    if not found and why is Why.ASKED:
        raise BadInput("--probes targets needs --target HOST:PORT")
    return Needs(targets.Settings(found)) if found else None


async def _ports(facts: Facts, why: Why) -> Needs:
    if not facts.options.port_range:
        raise BadInput("--probes ports needs --port-range LO-HI")
    low, high = _bounds(facts.options.port_range)
    hosts = sockets.hosts_to_bind(facts.addresses)
    sample, unusable = _sample(hosts, low, high)
    spares = [port for port in _spares(hosts, low, high) if port not in (*sample, *facts.options.port)]
    return Needs(ports.Settings(low, high, unusable, spares), ports=sample)


async def _idle(facts: Facts, why: Why) -> Needs:
    hold = facts.options.idle_hold
    if not hold:
        raise BadInput("--probes idle needs --idle-hold TIME")
    if hold > MAX_HOLD:
        raise BadInput(f"--idle-hold {duration(hold)} is over the limit of {duration(MAX_HOLD)}")
    return Needs(idle.Settings(hold), seconds=hold + 2 * facts.options.dial_timeout)


PLANNERS = {
    "peers": Planner(_peers),
    "inbound": Planner(_inbound),
    "proxy": Planner(_proxy),
    "targets": Planner(_targets, options=["target"]),
    "ports": Planner(_ports, options=["port_range"]),
    "idle": Planner(_idle, options=["idle_hold"]),
}


def _without_password(name: str, value: str) -> str:
    if name.lower() == "no_proxy" or not value.strip():
        return value
    return f"http://{proxy.host_and_port(value) or 'withheld'}"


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
    """Evenly spaced ports. One that is taken is replaced by the next free one before its neighbour."""
    wanted = ports.spread(low, high, MAX_SAMPLED)
    sample: list[int] = []
    unusable = defaultdict(list)
    for port, neighbour in zip(wanted, [*wanted[1:], None], strict=True):
        if reason := sockets.obstacle(hosts, port):
            unusable[reason].append(port)
        near = range(port, neighbour) if neighbour else range(high, max(sample, default=low - 1), -1)
        free = (each for each in near if not sockets.obstacle(hosts, each))
        # Within a wide range, keep off ports that a service may want while the run lasts.
        is_wide = high - low >= 1000
        if found := next(
            (p for p in free if p in (low, high) or not (is_wide and sockets.is_known_service(p))), 0
        ):
            sample.append(found)
    if not sample:
        why = listing(BIND_ERRORS.get(reason, reason) for reason in unusable)
        raise BadInput(f"cannot listen on any port of --port-range {low}-{high}: they are {why}")
    return sample, dict(unusable)


def _spares(hosts: Sequence[str], low: int, high: int) -> list[int]:
    """Where to look for an open part that lies between two sampled ports."""
    count = min(MAX_SPARES, (high - low) // SPARE_GAP)
    spares = []
    for port in ports.spread(low, high, count + 2)[1:-1] if count > MAX_SAMPLED else ():
        near = (each for each in range(port, port + SPARE_GAP // 2) if not sockets.is_known_service(each))
        spares.append(next((each for each in near if not sockets.obstacle(hosts, each)), 0))
    return list(filter(None, spares))
