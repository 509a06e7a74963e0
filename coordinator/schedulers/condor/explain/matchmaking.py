"""Why an HTCondor job matches no slot, and the change that would match the nearest."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence

from agent.findings.causes.jobs import SCHED_BUSY, SCHED_NEVER_MATCHES, SCHED_NODE_ABSENT, SCHED_NODE_OFFLINE
from agent.findings.causes.node import VM_NOT_ADVERTISED, VM_PREREQUISITE
from agent.findings.finding import CONFIRMED, INFO, LIKELY, POSSIBLE, Evidence
from coordinator.explain.clues import Clue
from coordinator.explain.context import host_name
from coordinator.explain.pages import safe
from coordinator.schedulers.condor.ads import Ad
from coordinator.schedulers.condor.expressions import NAMED_MACHINE, VM_ATTRIBUTE
from coordinator.schedulers.condor.matching import Comparison, gpus_of, has_room
from coordinator.schedulers.condor.matching.unmet import POLICY, Unmet
from probes.text import count, printable


def judge(job: Ad, comparisons: Sequence[Comparison], ids: str) -> Clue | None:
    """None if a slot is free and willing. `ids` are the queued jobs to edit; without, it is a submit file."""
    fitting = [comparison.slot for comparison in comparisons if not comparison.unmet]
    if any(has_room(job, slot) for slot in fitting):
        return None
    if not fitting:
        return _mismatch(job, comparisons, ids)
    name = _name(fitting[0])
    node = host_name(fitting[0].text("machine")) if len(fitting) == 1 else ""
    summary = f"the job fits {count(len(fitting), 'slot')}, such as {name}, and none has room now"
    fix = "Wait, or ask for less."
    return Clue(SCHED_BUSY, CONFIRMED, summary, fitting[0].quoted("state"), name, INFO, fix, node=node)


def qedit(ids: str, *edits: Sequence[str]) -> str:
    return printable(f"condor_qedit {ids} {shlex.join(word for edit in edits for word in edit)}")


def _name(slot: Ad) -> str:
    return safe(slot.text("name") or slot.text("machine"))


def _mismatch(job: Ad, comparisons: Sequence[Comparison], ids: str) -> Clue:
    nearest = comparisons[0]
    slot, unmet, name = nearest.slot, nearest.lasting, _name(nearest.slot)
    of_job = [each for each in unmet if each.kind != POLICY]
    clue = Clue(SCHED_NEVER_MATCHES, CONFIRMED, "", (), node=host_name(slot.text("machine")))
    if named := next(filter(None, (NAMED_MACHINE.fullmatch(each.clause) for each in of_job)), None):
        host = safe(named[1])
        summary = f"the job asks for {host}, which is not among the {count(len(comparisons), 'slot')}"
        return Clue(
            SCHED_NODE_ABSENT, LIKELY, summary, job.quoted("requirements"), host, node=host_name(host)
        )
    clue = clue._replace(
        evidence=(*_evidence(nearest, comparisons), *slot.quoted("start")[: len(unmet) > len(of_job)])
    )
    about_vm = [each for each in unmet if VM_ATTRIBUTE.search(each.clause)]
    if any("hasvm" in each.clause.lower() for each in unmet):
        summary = f"{name} does not offer the VM universe"
        return clue._replace(cause=VM_PREREQUISITE, certainty=LIKELY, summary=summary)
    if about_vm and "vm_type" not in slot.attributes:
        failed = count(len(about_vm), "clause")
        summary = f"the slot says HasVM, and {failed} fail because it lacks the VM_* attributes altogether"
        return clue._replace(cause=VM_NOT_ADVERTISED, summary=summary)
    if not of_job and (slot.text("state") == "Drained" or slot.flag("draining")):
        return clue._replace(cause=SCHED_NODE_OFFLINE, summary=f"{name} is being drained", subject=name)
    if not unmet:
        summary = f"{name} fits the job, but does not take it at the moment"
        return Clue(SCHED_BUSY, LIKELY, summary, clue.evidence, name, INFO, "Wait.", node=clue.node)
    # A submit file does not show all that the real ad will hold, such as Owner.
    unsure = job.from_submit_file and not of_job and all(each.missing for each in unmet)
    reasons = safe(unmet[0].says, 300) + f" (and {len(unmet) - 1} more)" * (len(unmet) > 1)
    return clue._replace(
        certainty=POSSIBLE if unsure else CONFIRMED,
        summary=f"no slot matches; the nearest is {name}, where {reasons}",
        subject=name,
        fix=_fix(name, unmet, ids),
        node="",
    )


def _evidence(nearest: Comparison, comparisons: Sequence[Comparison]) -> Iterator[Evidence]:
    failures = Counter(each.clause for comparison in comparisons for each in comparison.unmet)
    for each in nearest.unmet[:8]:
        others = f" ({failures[each.clause]:,} of {len(comparisons):,} slots fail this)" * (
            len(comparisons) > 1
        )
        yield Evidence(safe(f"{_name(nearest.slot)}: {each.says}", 500) + others)
    if any("gpu" in each.says.lower() for each in nearest.unmet):
        kinds = Counter(_described(gpu) for comparison in comparisons for gpu in gpus_of(comparison.emptied))
        yield from (Evidence(f"the pool has {count(n, 'GPU')} {kind}") for kind, n in kinds.most_common(6))


def _described(gpu: Ad) -> str:
    model, capability, memory = (
        gpu.text(name) or "?" for name in ("devicename", "capability", "globalmemorymb")
    )
    return safe(f"of capability {capability} with {memory} MB ({model})")


def _fix(slot: str, unmet: Sequence[Unmet], ids: str) -> str:
    sentence = safe(f"To match {slot}: {'; '.join(dict.fromkeys(each.change for each in unmet))}.", 1000)
    if ids and all(each.edit for each in unmet):
        return f"{sentence} For what is queued:\n{qedit(ids, *dict.fromkeys(each.edit for each in unmet))}"
    if all(each.line for each in unmet):
        lines = dict.fromkeys(printable(each.line) for each in unmet)
        return "\n".join([f"{sentence} Submit it with:", *lines])
    return sentence
