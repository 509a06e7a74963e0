"""One thing that keeps a job off a slot, in the words of a submit file, and the change that removes it."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from coordinator.schedulers.condor.ads import Ad
from coordinator.schedulers.condor.expressions import implied, references
from coordinator.schedulers.condor.matching.evaluation import holds, value
from probes.text import clip

SIZE = "size"  # a request is larger than the empty slot
REQUIREMENT = "requirement"
POLICY = "policy"  # the slot's START refuses the job
FOR_NOW = "for now"  # it depends on the time, or on what else runs there

_UNITS = {"memory": "MB", "disk": "KB"}
_BOUND = re.compile(r"((?:TARGET\.)?(\w+)) ?([<>])=? ?((?:MY\.)?[\w.]+)", re.IGNORECASE)
# The submit commands behind the attributes that condor_submit puts in RequireGPUs, each with its unit.
_GPU_BOUNDS = {
    "GPUsMinCapability": ("gpus_minimum_capability", ""),
    "GPUsMaxCapability": ("gpus_maximum_capability", ""),
    "GPUsMinMemory": ("gpus_minimum_memory", "MB"),
    "GPUsMinRuntime": ("gpus_minimum_runtime", ""),
}


class Unmet(NamedTuple):
    kind: str
    clause: str
    says: str
    change: str
    cost: float = 1.0  # how large the change is: 1 for giving a request up altogether
    line: str = ""  # makes the change in a submit file
    edit: tuple[str, ...] = ()  # makes it in a queued job: an attribute and its value
    missing: tuple[str, ...] = ()  # attributes that the other side lacks


def shortage(resource: str, asked: float, total: float) -> Unmet:
    command, unit = f"request_{resource.lower()}", _UNITS.get(resource.lower(), "")
    has = f"{total:,.0f} {unit}".strip() + " in all" if total else "none"
    says = f"{command} is {asked:,.0f} {unit}".strip() + f", and the slot has {has}"
    fits = int(total * 0.9 if unit == "KB" else total)  # free disk varies
    change, line = f"lower {command} to {fits} {unit}".strip(), f"{command} = {fits}{unit}"
    cost = 1 - total / asked if total else 2.0
    return Unmet(SIZE, resource.lower(), says, change, cost, line, (f"Request{resource}", str(fits)))


def refusal(clause: str, slot: Ad, job: Ad) -> Unmet:
    missing, shown = _details(clause, slot, job)
    why = f": the job has no {', '.join(missing)}" if missing else f" ({shown})" * bool(shown)
    quoted = f"`{clip(clause, 200)}`"
    says = f"its START policy wants {quoted}{why}"
    if not missing:
        return Unmet(POLICY, clause, says, f"ask the node's owner to change {quoted} in START", 3.0)
    change = f"give the job `+{missing[0]}` with a value that meets {quoted}"
    return Unmet(POLICY, clause, says, change, missing=missing)


def failing(
    attribute: str,
    every: Sequence[str],
    own: Sequence[str],
    job: Ad,
    *others: Ad,
    skipping: Sequence[str] = (),
) -> list[Unmet]:
    """Those clauses of Requirements or RequireGPUs that one of `others` fails. The user wrote `own`."""
    command = {"Requirements": "requirements", "RequireGPUs": "require_gpus"}[attribute]
    found, instead = [], {}
    for clause in (clause for clause in every if clause not in skipping):
        if against := [other for other in others if not holds(clause, job, other)]:
            worst = (_loosened(clause, command, job, other) for other in against)
            unmet, instead[clause] = max(worst, key=lambda pair: pair[0].cost)
            found.append(unmet)

    def rewritten(clauses: Sequence[str]) -> str:
        kept = [text for clause in clauses if (text := instead.get(clause, clause))]
        return " && ".join(f"({text})" if len(kept) > 1 else text for text in kept) or "true"

    return [
        unmet._replace(
            line=f"{command} = {rewritten(own)}" if unmet.clause in own else "",
            edit=(attribute, rewritten(every)),
        )
        if instead[unmet.clause] != unmet.clause
        else unmet
        for unmet in found
    ]


def _loosened(clause: str, command: str, job: Ad, other: Ad) -> tuple[Unmet, str]:
    """With the clause to put in its place."""
    if meaning := implied(clause):
        return Unmet(REQUIREMENT, clause, meaning.says, meaning.change, line=meaning.line), clause
    missing, shown = _details(clause, job, other)
    quoted = f"`{clip(clause, 200)}`"
    why = f"{' and '.join(missing)} is missing" if missing else shown or "it is false"
    change = f"drop {quoted} from {command}"
    unmet = Unmet(REQUIREMENT, clause, f"{command} has {quoted}, and {why}", change, missing=missing)
    bound = _BOUND.fullmatch(clause)
    if not bound or bound[2].lower() not in other.attributes:
        return unmet, ""
    has, asked = value(bound[1], job, other), value(bound[4], job, other)
    if not {type(has), type(asked)} <= {int, float}:
        return unmet, ""
    cost = abs(has - asked) / max(abs(has), abs(asked), 1e-9)
    if bound[4] in _GPU_BOUNDS:
        command, unit = _GPU_BOUNDS[bound[4]]
        says = f"{command} is {asked}{unit}, and the GPU has {has}{unit}"
        line = f"{command} = {has}{unit}"
        return Unmet(REQUIREMENT, clause, says, f"set {line}", cost, line, (bound[4], str(has))), clause
    wider = f"{bound[1]} {bound[3]}= {has}"
    return unmet._replace(change=f"change {quoted} to `{wider}` in {command}", cost=cost), wider


def _details(clause: str, mine: Ad, theirs: Ad) -> tuple[tuple[str, ...], str]:
    """The attributes that it names and the other side lacks, and the values of the rest."""
    missing, values = [], {}
    for scope, name in references(clause)[:8]:
        if name.lower() in theirs.attributes or (scope != "target" and name.lower() in mine.attributes):
            values[name] = _literal(value(f"{scope}.{name}" if scope else name, mine, theirs))
        elif scope != "my":
            missing.append(name)
    return tuple(dict.fromkeys(missing)), clip(", ".join(f"{k} = {v}" for k, v in values.items()), 200)


def _literal(found: Any) -> str:
    return f'"{found}"' if isinstance(found, str) else "undefined" if found is None else str(found).lower()
