"""The services that agents dial besides the collector: the user's own, and an HTCondor pool's."""

import contextlib
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from coordinator.errors import BadInput
from coordinator.planning.login import checked_host
from coordinator.schedulers.commands import SchedulerDown, run_command
from probes.network.local import is_loopback
from probes.network.targets import Target

MOST_TARGETS = 32
MOST_COLLECTORS = 4
CONDOR_PORT = 9618
GLANCE = 10.0

_TYPED = re.compile(r"(\[[^\]]+\]|[^:\[\]]+):(\d{1,9})", re.ASCII)
# Such as cm.example.org, cm:9618?sock=collector, or <10.0.0.1:9618?addrs=...>
_CONDOR_ADDRESS = re.compile(r"<?(\[[^\]]+\]|[^:?>]+)(?::(\d{1,5}))?(?:[-?>].*)?", re.ASCII)


def named(texts: Sequence[str]) -> list[Target]:
    targets = list(dict.fromkeys(map(_parse, texts)))
    if len(targets) > MOST_TARGETS:
        raise BadInput(f"--target was given {len(targets)} services; a run takes at most {MOST_TARGETS}")
    return targets


def _parse(text: str) -> Target:
    if "@" in text:
        raise BadInput("--target takes HOST:PORT, without a user name or password")
    typed = _TYPED.fullmatch(re.sub(r"^\w+://|/$", "", text.strip()))
    if not typed:
        raise BadInput(f"--target {text!r} is not HOST:PORT, such as db1:5432 or [fd00::1]:5432")
    if not 1 <= int(typed[2]) <= 65535:
        raise BadInput(f"--target {text}: port {typed[2]} is not from 1 to 65535")
    return Target(checked_host(typed[1], "--target"), int(typed[2]))


async def of_pool() -> list[Target]:
    """As this host's configuration gives them. What cannot be learned is left out."""
    if not shutil.which("condor_config_val"):
        return []
    with contextlib.suppress(SchedulerDown):
        collectors = (await _answer("condor_config_val", "COLLECTOR_HOST")).replace(",", " ").split()
        found = [pool_target(text, "collector") for text in collectors[:MOST_COLLECTORS]]
        return list(filter(None, [*found, pool_target(await _schedd_address(), "schedd")]))
    return []


def pool_target(text: str, role: str) -> Target | None:
    """None where nodes are not meant to dial that address."""
    address = _CONDOR_ADDRESS.fullmatch(text.strip())
    if not address or "CCBID" in text:
        return None
    try:
        host, port = checked_host(address[1]), int(address[2] or CONDOR_PORT)
    except BadInput:
        return None
    usable = 1 <= port <= 65535 and not is_loopback(host) and host != "localhost"
    return Target(host, port, role) if usable else None


async def _schedd_address() -> str:
    if remote := await _answer("condor_config_val", "SCHEDD_HOST"):
        return (await _answer("condor_status", "-schedd", remote, "-af", "MyAddress")).partition("\n")[0]
    try:
        file = Path(await _answer("condor_config_val", "SCHEDD_ADDRESS_FILE"))
        return file.read_text(errors="replace").partition("\n")[0]
    except OSError:
        return ""


async def _answer(*words: str) -> str:
    reply = await run_command(words, GLANCE)
    return "" if reply.status else reply.out.strip()
