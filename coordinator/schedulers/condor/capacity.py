"""Compares what a job requests with what slots would offer if they ran nothing else."""

import re
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence

from coordinator.schedulers.condor.slots import Ad, as_text, by_machine
from coordinator.schedulers.job_spec import JobSpec

_USUAL = {"cpus": "Cpus", "memory": "Memory", "disk": "Disk", "gpus": "GPUs"}
_UNITS = {"Memory": " MB", "Disk": " KB"}
_ATTRIBUTE = re.compile(r"(?<![\w.])[A-Za-z_][\w.]*+(?!\s*\()")
_OWN = re.compile(r"(?i)(my\.)?(MemoryUsage|DiskUsage|ImageSize|NumJobStarts)|undefined|true|false|is|isnt")


class Capacity:
    """`evaluate(job, attribute)` asks HTCondor for the value of a request that is an expression."""

    def __init__(self, spec: JobSpec, evaluate: Callable[[Ad, str], Awaitable[str]]) -> None:
        requested = (re.fullmatch(r"(?:request_|my\.request)(\w+)", d.kind) for d in spec.directives)
        self._names = [*_USUAL.values(), *sorted({found[1] for found in requested if found} - set(_USUAL))]
        totals = (f"TotalSlot{name}" for name in self._names)
        self.slot_attributes = ["DynamicSlot", "PartitionableSlot", "DiskUsage", *self._names, *totals]
        self.job_attributes = ["Requirements", *(f"Request{name}" for name in self._names)]
        self._group_by, self._evaluate = spec.group_by.lower(), evaluate
        self._values: dict[str, str] = {}  # of requests, by expression
        self.use([])

    def use(self, slots: Sequence[Ad]) -> None:
        self.has_slots = bool(slots)
        self._machines = by_machine(slots)
        self._known: dict[tuple[str, str], dict[str, str]] = {}  # the jobs of a group share one answer

    async def shortfall(self, job: Ad, host: str, group: str) -> dict[str, str]:
        """Facts on a job that is bound to this host or group, or to neither."""
        if (host, group) not in self._known:
            self._known[host, group] = excess(await self._amounts(job), self._within_reach(host, group))
        return {"excess": "", "largest_disk": ""} | self._known[host, group]

    def _within_reach(self, host: str, group: str) -> list[list[Ad]]:
        if host:
            return [self._machines.get(host, [])]
        return [
            ads
            for ads in self._machines.values()
            if not group or any(as_text(ad.get(self._group_by)) == group for ad in ads)
        ]

    async def _amounts(self, job: Ad) -> dict[str, float]:
        amounts = {}
        for name, text in requests(job, self._names).items():
            if text not in self._values:
                self._values[text] = text if text.isdecimal() else await self._evaluate(job, f"Request{name}")
            if re.fullmatch(r"[0-9]+(\.[0-9]+)?", self._values[text]) and float(self._values[text]):
                amounts[name] = float(self._values[text])
        return amounts


def requests(job: Ad, names: Sequence[str]) -> dict[str, str]:
    """The expressions of the requests that the job insists on, and that are the same on every slot."""
    requirements = as_text(job.get("requirements", "")).lower()
    every = {name: as_text(job.get(f"request{name.lower()}", "")) for name in names}
    return {
        name: expression
        for name, expression in every.items()
        if expression
        and f">= request{name.lower()})" in requirements
        and all(map(_OWN.fullmatch, _ATTRIBUTE.findall(expression)))
    }


def excess(amounts: Mapping[str, float], machines: Iterable[Sequence[Ad]]) -> dict[str, str]:
    """Why none of these machines' slots could ever hold the job; empty if one could, or none is known."""
    offers = [
        {name: _total(slot, name, slots) for name in amounts}
        for slots in machines
        for slot in slots
        if slot.get("dynamicslot") is not True
    ]
    short = [[name for name in amounts if offer[name] < amounts[name]] for offer in offers]
    if not short or not all(short):
        return {}
    everywhere = [name for name in amounts if all(name in lacking for lacking in short)]
    asked = {name: f"Request{name} is {_figure(name, amount)}" for name, amount in amounts.items()}
    if not everywhere:
        scarce = (asked[name] for name in amounts if any(name in lacking for lacking in short))
        return {"excess": f"{' and '.join(scarce)}, and no one slot has all that"}
    largest = {name: max(offer[name] for offer in offers) for name in everywhere}
    lines = (
        f"{asked[name]}, and the largest slot has {_figure(name, largest[name])} in all" for name in largest
    )
    return {"excess": "\n".join(lines), "largest_disk": f"{largest['Disk']:.0f}" if "Disk" in largest else ""}


def _total(slot: Ad, name: str, neighbours: Sequence[Ad]) -> float:
    key = name.lower()
    total = slot.get(f"totalslot{key}", slot.get(key, 0))
    is_remainder = slot.get("partitionableslot") is True and key in slot and f"totalslot{key}" not in slot
    if is_remainder or not isinstance(total, int | float):
        return float("inf")  # not known, so no proof
    if name != "Disk":
        return total
    # Disk is measured as free space, to which the jobs that run now will add when they leave.
    claimed = (other for other in neighbours if other.get("state") in ("Claimed", "Preempting"))
    return total + sum(max(_number(other, "disk"), _number(other, "diskusage")) for other in claimed)


def _number(slot: Ad, key: str) -> float:
    value = slot.get(key)
    return value if isinstance(value, int | float) else 0


def _figure(name: str, amount: float) -> str:
    return f"{amount:,.0f}{_UNITS.get(name, '')}"
