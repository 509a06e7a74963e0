"""Compares what a job requests with what slots would offer if they ran nothing else."""

import re
from collections.abc import Iterable, Mapping, Sequence

from coordinator.schedulers.condor.slots import Ad, as_text
from coordinator.schedulers.job_spec import Directive

_USUAL = {"cpus": "Cpus", "memory": "Memory", "disk": "Disk", "gpus": "GPUs"}
_UNITS = {"Memory": " MB", "Disk": " KB"}
_ATTRIBUTE = re.compile(r"(?<![\w.])[A-Za-z_][\w.]*+(?!\s*\()")
_OWN = re.compile(r"(?i)(my\.)?(MemoryUsage|DiskUsage|ImageSize|NumJobStarts)|undefined|true|false|is|isnt")


def resources(directives: Iterable[Directive]) -> list[str]:
    requested = (re.fullmatch(r"(?:request_|my\.request)(\w+)", directive.kind) for directive in directives)
    return [*_USUAL.values(), *sorted({found[1] for found in requested if found} - set(_USUAL))]


def slot_attributes(names: Sequence[str]) -> list[str]:
    return ["DynamicSlot", "PartitionableSlot", "DiskUsage", *names, *(f"TotalSlot{name}" for name in names)]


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


def excess(amounts: Mapping[str, float], machines: Iterable[Sequence[Ad]]) -> list[str]:
    """Why none of these machines' slots could ever hold the job; empty if one could, or none is known."""
    offers = [
        {name: _total(slot, name, slots) for name in amounts}
        for slots in machines
        for slot in slots
        if slot.get("dynamicslot") is not True
    ]
    short = [[name for name in amounts if offer[name] < amounts[name]] for offer in offers]
    if not short or not all(short):
        return []
    everywhere = [name for name in amounts if all(name in lacking for lacking in short)]
    asked = {name: f"Request{name} is {_figure(name, amount)}" for name, amount in amounts.items()}
    if not everywhere:
        scarce = (asked[name] for name in amounts if any(name in lacking for lacking in short))
        return [f"{' and '.join(scarce)}, and no one slot has all that"]
    return [
        f"{asked[name]}, and the largest slot has {_figure(name, max(o[name] for o in offers))} in all"
        for name in everywhere
    ]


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
