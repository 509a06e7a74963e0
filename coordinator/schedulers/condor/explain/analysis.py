"""The output of `condor_q -analyze` and `-better-analyze`, in the layouts of HTCondor 6 to 25."""

import re
from collections.abc import Callable, Iterator

from agent.findings.causes.addresses import DNS_LOOPBACK, NET_DROPPED
from agent.findings.causes.jobs import (
    SCHED_AUTH,
    SCHED_BUSY,
    SCHED_NEVER_MATCHES,
    SCHED_NODE_ABSENT,
    SCHED_NODE_OFFLINE,
    SCHED_START_FAILED,
)
from agent.findings.causes.node import VM_NOT_ADVERTISED, VM_PREREQUISITE
from agent.findings.causes.paths import NET_INBOUND_BLOCKED
from agent.findings.finding import CONFIRMED, INFO, LIKELY, POSSIBLE, Evidence
from coordinator.explain.clues import Clue
from coordinator.explain.context import host_name, job_id
from coordinator.explain.pages import Page, safe
from coordinator.schedulers.condor.analysis import Analysis, Step, parse
from coordinator.schedulers.condor.expressions import NAMED_MACHINE, VM_ATTRIBUTE, implied
from probes.text import count

_JOB = re.compile(
    r"Requirements expression for job (\d{1,9}\.\d{1,9})|^ {0,8}(\d{1,9}\.\d{1,9}): ", re.MULTILINE
)
_NOT_IDLE = re.compile(r"(?:Job|Request) is (?:held|running|removed|completed|being serviced)")


def read(page: Page) -> Iterator[Clue]:
    if not page.mentions("condition", "reject", "matched", "target.", "run analysis"):
        return
    for job, start, end in _sections(page):
        text = "\n".join(page.lines[start:end])
        if not _NOT_IDLE.search(text) and (clue := _judge(parse(page.lines, start, end), text, page.quote)):
            yield clue._replace(job=job)


def _sections(page: Page) -> Iterator[tuple[str, int, int]]:
    job, start = "", 0
    for index, match in page.find(_JOB):
        named = job_id(match[1] or match[2])
        if job and named != job:
            yield job, start, index
            start = index
        job = named
    yield job, start, len(page.lines)


def _judge(analysis: Analysis, text: str, quote: Callable[[int], Evidence]) -> Clue | None:
    counts, lines = analysis.counts, {name: quote(index) for name, index in analysis.lines.items()}
    failing = [step for step in analysis.steps if not step.matched]
    elsewhere = sum(counts.get(name, 0) for name in ("refusing", "busy", "offline", "willing", "unknown"))
    if failing and not elsewhere:
        return _failing_clauses(analysis, failing, quote)
    if counts.get("willing"):
        if "no match found" not in text:
            return None
        summary = "slots could run the job and the negotiator found none free, so they seem to be full"
        return Clue(SCHED_BUSY, POSSIBLE, summary, (lines["willing"],), severity=INFO)
    if counts.get("unknown"):
        summary = "slots match the job, and it does not start on them; SchedLog and ShadowLog say why"
        return Clue(
            SCHED_START_FAILED,
            POSSIBLE,
            summary,
            (lines["unknown"],),
            rivals=(NET_INBOUND_BLOCKED, SCHED_BUSY),
        )
    if counts.get("busy"):
        return Clue(
            SCHED_BUSY, LIKELY, "every slot that fits the job is in use", (lines["busy"],), severity=INFO
        )
    if counts.get("offline"):
        return Clue(
            SCHED_NODE_OFFLINE, LIKELY, "every slot that fits the job is offline", (lines["offline"],)
        )
    if counts.get("refusing"):
        summary = "the slots that the job accepts all refuse it, by their START or for lack of free resources"
        fix = "`condor_q -better-analyze -reverse -machine NAME` shows the slot's clause that fails."
        return Clue(SCHED_NEVER_MATCHES, LIKELY, summary, (lines["refusing"],), fix=fix)
    if counts.get("total") == 0:
        behind = (SCHED_AUTH, NET_DROPPED, DNS_LOOPBACK)
        return Clue(
            SCHED_NODE_ABSENT, LIKELY, "the pool has no slots at all", (lines["total"],), behind=behind
        )
    if "none" in lines or counts.get("rejected", -1) == counts.get("total"):
        summary = "no slot meets the job's requirements"
        summary += ", though each clause alone is met by some" if analysis.steps else ""
        return Clue(SCHED_NEVER_MATCHES, LIKELY, summary, (lines.get("none") or lines["rejected"],))
    return None


def _failing_clauses(analysis: Analysis, failing: list[Step], quote: Callable[[int], Evidence]) -> Clue:
    evidence = tuple(quote(step.line) for step in failing[:8])
    for step in failing:
        if named := NAMED_MACHINE.fullmatch(step.clause):
            summary = f"the job asks for {safe(named[1])}, and the pool has no slot there"
            return Clue(
                SCHED_NODE_ABSENT,
                LIKELY,
                summary,
                (quote(step.line),),
                safe(named[1]),
                node=host_name(named[1]),
            )
    if any("hasvm" in step.clause.lower() for step in failing):
        return Clue(VM_PREREQUISITE, LIKELY, "no slot offers the VM universe (HasVM is not true)", evidence)
    lacking = [step for step in failing if _lacks(analysis, step)]
    about_vm = [step for step in failing if VM_ATTRIBUTE.search(step.clause)]
    if about_vm and set(about_vm) <= set(lacking):
        summary = (
            "the slot says HasVM, "
            f"and {count(len(about_vm), 'clause')} fail because it lacks the VM_* attributes altogether"
        )
        return Clue(VM_NOT_ADVERTISED, CONFIRMED, summary, evidence)
    if len(about_vm) >= 3 and not analysis.slot:
        summary = (
            f"a slot says HasVM, yet {len(about_vm)} clauses on VM_* attributes match nothing, "
            "as if it had none"
        )
        return Clue(VM_NOT_ADVERTISED, LIKELY, summary, evidence)
    if len(about_vm) == 2 and not analysis.slot:
        summary = "a slot says HasVM, yet two clauses on VM_* attributes match nothing; it may have none"
        return Clue(VM_NOT_ADVERTISED, POSSIBLE, summary, evidence, rivals=(SCHED_NEVER_MATCHES,))
    if meaning := next(filter(None, (implied(step.clause) for step in failing)), None):
        fix = f"{meaning.change[0].upper()}{meaning.change[1:]}" + (
            f":\n{meaning.line}" if meaning.line else "."
        )
        # The analyser counts only the GPUs that are free.
        rivals = (SCHED_BUSY,) if "GPU" in meaning.says else ()
        certainty = POSSIBLE if rivals else LIKELY
        return Clue(
            SCHED_NEVER_MATCHES,
            certainty,
            f"no slot matches: {meaning.says}",
            evidence,
            fix=fix,
            rivals=rivals,
        )
    summary = "no slot meets " + " or ".join(
        _described(analysis, step, step in lacking) for step in failing[:3]
    )
    advice = [f"`{safe(step.clause)}`: {safe(step.advice).lower()}" for step in failing[:3] if step.advice]
    fix = (
        f"HTCondor suggests, for {'; for '.join(advice)}."
        if advice
        else (
            "Change or drop that request. Given `condor_q -long JOB` and `condor_status -long`, "
            "`coordinator explain` names the nearest slot, "
            "and tells a request that is too large from slots that are only full."
        )
    )
    return Clue(SCHED_NEVER_MATCHES, LIKELY, summary, evidence, fix=fix)


def _slot_names(step: Step) -> list[str]:
    return re.findall(r"(?i)\bTARGET\.(\w+)", step.clause)


def _lacks(analysis: Analysis, step: Step) -> bool:
    return bool(analysis.slot) and any(name.lower() not in analysis.slot for name in _slot_names(step))


def _described(analysis: Analysis, step: Step, lacking: bool) -> str:
    values = [
        f"{name} = {analysis.slot[name.lower()]}"
        for name in _slot_names(step)
        if name.lower() in analysis.slot
    ]
    detail = (
        " (the slot lacks the attribute)"
        if lacking
        else f" (the slot has {safe(', '.join(values))})" * bool(values)
    )
    return f"`{safe(step.clause)}`{detail}"
