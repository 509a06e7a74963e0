"""The services that agents dial besides the collector: the user's own, and the scheduler's."""

import re
from collections.abc import Sequence

import trio

from coordinator.errors import BadInput
from coordinator.planning.listeners import bound_addresses
from coordinator.planning.login import checked_host, look_up
from coordinator.schedulers.base import Scheduler
from probes.network.local import is_loopback, is_own
from probes.network.targets import Target

MOST_TARGETS = 32

_TYPED = re.compile(r"(\[[^\]]+\]|[^:\[\]]+):(\d{1,9})", re.ASCII)


def named(texts: Sequence[str]) -> list[Target]:
    targets = list(dict.fromkeys(map(_parse, texts)))
    if len(targets) > MOST_TARGETS:
        raise BadInput(f"--target was given {len(targets)} services; a run takes at most {MOST_TARGETS}")
    return targets


async def located(targets: Sequence[Target]) -> list[Target]:
    """Those on this host say so, and what listens on their port."""
    found = list(targets)

    async def locate(position: int, target: Target) -> None:
        _, addresses = await look_up(target.host)
        if any(map(is_own, addresses)):
            found[position] = target._replace(on_login=True, bound=bound_addresses(target.port))

    async with trio.open_nursery() as nursery:  # side by side, as each look-up may time out
        for position, target in enumerate(targets):
            nursery.start_soon(locate, position, target)
    return found


def _parse(text: str) -> Target:
    if "@" in text:
        raise BadInput("--target takes HOST:PORT, without a user name or password")
    typed = _TYPED.fullmatch(re.sub(r"^\w+://|/$", "", text.strip()))
    if not typed:
        raise BadInput(f"--target {text!r} is not HOST:PORT, such as db1:5432 or [fd00::1]:5432")
    if not 1 <= int(typed[2]) <= 65535:
        raise BadInput(f"--target {text}: port {typed[2]} is not from 1 to 65535")
    return Target(checked_host(typed[1], "--target"), int(typed[2]))


async def of_pool(scheduler: type[Scheduler]) -> list[Target]:
    """The scheduler's own services, without those that nodes are not meant to dial."""
    return list(filter(None, map(dialable, await scheduler.services())))


def dialable(target: Target) -> Target | None:
    try:
        host = checked_host(target.host)
    except BadInput:
        return None
    usable = 1 <= target.port <= 65535 and not is_loopback(host) and host != "localhost"
    return target._replace(host=host) if usable else None
