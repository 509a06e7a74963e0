"""Sizes and limits, in words."""

from typing import NamedTuple

from probes.host.limits import ADDRESS_SPACE, DATA, LOCKED_MEMORY, OPEN_FILES, PROCESSES, STACK, UNLIMITED

FAR_LOWER = 4  # times


class Scale(NamedTuple):
    option: str  # of ulimit
    is_size: bool
    least: int  # under this, ordinary programs fail
    ample: int  # from here on a difference does no harm; some defaults grow with a node's memory

    def show(self, value: int) -> str:
        return "unlimited" if value == UNLIMITED else in_bytes(value) if self.is_size else f"{value:,}"

    def is_far_lower(self, value: int, than: int) -> bool:
        """What is under the least is a fault by itself, and needs no comparison."""
        return self.least <= value < self.ample and value * FAR_LOWER <= than and than > 0

    def command(self, value: int) -> str:
        figure = "unlimited" if value == UNLIMITED else value // 1024 if self.is_size else value
        return f"ulimit -S {self.option} {figure}"


SCALES = {
    OPEN_FILES: Scale("-n", False, 256, 16384),
    LOCKED_MEMORY: Scale("-l", True, 0, 1 << 30),
    STACK: Scale("-s", True, 1 << 20, 64 << 20),
    PROCESSES: Scale("-u", False, 100, 16384),
    ADDRESS_SPACE: Scale("-v", True, 2 << 30, 16 << 30),
    DATA: Scale("-d", True, 256 << 20, 4 << 30),
}


def in_bytes(size: int) -> str:
    for power, unit in ((40, "TiB"), (30, "GiB"), (20, "MiB"), (10, "KiB")):
        if size >= 1 << power:
            return f"{size / (1 << power):.4g} {unit}"
    return f"{size} bytes"
