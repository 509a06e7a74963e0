"""What the transfer probe needs: files for the scheduler to carry each way."""

import re
import shutil
import zlib

from coordinator.errors import BadInput
from coordinator.planning.facts import Facts
from coordinator.planning.needs.base import Needs, Planner, Why
from coordinator.runs.folder import RunFolder
from coordinator.schedulers.job_spec import JobSpec
from probes.job.transfer import HEADROOM, SMALL, Measure, Settings, content

MARGIN = 4096
SLOWEST_RATE = 10 << 20  # bytes a second, for the time that is allowed
MAX_SIZE = 1 << 40
_UNITS = {"": 0, "k": 10, "m": 20, "g": 30}


async def _transfer(facts: Facts, why: Why) -> Needs | None:
    options, scheduler = facts.options, facts.scheduler
    sizes = [SMALL, *sorted({size for word in options.transfer_size for size in _sizes(word)})]
    obstacle = scheduler.transfer_obstacle(facts.user_job) or (
        "pilots have no transfer" if options.pilots else ""
    )
    if why is Why.ASKED or options.transfer_size:
        if obstacle:
            raise BadInput(f"the transfer probe cannot run: {obstacle}")
    elif obstacle or not scheduler.transfers_by_default or options.wrap:
        return None  # inside a --wrap container the job's own folder may be hidden, which is no fault
    settings = Settings(Measure(SMALL, zlib.crc32(inbound_file())), sizes)
    return Needs(settings, seconds=sum(sizes) // SLOWEST_RATE, script={"returned": sizes})


PLANNERS = {"transfer": Planner(_transfer, options=["transfer_size"])}


def inbound_file() -> bytes:
    return b"".join(content(SMALL))


def check_space(folder: RunFolder, spec: JobSpec, jobs: int) -> None:
    """Every job may return its files at the same time."""
    needed = jobs * sum(spec.returned[1:])
    free = shutil.disk_usage(folder.nearest_existing()).free if needed else 0
    if needed * HEADROOM > free:
        raise BadInput(
            f"--transfer-size needs {needed >> 20:,} MiB in {folder}, which has {free >> 20:,} MiB free; "
            "choose fewer nodes, or another --dir"
        )


def _sizes(word: str) -> list[int]:
    """2^31 stands for a size just under it and one just over."""
    sizes = []
    for item in word.lower().replace(" ", "").split(","):
        if power := re.fullmatch(r"2(?:\^|\*\*)(1[3-9]|[23]\d)", item):
            sizes += [(1 << int(power[1])) - MARGIN, (1 << int(power[1])) + MARGIN]
        elif plain := re.fullmatch(r"([1-9]\d{0,12})([kmg]?)(?:i?b)?", item):
            sizes.append(int(plain[1]) << _UNITS[plain[2]])
        else:
            raise BadInput(f"--transfer-size {word!r} is not a size such as 500M, 8G or 2^32")
    if max(sizes) > MAX_SIZE:
        raise BadInput(f"--transfer-size {word!r} is larger than 1 TiB")
    return sizes
