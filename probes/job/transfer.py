"""Reads the file that the scheduler brought, and writes those that it is to take back."""

import hashlib
import os
import shutil
import zlib
from typing import Iterator, NamedTuple, Optional, Sequence

from probes.context import Context

SMALL = 64 * 1024 + 1
BLOCK = 1 << 20
HEADROOM = 1.05


class Measure(NamedTuple):
    size: int
    checksum: int  # CRC-32: quick enough for many gigabytes, and nobody here is forging


class Settings(NamedTuple):
    sent: Measure
    sizes: Sequence[int]  # of the files to send back; the first is small


class Observation(NamedTuple):
    received: Optional[Measure]
    written: Sequence[Measure]  # in the order of the sizes, as far as there was room
    problem: str = ""  # why the others were not written


def outbound_name(job: str, number: int) -> str:
    return f"{job}.{number}.back"


def content(size: int) -> Iterator[bytes]:
    """Every byte value, and no two blocks alike, so that a wrapped offset cannot go unseen."""
    noise = hashlib.shake_128(b"dialback").digest(min(size, BLOCK))
    for offset in range(0, size, BLOCK):
        yield (offset.to_bytes(8, "big") + noise[8:])[: size - offset]


def measure(path: str) -> Optional[Measure]:
    size = checksum = 0
    try:
        with open(path, "rb") as file:
            for block in iter(lambda: file.read(BLOCK), b""):
                size, checksum = size + len(block), zlib.crc32(block, checksum)
    except OSError:
        return None
    return Measure(size, checksum)


def observe(context: Context) -> Observation:
    settings = context.plan.settings_of(Settings)
    folder, job = context.arguments["staged"], context.arguments["job"]
    received = measure(os.path.join(folder, context.arguments["inbound"]))
    free, needed = shutil.disk_usage(folder).free, sum(settings.sizes)
    has_room = needed * HEADROOM <= free
    problem = "" if has_room else f"the node has {free >> 20:,} MiB free, and needs {needed >> 20:,}"
    written = []
    for number, size in enumerate(settings.sizes if has_room else settings.sizes[:1]):
        path = os.path.join(folder, outbound_name(job, number))
        try:
            written.append(_write(path, size))
        except OSError as error:
            if os.path.exists(path):
                os.truncate(path, 0)  # not removed: the scheduler would take a missing file for a fault
            return Observation(received, written, f"writing {size:,} bytes: {error.strerror}")
    return Observation(received, written, problem)


def _write(path: str, size: int) -> Measure:
    checksum = 0
    with open(path, "wb") as file:
        for block in content(size):
            file.write(block)
            checksum = zlib.crc32(block, checksum)
    return Measure(size, checksum)
