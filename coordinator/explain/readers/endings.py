"""How a job ended: exit statuses and signals, in each scheduler's wording."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from agent.findings.causes.jobs import (
    JOB_CANNOT_EXEC,
    JOB_EXITED_EARLY,
    JOB_KILLED,
    SCHED_AUTH,
    SCHED_START_FAILED,
)
from agent.findings.causes.node import CGROUP_UNUSABLE, FS_NOT_WRITABLE, NODE_USER_UNKNOWN
from agent.findings.causes.transfer import TRANSFER_LIMIT
from agent.findings.finding import CONFIRMED, LIKELY, POSSIBLE, Cause, Evidence
from coordinator.explain.clues import Clue
from coordinator.explain.context import Context, seconds_between
from coordinator.explain.pages import Page
from coordinator.explain.records import Record, Voice, voice
from probes.text import duration

_ENDING = re.compile(
    r"(?:Normal termination \(return\s+value |Process exited, pid=\d{1,9}, status="
    r"|terminated: exited with status "
    r"|(?:Application|bash_app)\s\S{1,200}\sfailed\swith\s(?:an\sexit\scode\sof|unix\sexit\scode)\s(?=[1-9])"
    r"|FAILED(?:,\sExitCode|\s\(exit\scode)\s(?=[1-9])"
    r"|Exited with exit code |ExitCode\"?(?: =|:) ?"
    r"|FAILED +(?=\d{1,3}:0\b)|COMPLETED +(?=0:0\b)|ExitCode=(?=\d{1,3}:0)"
    r"|(?P<pbs>[Ee]xit_status)\"? ?[=:][ \t]?)(?P<status>-?\d{1,3})\b"
    r"|(?:Abnormal termination \(signal |Process exited, pid=\d{1,9}, signal=|ExitSignal\"?(?: =|:) )"
    r"(?P<signal>\d\d?)"
)
# Slurm shows 0:0 until the end, and after a cancel.
_UNFINISHED = re.compile(r"JobState=(?!COMPLETED|FAILED)")
_OPENPBS = re.compile(r"run_count|substate|Stageout_status|resources_used\.(?:ncpus|cpupercent)|pbs_version")
_TORQUE = re.compile(r"torque|start_count|fault_tolerant|total_execution_slots|energy_used", re.IGNORECASE)


class _Meaning(NamedTuple):
    cause: Cause
    certainty: str
    summary: str
    rivals: tuple[Cause, ...] = ()
    about: tuple[str, ...] = ()


def _killed(limit: str) -> _Meaning:
    about = ("memory",) if "mem" in limit else ("time",) if "time" in limit else ()
    return _Meaning(JOB_KILLED, CONFIRMED, f"the job was killed at its {limit} limit", about=about)


_NOT_STARTED = _Meaning(SCHED_START_FAILED, LIKELY, "the node could not start the job")
_SIGKILL = _Meaning(
    JOB_KILLED,
    POSSIBLE,
    "the program was ended with SIGKILL, which usually means a memory limit",
    about=("memory",),
)
_SIGILL = _Meaning(JOB_CANNOT_EXEC, LIKELY, "the program used an instruction that the node's CPU lacks")
_SIGXFSZ = _Meaning(TRANSFER_LIMIT, LIKELY, "the program wrote a file larger than its size limit")
_SIGNALS = {4: _SIGILL, 9: _SIGKILL, 24: _killed("CPU time"), 25: _SIGXFSZ}
_ASKED_TO_STOP = (1, 2, 3, 15)
_STATUSES = {
    126: _Meaning(JOB_CANNOT_EXEC, LIKELY, "the shell found a command and could not execute it"),
    127: _Meaning(
        JOB_CANNOT_EXEC, LIKELY, "a command, interpreter or library was not found", about=("command",)
    ),
    **{base + signal: meaning for signal, meaning in _SIGNALS.items() for base in (128, 256)},
}
_EITHER_PBS = {
    -1: _NOT_STARTED,
    -2: _Meaning(
        SCHED_START_FAILED,
        POSSIBLE,
        "the node could not start the job, as when the home folder is missing there",
        (NODE_USER_UNKNOWN,),
    ),
    -3: _NOT_STARTED,
    254: _Meaning(JOB_CANNOT_EXEC, POSSIBLE, "the job's shell may have failed to start"),
    271: _Meaning(JOB_KILLED, POSSIBLE, "the job was ended from outside, by qdel or at a limit"),
}
_OPENPBS_ONLY = {
    -10: _Meaning(NODE_USER_UNKNOWN, LIKELY, "the node does not accept the job's user or group"),
    -13: _Meaning(SCHED_AUTH, LIKELY, "the node refused the user's password"),
    -23: _Meaning(SCHED_AUTH, LIKELY, "the job has no Kerberos credentials"),
    **dict.fromkeys((-14, -16, -17, -20, -21, -22, -30), _NOT_STARTED),
    -24: _killed("ncpus"),
    -25: _killed("ncpus"),
    -26: _killed("vmem"),
    -27: _killed("mem"),
    -28: _killed("cput"),
    -29: _killed("walltime"),
}
_TORQUE_ONLY = {
    -8: _Meaning(JOB_CANNOT_EXEC, LIKELY, "the node could not execute the job's command"),
    -9: _Meaning(FS_NOT_WRITABLE, LIKELY, "the node could not create the job's output files"),
    -13: _Meaning(CGROUP_UNUSABLE, LIKELY, "the node could not create the job's control groups"),
    -10: _killed("mem"),
    -11: _killed("walltime"),
    -12: _killed("cput"),
}


class Ending(NamedTuple):
    job: str
    evidence: Evidence
    clue: Clue | None  # None for a success


def read(page: Page, context: Context) -> Iterator[Ending]:
    if not page.mentions("exit", "termination", ":0 ", ":0\n") and not page.text.endswith(":0"):
        return
    flavour = _pbs_flavour(page)
    for index, match in page.find(_ENDING):
        line = page.lines[index][:2000]
        start = max(line.find(match[0]), 0)
        if voice(Record(index, (line,)), start, start + len(match[0])) is Voice.NONE:
            continue
        if match[0].startswith("ExitCode=") and _UNFINISHED.search(page.around(index, 3)):
            continue
        job, evidence = context.job(index), page.quote(index)
        if match["status"] and int(match["status"]) == 0:
            yield Ending(job, evidence, None)
        elif meaning := _meaning(match, _run_time(page, context, index), flavour):
            cause, certainty, summary, rivals, about = meaning
            time = context.time(index)
            yield Ending(
                job,
                evidence,
                Clue(cause, certainty, summary, (evidence,), rivals=rivals, job=job, time=time, about=about),
            )


def _pbs_flavour(page: Page) -> str:
    """Which PBS wrote the page, if it shows."""
    if not page.mentions("exit_status"):
        return ""
    if _TORQUE.search(page.text):
        return "torque"
    return "openpbs" if _OPENPBS.search(page.text) else ""


def _meaning(match: re.Match[str], after: str, flavour: str) -> _Meaning | None:
    if match["signal"]:
        signal = int(match["signal"])
        crash = _Meaning(JOB_EXITED_EARLY, CONFIRMED, f"the program died of signal {signal}{after}")
        return None if signal in _ASKED_TO_STOP else _SIGNALS.get(signal, crash)
    status = int(match["status"])
    known = (match["pbs"] and _pbs_meaning(status, match["pbs"], flavour)) or _STATUSES.get(status)
    if known:
        return known._replace(summary=f"{known.summary} (status {status})")
    if status < 0 or status - 128 in _ASKED_TO_STOP:
        return None
    return _Meaning(JOB_EXITED_EARLY, CONFIRMED, f"the program exited with status {status}{after}")


def _pbs_meaning(status: int, attribute: str, flavour: str) -> _Meaning | None:
    """The two families give -10 to -13 different meanings. Only Torque writes the attribute in lower case."""
    if flavour == "torque" or attribute.islower():
        return _TORQUE_ONLY.get(status) or _EITHER_PBS.get(status)
    if flavour == "openpbs" or status not in _TORQUE_ONLY:
        return _OPENPBS_ONLY.get(status) or _EITHER_PBS.get(status)
    meaning, other = _TORQUE_ONLY[status], _OPENPBS_ONLY.get(status)
    return _Meaning(
        meaning.cause, POSSIBLE, f"if this is Torque, {meaning.summary}", (other.cause,) if other else ()
    )


def _run_time(page: Page, context: Context, index: int) -> str:
    process = re.search(r"Process exited, (pid=\d+)", page.lines[index])
    if not process:
        return ""
    for earlier in range(index - 1, max(index - 60, -1), -1):
        if page.lines[earlier].rstrip().endswith(f"Create_Process succeeded, {process[1]}"):
            start, end = context.time(earlier), context.time(index)
            if start is not None and end is not None:
                seconds = seconds_between(start, end)
                return f" after {duration(seconds)}" if seconds > 0 else " within a second"
    return ""
