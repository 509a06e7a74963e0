"""Silence on HTCondor."""

import re

from agent.findings.causes import jobs as causes
from agent.findings.causes.node import FS_FULL, NODE_USER_UNKNOWN
from agent.findings.causes.own import RUN_NO_RESULT
from agent.findings.causes.transfer import TRANSFER_LIMIT, TRANSFER_STAGEOUT_FAILED
from agent.findings.finding import CONFIRMED, INFO, LIKELY, POSSIBLE, Finding
from coordinator.diagnosis.no_result import waiting
from coordinator.diagnosis.no_result.case import Case, fault, untested
from coordinator.diagnosis.no_result.output import killed_at
from coordinator.runs.events import ENDED, HELD, QUEUED, RUNNING
from coordinator.runs.records import BUSY, FREE, Node
from probes.text import count, duration

FALSE_STARTS = 2  # one can be bad luck, such as a pre-emption
SUSPICIOUS_WAIT = 20.0
STUCK_WAIT = 180.0
LEAST_DISK_KB = 10240  # a slot with less cannot take even a probe

_HOLD_CREATE_PROCESS, _HOLD_OUTPUT_TRANSFER, _HOLD_INPUT_TRANSFER, _HOLD_USER = 6, 12, 13, 23
_HOLD_BY_REQUEST = 1
_HOLD_TRANSFER_LIMITS = (32, 33)
_FAILING_CLAUSE = re.compile(r"^\[\d+\] 0 (.*)$", re.MULTILINE)
# It fails only when a pilot has left.
_OUR_CLAUSE = re.compile(r'TARGET\.Machine ==|regexp\("\^.*string\(TARGET')
_EITHER = re.compile(r"\[\d+\] \|\| \[\d+\]")  # of two steps that are listed themselves
_CONSUMABLE = re.compile(r"\b((VM_)?Memory|Cpus|Disk|GPUs)\b|>= Request\w+", re.IGNORECASE)
_NO_SPACE = re.compile(r"No space left on device|Disk quota exceeded")
_SUBMIT_SIDE = re.compile(r"failure at (the )?access point|SHADOW (at \S+ )?failed to write")
_OUR_FILE_MISSING = re.compile(r"\.\d+\.back: \(errno 2\)")
_TOTAL_DISK = re.compile(r"^RequestDisk .* has ([\d,]+) KB", re.MULTILINE)
_PASSING_MOOD = re.compile(
    r"KeyboardIdle|ConsoleIdle|LoadAvg|time\(\)|Clock(Min|Day)|CurrentTime", re.IGNORECASE
)


def explain(case: Case) -> Finding | None:
    if case.job.phase == HELD and case.number("hold_code") == _HOLD_BY_REQUEST:
        summary, fix = "someone put the job on hold", "Release it, or run again."
        return untested(RUN_NO_RESULT, INFO, summary, *case.said("hold"), fix=fix)
    return (
        _ended_early(case)
        or aftermath(case)
        or _false_starts(case)
        or _stuck(case)
        or _too_large(case)
        or _unmatched(case)
    )


def aftermath(case: Case) -> Finding | None:
    if "EnteredCurrentStatus" in case.fact("aborted") and case.number("starts"):
        return killed_at("walltime", f"the limit was {duration(case.run.walltime)}")
    is_by_request = case.number("hold_code") == _HOLD_BY_REQUEST
    return _held(case) if case.job.phase == HELD and not is_by_request else None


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
    # The script's own last words say more than the hold does.
    return waiting.explain(case) if is_held and status not in (None, "0") else None


def _folded(reason: str) -> str:
    """Without what differs from node to node."""
    return re.sub(r"slot[\d_]+@[^\s:]+|dir_\d+", "...", reason)


def _execute_is_full(*texts: str) -> Finding:
    fix = "Keep jobs off the node, and ask the site to free space and inodes in its EXECUTE folder."
    return fault(FS_FULL, "has no space left for a job's files", *texts, fix=fix)


def _is_full_on_node(reason: str) -> bool:
    return bool(_NO_SPACE.search(reason)) and not _SUBMIT_SIDE.search(reason)


def _held(case: Case) -> Finding:
    reason = _folded(case.fact("hold"))
    words = f"HTCondor held it: {reason}"
    code = case.number("hold_code")
    if re.search(r"(?i)memory (usage|limit)|over memory|out of memory", reason):
        return killed_at("memory", words)
    if re.search(r"(?i)exceeded allowed (job|execute) duration", reason):
        return killed_at("walltime", words)
    if code == _HOLD_USER or re.search(r"(?i)passwd|user_ids|unknown user|no such user", reason):
        return fault(NODE_USER_UNKNOWN, "cannot run a job as you", words, certainty=LIKELY)
    if code in _HOLD_TRANSFER_LIMITS:
        return fault(TRANSFER_LIMIT, "a limit on size stops the transfer", words)
    if code == _HOLD_OUTPUT_TRANSFER:
        fix = "The reason says on which side the copy failed. On the submit side, check your quota."
        if _OUR_FILE_MISSING.search(reason):
            fix = "Ask the site whether a USER_JOB_WRAPPER removes the job's files, or changes its folder."
        return fault(TRANSFER_STAGEOUT_FAILED, "the job's output could not be copied back", words, fix=fix)
    if _is_full_on_node(reason):
        return _execute_is_full(words)
    if code == _HOLD_CREATE_PROCESS:
        fix = "Ask the site to check /bin/sh on the node, and that EXECUTE is not mounted noexec."
        return fault(causes.JOB_CANNOT_EXEC, "the job script cannot be executed there", words, fix=fix)
    certainty = CONFIRMED if code == _HOLD_INPUT_TRANSFER or case.number("evictions") else POSSIBLE
    fix = "Mend what the hold reason names, or ask the site for the node's StarterLog."
    return fault(causes.SCHED_START_FAILED, "the job was held", words, certainty=certainty, fix=fix)


def _false_starts(case: Case) -> Finding | None:
    exceptions, evictions = case.number("shadow_exceptions"), case.number("evictions")
    tries = max(exceptions, evictions, case.number("shadow_starts") - 1)
    # A starter that fails logs the job as executing first. With no error, it may be pre-emption.
    is_failure = bool(case.fact("error")) or not case.number("starts")
    if tries < (1 if is_failure else FALSE_STARTS + 1):
        return None
    if _is_full_on_node(case.fact("error")):
        return _execute_is_full(f"error: {_folded(case.fact('error'))}")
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
        certainty=CONFIRMED if is_failure and tries >= FALSE_STARTS else POSSIBLE,
        fix=fix,
    )


def _stuck(case: Case) -> Finding | None:
    if case.job.phase != RUNNING or case.number("starts") or case.age < SUSPICIOUS_WAIT:
        return None
    return fault(
        causes.SCHED_START_FAILED,
        "the job shows as Running and never starts",
        f"NumJobStarts is still 0 after {duration(round(case.age, -1))}",
        certainty=LIKELY if case.age >= STUCK_WAIT else POSSIBLE,
        fix="The node probably cannot connect to the submit host's port 9618 to fetch the job. Ask the site "
        "for the node's StarterLog.",
    )


def _too_large(case: Case) -> Finding | None:
    """The request is beyond the slots' totals, so it is no matter what else runs there."""
    node, excess = case.node, case.fact("excess")
    if case.job.phase != QUEUED or not excess or (node and node.state not in (FREE, BUSY)):
        return None
    disk = _TOTAL_DISK.search(excess)
    if node and disk and int(disk[1].replace(",", "")) < LEAST_DISK_KB:
        return _execute_is_full(f"its largest slot offers {disk[1]} KB of disk")
    others = [clause for clause in _failing_clauses(case) if not _CONSUMABLE.search(clause)]
    return fault(
        causes.SCHED_NEVER_MATCHES,
        "the job asks for more than any slot there has",
        *excess.splitlines(),
        *(f"no slot there meets {clause}" for clause in others),
        certainty=CONFIRMED if node else POSSIBLE,  # a larger pilot may yet come
        fix="Ask for less, or run the job on larger nodes.",
    )


def _failing_clauses(case: Case) -> list[str]:
    if re.search(r"(?m)^0 (slots )?are rejected by your job", case.fact("analysis")):
        return []  # a clause that none meets is then only one side of an "or"
    failing = _FAILING_CLAUSE.findall(case.fact("analysis"))
    return [clause for clause in failing if not _OUR_CLAUSE.match(clause) and not _EITHER.fullmatch(clause)]


def _unmatched(case: Case) -> Finding | None:
    node, analysis = case.node, case.fact("analysis")
    if case.job.phase != QUEUED or not analysis or (node and node.state != FREE):
        return None
    clauses = _failing_clauses(case)
    # What other jobs hold now, they will give back; and a pool's slots come and go.
    lasting = [c for c in clauses if not (_CONSUMABLE.search(c) and (node is None or node.loaded))]
    if lasting:
        texts = (f"no slot there meets {clause}" for clause in lasting)
        fix = (
            "Change or drop that requirement. `coordinator explain` on your submit file "
            "names the nearest slot."
        )
        certainty = CONFIRMED if node else POSSIBLE  # a pilot that meets them may yet come
        return fault(
            causes.SCHED_NEVER_MATCHES,
            "the job's requirements rule it out",
            *texts,
            certainty=certainty,
            fix=fix,
        )
    return None if node is None or clauses else _unwilling(case, node, analysis)


def _unwilling(case: Case, node: Node, analysis: str) -> Finding | None:
    """The node has all that the job asks for."""
    if _counted(analysis, r"reject your job") and not _counted(analysis, r"(are able|match and)"):
        if node.loaded or _PASSING_MOOD.search(node.words):
            return untested(causes.SCHED_BUSY, INFO, "takes no job at present", node.words)
        fix = "Give the job what the START expression asks for, with --directive or --like, or ask the site."
        return fault(
            causes.SCHED_NEVER_MATCHES,
            "its START policy refuses the job",
            node.words,
            certainty=LIKELY,
            fix=fix,
        )
    if (
        case.age >= 2 * SUSPICIOUS_WAIT
        and not node.loaded
        and not case.fact("rejected")
        and "CCB" not in node.words
    ):
        return fault(
            causes.SCHED_START_FAILED,
            "is free and willing, yet the job stays idle",
            "the analysis says that it can run the job, and HTCondor records no failed match",
            certainty=POSSIBLE,
            fix="Either the negotiator is slow, or the submit host cannot reach the node's port 9618. "
            "Run again with a longer --timeout; if it stays so, ask the site for SchedLog.",
        )
    return None


def _counted(analysis: str, phrase: str) -> int:
    return sum(int(found[1]) for found in re.finditer(rf"^(\d+) (?:slots )?{phrase}", analysis, re.MULTILINE))
