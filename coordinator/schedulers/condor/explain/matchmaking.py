"""Why an HTCondor job matches no slot: each clause, evaluated against each slot by `classad2`."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import classad2

from agent.findings.causes.jobs import SCHED_BUSY, SCHED_NEVER_MATCHES, SCHED_NODE_ABSENT, SCHED_NODE_OFFLINE
from agent.findings.causes.node import VM_NOT_ADVERTISED, VM_PREREQUISITE
from agent.findings.finding import CONFIRMED, INFO, LIKELY, POSSIBLE, Evidence
from coordinator.explain.clues import Clue
from coordinator.explain.context import host_name
from coordinator.explain.pages import safe
from coordinator.schedulers.condor.explain.ads import Ad
from coordinator.schedulers.condor.expressions import NAMED_MACHINE, VM_ATTRIBUTE, clauses, references
from coordinator.schedulers.condor.slots import CHANGES_WITH_TIME
from probes.text import count

_RESOURCES = ("cpus", "memory", "disk", "gpus")
_AT_LEAST = re.compile(r"(?:TARGET\.)?(\w+) ?>= ?(?:MY\.)?([\w.]+)", re.IGNORECASE)
_MOST_ATTRIBUTES = 300


class Unparsable(Exception):
    """The message is the expression."""


class _Failure(NamedTuple):
    clause: str
    of_slot: bool  # a clause of the slot's START, not of the job's requirements
    missing: tuple[str, ...]  # attributes that the other side lacks
    values: dict[str, Any]  # of the attributes that it names and that exist


class _Comparison(NamedTuple):
    slot: Ad
    failures: list[_Failure]

    @property
    def name(self) -> str:
        return safe(self.slot.text("name") or self.slot.text("machine"))

    @property
    def distance(self) -> tuple[bool, int, float]:
        """On the host that was asked for, then failing least, then having most of what is short."""
        elsewhere = any(NAMED_MACHINE.fullmatch(failure.clause) for failure in self.failures)
        sizes = [shortage[1] for failure in self.failures if (shortage := _shortage(failure))]
        return elsewhere, len(self.failures), -sum(sizes)


def judge(job: Ad, slots: Sequence[Ad]) -> Clue | None:
    """None if a slot is free and willing, so that matching is not what holds the job up."""
    parents = {slot.text("machine") for slot in slots if slot.flag("partitionableslot")}
    whole = [slot for slot in slots if not (slot.flag("dynamicslot") and slot.text("machine") in parents)]
    comparisons = [_Comparison(slot, _failures(job, _emptied(slot))) for slot in whole]
    fitting = [comparison for comparison in comparisons if not comparison.failures]
    if any(_is_free(job, comparison.slot) for comparison in fitting):
        return None
    return (
        _occupied(fitting)
        if fitting
        else _mismatch(job, min(comparisons, key=lambda t: t.distance), comparisons)
    )


def _emptied(slot: Ad) -> Ad:
    """The slot as it would be with no job on it."""
    totals = {
        name: slot.attributes[f"totalslot{name}"]
        for name in _RESOURCES
        if f"totalslot{name}" in slot.attributes
    }
    return slot._replace(attributes=slot.attributes | totals) if slot.flag("partitionableslot") else slot


def _is_free(job: Ad, slot: Ad) -> bool:
    return slot.text("state") in ("Unclaimed", "Backfill", "") and not _failures(job, slot)


def _failures(job: Ad, slot: Ad) -> list[_Failure]:
    wanted = clauses(job.attributes["requirements"])
    for name in ("Cpus", "Memory", "GPUs"):  # the slot checks these even where the job does not
        asked = job.number(f"request{name.lower()}")
        if asked and not any(f"request{name.lower()}" in clause.lower() for clause in wanted):
            wanted.append(f"TARGET.{name} >= Request{name}")
    allowed = clauses(slot.attributes.get("start", "true"))
    mine, theirs = _classads(job, slot, wanted, allowed)
    failures = [_failure(c, job, slot, mine, theirs) for c in wanted if not _holds(c, mine, theirs)]
    refusals = [_failure(c, slot, job, theirs, mine) for c in allowed if not _holds(c, theirs, mine)]
    return failures + [refusal._replace(of_slot=True) for refusal in refusals]


def _classads(job: Ad, slot: Ad, wanted: list[str], allowed: list[str]) -> tuple[Any, Any]:
    """Both ads, cut down to the attributes that the clauses lead to."""
    ads, built = (job, slot), (classad2.ClassAd(), classad2.ClassAd())
    pending = [(0, clause) for clause in wanted] + [(1, clause) for clause in allowed]
    done: set[tuple[int, str]] = set()
    while pending and len(done) < _MOST_ATTRIBUTES:
        side, expression = pending.pop()
        for scope, name in references(expression):
            owner = 1 - side if scope == "target" else side
            text = ads[owner].attributes.get(name.lower())
            if text is None and not scope and name.lower() in ads[1 - side].attributes:
                text = f"TARGET.{name}"  # the negotiator looks in the other ad next; `eval` does not
            if text is not None and (owner, name.lower()) not in done:
                done.add((owner, name.lower()))
                built[owner][name] = _parsed(text)
                pending.append((owner, text))
    return built


def _parsed(expression: str) -> Any:
    try:
        return classad2.ExprTree(expression)
    except (classad2.ClassAdException, ValueError):
        raise Unparsable(expression) from None


def _value(expression: str, mine: Any, theirs: Any) -> Any:
    try:
        return _parsed(expression).eval(mine, theirs)
    except (classad2.ClassAdException, ValueError, RuntimeError):
        return classad2.Value.Error


def _holds(clause: str, mine: Any, theirs: Any) -> bool:
    value = _value(clause, mine, theirs)
    return type(value) in (bool, int, float) and bool(value)  # Undefined is an int, and true


def _failure(clause: str, own: Ad, other: Ad, mine: Any, theirs: Any) -> _Failure:
    missing, values = [], {}
    for scope, name in references(clause)[:8]:
        if name.lower() in (other.attributes if scope == "target" else own.attributes | other.attributes):
            values[name] = _value(f"{scope}.{name}" if scope else name, mine, theirs)
        elif scope != "my":
            missing.append(name)
    return _Failure(clause, False, tuple(dict.fromkeys(missing)), values)


def _shortage(failure: _Failure) -> tuple[str, float] | None:
    """For a clause that wants at least so much: what to lower, and how much the slot has."""
    bound = _AT_LEAST.fullmatch(failure.clause)
    if not bound or failure.of_slot or type(failure.values.get(bound[1])) not in (int, float):
        return None
    request = re.fullmatch(r"Request(\w+)", bound[2], re.IGNORECASE)
    return f"request_{request[1].lower()}" if request else f"the bound on {bound[1]}", failure.values[
        bound[1]
    ]


def _occupied(fitting: list[_Comparison]) -> Clue:
    slot = fitting[0].slot
    evidence = tuple(slot.places[name] for name in ("state",) if name in slot.places)
    node = host_name(slot.text("machine")) if len(fitting) == 1 else ""
    summary = f"the job fits {count(len(fitting), 'slot')}, such as {fitting[0].name}, and none has room now"
    return Clue(
        SCHED_BUSY, CONFIRMED, summary, evidence, fitting[0].name, INFO, "Wait, or ask for less.", node=node
    )


def _mismatch(job: Ad, nearest: _Comparison, comparisons: list[_Comparison]) -> Clue:
    slot, failures = nearest
    node = host_name(slot.text("machine"))
    sides = ((job, "requirements", False), (slot, "start", True))
    evidence = tuple(
        ad.places[name]
        for ad, name, side in sides
        if name in ad.places and any(f.of_slot == side for f in failures)
    )
    if named := next(
        filter(None, (NAMED_MACHINE.fullmatch(f.clause) for f in failures if not f.of_slot)), None
    ):
        summary = (
            f"the job asks for {safe(named[1])}, which is not among the {count(len(comparisons), 'slot')}"
        )
        return Clue(SCHED_NODE_ABSENT, LIKELY, summary, evidence, safe(named[1]), node=host_name(named[1]))
    evidence += tuple(Evidence(_evidence_line(failure, comparisons)) for failure in failures[:8])
    about_vm = [failure for failure in failures if VM_ATTRIBUTE.search(failure.clause)]
    if any("hasvm" in failure.clause.lower() for failure in failures):
        return Clue(
            VM_PREREQUISITE, LIKELY, f"{nearest.name} does not offer the VM universe", evidence, node=node
        )
    if about_vm and "vm_type" not in slot.attributes:
        summary = (
            "the slot says HasVM, "
            f"and {count(len(about_vm), 'clause')} fail because it lacks the VM_* attributes altogether"
        )
        return Clue(VM_NOT_ADVERTISED, CONFIRMED, summary, evidence, node=node)
    if all(failure.of_slot for failure in failures):
        if slot.text("state") == "Drained" or slot.flag("draining"):
            return Clue(
                SCHED_NODE_OFFLINE,
                CONFIRMED,
                f"{nearest.name} is being drained",
                evidence,
                nearest.name,
                node=node,
            )
        if all(CHANGES_WITH_TIME.search(failure.clause) for failure in failures):
            summary = f"{nearest.name} fits the job, but its START policy accepts no job at the moment"
            return Clue(SCHED_BUSY, LIKELY, summary, evidence, nearest.name, INFO, "Wait.", node=node)
    summary = f"no slot matches; the nearest is {nearest.name}, where " + " and ".join(
        map(_brief, failures[:3])
    )
    fix = f"To match {nearest.name}: {'; '.join(dict.fromkeys(map(_change, failures[:8])))}."
    # A submit file does not show all that the real ad will hold, such as Owner.
    unsure = job.from_submit_file and all(failure.of_slot and failure.missing for failure in failures)
    return Clue(
        SCHED_NEVER_MATCHES, POSSIBLE if unsure else CONFIRMED, summary, evidence, nearest.name, fix=fix
    )


def _shown(values: dict[str, Any]) -> str:
    return safe(", ".join(f"{name} = {_literal(value)}" for name, value in values.items()))


def _literal(value: Any) -> str:
    if isinstance(value, classad2.Value):
        return str(value.name).lower()
    return f'"{value}"' if isinstance(value, str) else str(value).lower()


def _brief(failure: _Failure) -> str:
    if failure.of_slot:
        return f"its START policy refuses the job (`{safe(failure.clause, 80)}`)"
    if failure.missing:
        return f"{safe(' and '.join(failure.missing))} is missing"
    return f"`{safe(failure.clause, 80)}` is false ({_shown(failure.values)})"


def _evidence_line(failure: _Failure, comparisons: list[_Comparison]) -> str:
    failing = sum(
        any(other.clause == failure.clause for other in comparison.failures) for comparison in comparisons
    )
    lacking = "the job" if failure.of_slot else "the slot"
    why = (
        f"{lacking} has no {safe(', '.join(failure.missing))}" if failure.missing else _shown(failure.values)
    )
    whose = "START clause " if failure.of_slot else ""
    return (
        f"{whose}`{safe(failure.clause)}` fails on {failing:,} of {count(len(comparisons), 'slot')}"
        + f": {why}" * bool(why)
    )


def _change(failure: _Failure) -> str:
    clause = f"`{safe(failure.clause, 80)}`"
    if shortage := _shortage(failure):
        unit = {"request_memory": " MB", "request_disk": " KB"}.get(shortage[0], "")
        return f"lower {shortage[0]} to {shortage[1]:.0f}{unit}"
    if failure.of_slot and failure.missing:
        return f"give the job `+{safe(failure.missing[0])}` with a value that meets {clause}"
    if failure.of_slot:
        return f"ask the node's owner to change {clause} in START"
    if failure.missing:
        return f"drop {clause}, or have the site advertise {safe(failure.missing[0])}"
    return f"drop {clause}, or change it to allow {_shown(failure.values)}"
