"""Why an HTCondor job left no result."""

import re
from typing import NamedTuple

from agent.findings.causes import jobs as causes
from agent.findings.causes.node import FS_FULL, NODE_USER_UNKNOWN
from agent.findings.causes.own import RUN_NO_RESULT
from agent.findings.causes.paths import NET_INBOUND_BLOCKED
from agent.findings.causes.transfer import TRANSFER_LIMIT, TRANSFER_STAGEOUT_FAILED
from agent.findings.finding import CONFIRMED, INFO, LIKELY, POSSIBLE, Finding
from coordinator.diagnosis.no_result import waiting
from coordinator.diagnosis.no_result.case import Case, fault, from_row, killed_at, untested, with_symptom
from coordinator.runs.events import ENDED, HELD, QUEUED, RUNNING
from coordinator.runs.records import FREE
from coordinator.schedulers.codes import PERMANENT, Row
from coordinator.schedulers.condor.analysis import parse, unmet_by_all
from coordinator.schedulers.condor.expressions import PLACEMENT
from coordinator.schedulers.condor.slots import CHANGES_WITH_TIME, PROBE_DISK_MB
from probes.text import count, duration

FAILED_STARTS = 2  # one can be bad luck, such as a pre-emption
SUSPICIOUS_WAIT = 20.0
STUCK_WAIT = 160.0

# Holds with these causes do not also count as a failure to start.
_SAY_IT_ALL = (
    causes.JOB_CANNOT_EXEC,
    causes.JOB_KILLED,
    NODE_USER_UNKNOWN,
    TRANSFER_LIMIT,
    TRANSFER_STAGEOUT_FAILED,
)
_CONSUMABLE = re.compile(r"\b((VM_)?Memory|Cpus|Disk|GPUs)\b|>= Request\w+", re.IGNORECASE)
_NO_SPACE = re.compile(r"No space left on device|Disk quota exceeded")
_SUBMIT_SIDE = re.compile(r"failure at (the )?access point|SHADOW (at \S+ )?failed to write")
_OUR_FILE_MISSING = re.compile(r"\.\d+\.back: \(errno 2\)")
# The first release stored no `largest_disk`, only this sentence.
_FORMAT_1_DISK = re.compile(r"^RequestDisk .* has ([\d,]+) KB", re.MULTILINE)


def explain(case: Case) -> Finding | None:
    if (row := _hold(case)) and row.kind != PERMANENT:
        return from_row(row, *case.said("hold"))
    return (
        _ended_early(case)
        or aftermath(case)
        or _failed_starts(case)
        or _never_starts(case)
        or _unclaimed(case)
        or _unmatched(case)
    )


def aftermath(case: Case) -> Finding | None:
    if "EnteredCurrentStatus" in case.fact("aborted") and case.number("starts"):
        return killed_at("walltime", f"the limit was {duration(case.run.walltime)}")
    row = _hold(case)
    return _held(case, row) if row and row.kind == PERMANENT else None


def was_removed(case: Case) -> bool:
    return bool(case.fact("aborted"))


def _hold(case: Case) -> Row | None:
    if case.job.phase != HELD:
        return None
    return case.codes.get("hold", case.number("hold_code")) or case.codes.get("hold", 0)


def _ended_early(case: Case) -> Finding | None:
    """The script makes its output files first, so a hold for their absence is only a symptom."""
    is_held = case.job.phase == HELD and bool(_OUR_FILE_MISSING.search(case.fact("hold")))
    ending = case.said("signal") or case.said("exit")
    if not is_held and not (case.job.phase == ENDED and ending and not case.fact("aborted")):
        return None
    if full := [line for line in case.printed if _NO_SPACE.search(line)]:
        fix = (
            "Ask the site to free space on the node, in its EXECUTE folder unless the message names another."
        )
        words = f"the job printed: {full[-1]}"
        return fault(FS_FULL, "the job ran out of space there", words, certainty=LIKELY, fix=fix)
    if not case.started and (is_held or case.printed):
        return fault(
            causes.SCHED_START_FAILED,
            "the job ended before its script began",
            *(case.last_lines() or ["the job printed nothing"]),
            *ending,
            certainty=LIKELY,
            fix="Ask the site what runs before a job on the node: its USER_JOB_WRAPPER, or a container. "
            "StarterLog names it.",
        )
    status = case.note("exit")
    if case.started and status is None and (case.fact("signal") or case.number("exit")):
        return fault(
            causes.JOB_EXITED_EARLY,
            "the job script was ended before it could report",
            *ending,
            *case.last_lines(),
            certainty=LIKELY,
            fix="Ask the site what ends jobs on the node: its USER_JOB_WRAPPER, or a limit. "
            "Signal 9 is usually a memory limit.",
        )
    # The script's own exit status says more than the hold does.
    return waiting.explain(case) if is_held and status not in (None, "0") else None


def _without_slot(reason: str) -> str:
    """Without what differs from node to node."""
    return re.sub(r"slot[\d_]+@[^\s:]+|dir_\d+", "...", reason)


def _execute_is_full(*texts: str) -> Finding:
    fix = "Keep jobs off the node, and ask the site to free space and inodes in its EXECUTE folder."
    return fault(FS_FULL, "has no space left for a job's files", *texts, fix=fix)


def _is_full_on_node(reason: str) -> bool:
    return bool(_NO_SPACE.search(reason)) and not _SUBMIT_SIDE.search(reason)


def _held(case: Case, row: Row) -> Finding:
    reason = _without_slot(case.fact("hold"))
    words = f"HTCondor held it: {reason}"
    if re.search(r"(?i)memory (usage|limit)|over memory|out of memory", reason):
        return killed_at("memory", words)
    if re.search(r"(?i)exceeded allowed (job|execute) duration", reason):
        return killed_at("walltime", words)
    if re.search(r"(?i)passwd|user_ids|unknown user|no such user", reason):
        return fault(NODE_USER_UNKNOWN, "cannot run a job as you", words, certainty=LIKELY)
    if row.cause == TRANSFER_STAGEOUT_FAILED and _OUR_FILE_MISSING.search(reason):
        fix = "Ask the site whether a USER_JOB_WRAPPER removes the job's files, or changes its folder."
        return from_row(row._replace(fix=fix), words)
    if _is_full_on_node(reason) and row.cause not in (TRANSFER_STAGEOUT_FAILED, TRANSFER_LIMIT):
        return _execute_is_full(words)
    finding = from_row(row._replace(certainty=CONFIRMED) if case.number("evictions") else row, words)
    return (
        finding
        if row.cause in _SAY_IT_ALL
        else with_symptom(finding, causes.SCHED_START_FAILED, "the job was held")
    )


def _failed_starts(case: Case) -> Finding | None:
    exceptions, evictions = case.number("shadow_exceptions"), case.number("evictions")
    tries = max(exceptions, evictions, case.number("shadow_starts") - 1)
    # A starter that fails logs the job as executing first. With no error, it may be pre-emption.
    is_failure = bool(case.fact("error")) or not case.number("starts")
    if tries < (1 if is_failure else FAILED_STARTS + 1):
        return None
    if _is_full_on_node(case.fact("error")):
        return _execute_is_full(f"error: {_without_slot(case.fact('error'))}")
    log, ending = ("StartLog", "a shadow exception") if exceptions else ("StarterLog", "an eviction")
    fix = f"Keep jobs off the node, and ask the site for its {log} and ProcLog. "
    if "ProcD" in case.fact("error"):
        fix += "They say why its ProcD cannot start, and `coordinator explain` reads them."
    else:
        fix += "A ProcD that cannot start looks just like this, and only those logs can tell."
    return fault(
        causes.SCHED_START_FAILED,
        "the job is matched again and again, and never runs",
        f"{count(tries, 'attempt')} ended in {ending}",
        *(case.said("error") or case.said("vacated")),
        certainty=CONFIRMED if is_failure and tries >= FAILED_STARTS else POSSIBLE,
        fix=fix,
    )


def _age(case: Case) -> float:
    """As the schedd last gave it. The first release kept only the times of the run's events."""
    name = f"{case.job.phase}_for"
    return case.number(name) if name in case.job.facts else case.age


def _never_starts(case: Case) -> Finding | None:
    timed_out = "EnteredCurrentStatus" in case.fact("aborted")
    if case.number("starts") or not (case.job.phase == RUNNING or timed_out):
        return None
    if "true" in (case.fact("fetching"), case.fact("transferring")):
        summary = "the job got its slot, and was still fetching its input or container image"
        return untested(RUN_NO_RESULT, INFO, summary, fix="Wait longer: raise --timeout and --walltime.")
    if timed_out or _age(case) < SUSPICIOUS_WAIT:
        return None
    return fault(
        causes.SCHED_START_FAILED,
        "the job shows as Running and never starts",
        f"NumJobStarts is still 0 after {duration(_age(case))}",
        certainty=LIKELY if _age(case) >= STUCK_WAIT else POSSIBLE,
        fix="The node probably cannot connect to the submit host's port 9618 to fetch the job. Ask the site "
        "for the node's StarterLog.",
    )


def _unclaimed(case: Case) -> Finding | None:
    if case.job.phase != QUEUED or not case.fact("claim") or case.node_is_out:
        return None
    cause = NET_INBOUND_BLOCKED if "attempt to connect" in case.fact("claim") else causes.SCHED_START_FAILED
    fix = "Keep jobs off the node, and give the site this line. The submit host must reach its port 9618."
    summary = "the job is matched, and the submit host cannot claim the slot"
    certainty = LIKELY if case.number("claims") >= FAILED_STARTS else POSSIBLE
    finding = fault(cause, summary, *case.said("claim"), certainty=certainty, fix=fix)
    return with_symptom(finding, causes.SCHED_START_FAILED, "the job stays idle")


class _Obstacles(NamedTuple):
    unmet: list[str]
    refuses: list[str]
    for_now: list[str]
    fits: bool


def _obstacles(case: Case) -> _Obstacles:
    """From the comparison of ads or, where that was not made, from `condor_q -better-analyze`."""
    node, text = case.node, case.fact("analysis")
    if not text or (node and node.state != FREE):
        unmet, refuses, for_now = (case.fact(name).splitlines() for name in ("unmet", "refuses", "for_now"))
        return _Obstacles(unmet, refuses, for_now, bool(case.fact("fits")))
    steps, counts, *_ = parse(text.splitlines(), whole=True)
    # If the requirements reject no slot, a clause that none meets is only one side of an "or".
    failing = [s.clause for s in steps if not s.matched and counts.get("rejected") != 0]
    failing = [clause for clause in failing if not PLACEMENT.match(clause)]
    # What other jobs hold now, they will give back.
    is_in_use = node is None or node.loaded or bool(case.fact("excess"))
    lasting = [clause for clause in failing if not (is_in_use and _CONSUMABLE.search(clause))]
    if failing or node is None:
        return _Obstacles([unmet_by_all(clause) for clause in lasting], [], [], False)
    if not counts.get("refusing") or counts.get("willing") or counts.get("busy"):
        return _Obstacles([], [], [], True)
    passes = node.loaded or bool(CHANGES_WITH_TIME.search(node.words))
    return _Obstacles([], [node.words] * (not passes), [node.words] * passes, False)


def _unmatched(case: Case) -> Finding | None:
    node, excess = case.node, case.fact("excess")
    if case.job.phase != QUEUED or case.node_is_out:
        return None
    stored = _FORMAT_1_DISK.search(excess) if "largest_disk" not in case.job.facts else None
    disk = stored[1].replace(",", "") if stored else case.fact("largest_disk")
    if node and disk.isdecimal() and int(disk) < PROBE_DISK_MB * 1024:
        return _execute_is_full(f"its largest slot offers {int(disk):,} KB of disk")
    unmet, refuses, for_now, fits = _obstacles(case)
    if excess or unmet or refuses:
        summary = (
            "the job's requirements exclude this node" if unmet else "the node's START policy refuses the job"
        )
        return fault(
            causes.SCHED_NEVER_MATCHES,
            "the job asks for more than any slot there has" if excess else summary,
            *(*excess.splitlines(), *unmet, *refuses),
            # A pilot that fits may yet come, and a site may change its policy at any moment.
            certainty=POSSIBLE if node is None else CONFIRMED if excess or unmet else LIKELY,
            fix=f"To run there, {case.fact('changes') or 'change what is quoted'}.",
        )
    if for_now:
        return untested(causes.SCHED_BUSY, INFO, "the node does not take the job at the moment", *for_now)
    is_idle = node and not node.loaded and not node.relayed and not case.fact("rejected")
    if fits and is_idle and _age(case) >= 2 * SUSPICIOUS_WAIT:
        return fault(
            causes.SCHED_START_FAILED,
            "the node is free and accepts the job, yet the job stays idle",
            "its slot can run the job, and HTCondor records no failed match",
            certainty=POSSIBLE,
            fix="Either the negotiator is slow, or the submit host cannot reach the node's port 9618. "
            "Run again with a longer --timeout; if it stays so, ask the site for SchedLog.",
        )
    return None
