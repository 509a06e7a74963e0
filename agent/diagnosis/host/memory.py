"""Findings about /dev/shm, and the limit on the job's memory."""

from typing import Iterator

from agent.diagnosis.host.sizes import in_bytes
from agent.diagnosis.observed import Observed
from agent.findings.causes.node import FS_SHM_SMALL, NODE_LIMIT
from agent.findings.finding import CONFIRMED, ERROR, LIKELY, WARNING, Finding, evidence
from probes.host import shm
from probes.job import memory

NEARLY_FULL = 1 << 20
SMALL_SHM = 64 << 20  # all that a Docker container has by default
SMALL_MEMORY = 256 << 20
_SEMAPHORE = 4096


def shared_memory(observed: Observed) -> Iterator[Finding]:
    seen = observed.get(shm.Observation)
    if seen is None or seen.skipped:
        return
    settings = observed.plan.settings_of(shm.Settings)
    room = f"{in_bytes(seen.free)} of {in_bytes(seen.size)} are free" if seen.size else ""
    request = "enlarge /dev/shm" if 0 < seen.size <= SMALL_SHM else "clear what old jobs left in /dev/shm"
    is_dead = not seen.writable or not seen.has_inodes or bool(seen.size and seen.free < _SEMAPHORE)
    if not seen.writable:
        summary, request = "is missing or cannot be written", "mount a tmpfs with mode 1777 on /dev/shm"
    elif is_dead:
        summary, room = "is full", room if seen.has_inodes else "no inode is free"
    elif seen.size and seen.free < NEARLY_FULL:
        summary = "is nearly full"
    elif seen.size and seen.free <= SMALL_SHM and settings.heavy_user:
        summary = f"has little room, and {settings.heavy_user} passes data between processes through it"
    else:
        return
    if is_dead:
        summary += f", so {settings.essential or 'a program that uses shared memory'} cannot start"
    own = (
        "Remove any files of your own that `ls -l /dev/shm` shows on the node, or ask"
        if seen.writable
        else "Ask"
    )
    yield Finding(
        FS_SHM_SMALL,
        ERROR if is_dead and settings.essential else WARNING,
        f"{shm.PATH} {summary}",
        shm.PATH,
        CONFIRMED if is_dead else LIKELY,
        evidence(room, "Python's multiprocessing, MPI and NCCL all use it"),
        f"{own} the site to {request}. In a Docker container, raise --shm-size.",
        request=request,
    )


def job_memory(observed: Observed) -> Iterator[Finding]:
    seen = observed.get(memory.Observation)
    if seen and 0 < seen.limit < SMALL_MEMORY:
        program = observed.plan.settings_of(memory.Settings).program or "most workers"
        yield Finding(
            NODE_LIMIT,
            WARNING,
            f"the job's memory limit is too low for {program}",
            "memory",
            LIKELY,
            evidence(
                f"its control group allows {in_bytes(seen.limit)}; the kernel kills a job that uses more"
            ),
            "Request more memory, and give its unit: `--mem=2G` on Slurm, `mem=2gb` on PBS, "
            "`request_memory = 2GB` on HTCondor.",
        )
