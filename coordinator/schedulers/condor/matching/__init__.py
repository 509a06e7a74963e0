"""Compares a job with slots, for `run`, `check` and `explain` alike."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from coordinator.schedulers.condor.ads import Ad
from coordinator.schedulers.condor.expressions import NAMED_MACHINE, clauses, implied, parts
from coordinator.schedulers.condor.matching import evaluation, unmet
from coordinator.schedulers.condor.matching.evaluation import amount, holds, reached
from coordinator.schedulers.condor.matching.unmet import FOR_NOW, POLICY, Unmet
from coordinator.schedulers.condor.slots import CHANGES_WITH_TIME

_REQUEST = re.compile(r"TARGET\.(\w+) >= Request\1", re.IGNORECASE)
_JUDGED_APART = re.compile(r"countMatches\(MY\.RequireGPUs|\bDeferralTime\b", re.IGNORECASE)
_CHANGES_WITH_LOAD = re.compile(
    r"\b(?:State|Activity|Available\w+|Child\w+|NumDynamicSlots|TotalSlots|Remote\w+)\b", re.IGNORECASE
)
_PROPERTY = re.compile(r'(\w+) = ("[^"]*"|[^;\]]*[^;\]\s])')


class Comparison(NamedTuple):
    slot: Ad
    emptied: Ad  # as it would be with no job on it
    unmet: list[Unmet]  # by that

    @property
    def lasting(self) -> list[Unmet]:
        return [each for each in self.unmet if each.kind != FOR_NOW]

    @property
    def distance(self) -> tuple[bool, float, int]:
        """On the host that was asked for, and then needing the smallest change."""
        elsewhere = any(NAMED_MACHINE.fullmatch(each.clause) for each in self.unmet)
        return elsewhere, sum(each.cost for each in self.lasting), len(self.unmet)


def compare(job: Ad, slots: Sequence[Ad]) -> list[Comparison]:
    """The nearest first. Raises Unparsable."""
    machines = defaultdict(list)
    for slot in slots:
        machines[slot.text("machine")].append(slot)
    found = []
    for neighbours in machines.values():
        running = [slot for slot in neighbours if slot.text("state") in ("Claimed", "Preempting")]
        for slot in [slot for slot in neighbours if not slot.flag("dynamicslot")] or neighbours:
            emptied = _emptied(slot, running)
            found.append(Comparison(slot, emptied, _unmet(job, emptied, bool(running))))
    return sorted(found, key=lambda comparison: comparison.distance)


def has_room(job: Ad, slot: Ad) -> bool:
    return slot.text("state") in ("Unclaimed", "Backfill", "") and not _unmet(job, slot, False)


def gpus_of(slot: Ad) -> list[Ad]:
    """Those that are not in use, each with its properties."""
    names = re.findall(r"\w+", slot.attributes.get("availablegpus", "").lower())
    described = (_PROPERTY.findall(slot.attributes[name]) for name in names if name in slot.attributes)
    return [Ad({name.lower(): value for name, value in properties}) for properties in described]


def _emptied(slot: Ad, running: Sequence[Ad]) -> Ad:
    every = slot.attributes
    changes = {}
    if slot.flag("partitionableslot"):
        changes = {name[9:]: text for name, text in every.items() if name.startswith("totalslot")}
        if "availablegpus" in every:
            gpus = (name for name, text in every.items() if name.startswith("gpus_") and text[:1] == "[")
            changes["availablegpus"] = f"{{ {', '.join(gpus)} }}"
    # Disk is measured as free space, to which the jobs that run now will add when they leave.
    if running and (disk := slot.changed(changes).number("disk")) is not None:
        used = sum(max(each.number("disk") or 0, each.number("diskusage") or 0) for each in running)
        changes["disk"] = str(disk + used)
    return slot.changed(changes)


def _unmet(job: Ad, slot: Ad, loaded: bool) -> list[Unmet]:
    requirements = job.attributes["requirements"]
    every = clauses(requirements)
    # The slot checks these three even where the job does not.
    requested = ["Cpus", "Memory", "GPUs", *(found[1] for found in map(_REQUEST.fullmatch, every) if found)]
    found = list(_shortages(job, slot, list({name.lower(): name for name in requested}.values())))
    if not evaluation.IS_COMPLETE:
        return found
    found += _of_gpus(job, slot)
    apart = [clause for clause in every if _REQUEST.fullmatch(clause) or _JUDGED_APART.search(clause)]
    # condor_submit puts the user's own expression first.
    own = [c for c in clauses(parts(requirements)[0]) if c not in apart and not implied(c)]
    failed = unmet.failing("Requirements", every, own, job, slot, skipping=apart)
    found += [_weighed(each, job, slot, loaded) for each in failed]
    refusals = (c for c in clauses(slot.attributes.get("start", "true")) if not holds(c, slot, job))
    return found + [_weighed(unmet.refusal(clause, slot, job), slot, job, loaded) for clause in refusals]


def _shortages(job: Ad, slot: Ad, resources: Sequence[str]) -> Iterator[Unmet]:
    for name in resources:
        asked = amount(f"Request{name}", job, slot)
        # Every slot has these three, so an ad without one is only an excerpt.
        is_known = name.lower() in slot.attributes or name.lower() in ("cpus", "memory", "disk")
        total = amount(name, slot, job) if is_known else 0
        if asked and total is not None and total < asked:
            yield unmet.shortage(name, asked, total)


def _of_gpus(job: Ad, slot: Ad) -> list[Unmet]:
    """What the GPUs that come nearest lack."""
    asked = amount("RequestGPUs", job, slot)
    if not asked or "requiregpus" not in job.attributes or not amount("GPUs", slot, job):
        return []
    every = clauses(job.attributes["requiregpus"])
    own = [clause for clause in every if not re.search("GPUsM(in|ax)", clause)]

    def lacking(*gpus: Ad) -> list[Unmet]:
        return unmet.failing("RequireGPUs", every, own, job, *gpus)

    nearest = sorted(gpus_of(slot) or [Ad({})], key=lambda gpu: sum(each.cost for each in lacking(gpu)))
    return lacking(*nearest[: int(asked)])


def _weighed(found: Unmet, mine: Ad, theirs: Ad, loaded: bool) -> Unmet:
    attributes = reached(found.clause, mine, theirs)
    text = " ".join([found.clause, *(f"{name} {expression}" for _, name, expression in attributes)])
    # A policy that reads nothing of the job's may well be about the jobs that run now.
    about_load = _CHANGES_WITH_LOAD.search(text) or (
        found.kind == POLICY and not found.missing and not any(side for side, _, _ in attributes)
    )
    return (
        found._replace(kind=FOR_NOW) if CHANGES_WITH_TIME.search(text) or (loaded and about_load) else found
    )
