"""The part of a plan, and of a job's shape, that concerns the scheduler's own file transfer."""

import re
import shutil
import zlib

from coordinator.errors import BadInput
from coordinator.options import Options
from coordinator.runs.folder import RunFolder
from coordinator.schedulers.base import Scheduler
from coordinator.schedulers.job_spec import JobSpec
from probes.codec import encode
from probes.job.transfer import HEADROOM, SMALL, Measure, Settings, content
from probes.plan import Plan

PROBE = "transfer"
STRADDLE = 4096
SLOWEST_RATE = 10 << 20  # bytes a second, for the time that is allowed
LARGEST = 1 << 40
_UNITS = {"": 0, "k": 10, "m": 20, "g": 30}


def amend(plan: Plan, spec: JobSpec, options: Options, kind: type[Scheduler]) -> tuple[Plan, JobSpec]:
    sizes = [SMALL, *sorted({size for word in options.transfer_size for size in _sizes(word)})]
    asked = PROBE in options.named_probes or len(sizes) > 1
    obstacle = kind.transfer_obstacle(spec) or ("pilots have no transfer" if options.pilots else "")
    if asked and obstacle:
        raise BadInput(f"the transfer probe cannot run: {obstacle}")
    # Inside a container the job's own folder may be out of sight, which is no fault.
    by_default = PROBE in plan.probes and kind.transfers_by_default and not obstacle and not options.wrap
    others = [probe for probe in plan.probes if probe != PROBE]
    if not (asked or by_default):
        return plan._replace(probes=others), spec
    settings = Settings(Measure(SMALL, zlib.crc32(inbound_file())), sizes)
    plan = plan._replace(
        probes=[*others, PROBE],
        settings={**plan.settings, PROBE: encode(settings)},
        time_limit=plan.time_limit + sum(sizes) // SLOWEST_RATE,
    )
    return plan, spec._replace(returned=sizes)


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
            sizes += [(1 << int(power[1])) - STRADDLE, (1 << int(power[1])) + STRADDLE]
        elif plain := re.fullmatch(r"([1-9]\d{0,12})([kmg]?)(?:i?b)?", item):
            sizes.append(int(plain[1]) << _UNITS[plain[2]])
        else:
            raise BadInput(f"--transfer-size {word!r} is not a size such as 500M, 8G or 2^32")
    if max(sizes) > LARGEST:
        raise BadInput(f"--transfer-size {word!r} is larger than 1 TiB")
    return sizes
