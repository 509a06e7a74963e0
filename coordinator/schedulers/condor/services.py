"""The pool's collectors and schedd, as this host's configuration gives them."""

import contextlib
import re
import shutil
from pathlib import Path

from coordinator.schedulers.commands import QUERY_TIMEOUT, SchedulerDown, run_command
from probes.network.targets import Target

MOST_COLLECTORS = 4
PORT = 9618

# Such as cm.example.org, cm:9618?sock=collector, or <10.0.0.1:9618?addrs=...>
_ADDRESS = re.compile(r"<?(\[[^\]]+\]|[^:?>]+)(?::(\d{1,5}))?(?:[-?>].*)?", re.ASCII)


async def of_pool() -> list[Target]:
    """What cannot be learned is left out."""
    if not shutil.which("condor_config_val"):
        return []
    with contextlib.suppress(SchedulerDown):
        collectors = (await _answer("condor_config_val", "COLLECTOR_HOST")).replace(",", " ").split()
        found = [target_of(text, "collector") for text in collectors[:MOST_COLLECTORS]]
        return list(filter(None, [*found, target_of(await _schedd_address(), "schedd")]))
    return []


def target_of(text: str, role: str) -> Target | None:
    """None for a daemon behind CCB, which nodes do not dial."""
    address = _ADDRESS.fullmatch(text.strip())
    return Target(address[1], int(address[2] or PORT), role) if address and "CCBID" not in text else None


async def _schedd_address() -> str:
    if remote := await _answer("condor_config_val", "SCHEDD_HOST"):
        return (await _answer("condor_status", "-schedd", remote, "-af", "MyAddress")).partition("\n")[0]
    try:
        file = Path(await _answer("condor_config_val", "SCHEDD_ADDRESS_FILE"))
        return file.read_text(errors="replace").partition("\n")[0]
    except OSError:
        return ""


async def _answer(*words: str) -> str:
    reply = await run_command(words, QUERY_TIMEOUT)
    return "" if reply.status else reply.out.strip()
