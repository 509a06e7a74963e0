"""Follows the job event log, which costs the schedd nothing."""

import re
from pathlib import Path

from coordinator.runs.events import ENDED, HELD, QUEUED, RUNNING
from coordinator.schedulers.base import JobState
from probes.text import clip

_HEAD = re.compile(r"(\d{3}) \((\d+)\.(\d+)\.\d+\)")
_END = b"\n...\n"

SUBMITTED, EXECUTING, EVICTED, TERMINATED, SHADOW_EXCEPTION, ABORTED = 0, 1, 4, 5, 7, 9
PUT_ON_HOLD, RELEASED, REMOTE_ERROR, RECONNECT_FAILED = 12, 13, 21, 24
IMAGE_SIZE, TRANSFER = 6, 40
_PHASES = {
    SUBMITTED: QUEUED,
    EXECUTING: RUNNING,
    EVICTED: QUEUED,
    TERMINATED: ENDED,
    SHADOW_EXCEPTION: QUEUED,
    ABORTED: ENDED,
    PUT_ON_HOLD: HELD,
    RELEASED: QUEUED,
    RECONNECT_FAILED: QUEUED,
}
_COUNTED = {EXECUTING: "starts", EVICTED: "evictions", SHADOW_EXCEPTION: "shadow_exceptions"}
_QUOTED = {PUT_ON_HOLD: "hold", ABORTED: "aborted", SHADOW_EXCEPTION: "error", REMOTE_ERROR: "error"}
_FOUND = {
    "exit": re.compile(r"Normal termination \(return value (\d+)\)"),
    "signal": re.compile(r"Abnormal termination \(signal (\d+)\)"),
    "hold_code": re.compile(r"Code (\d{1,9}) Subcode"),
}


class UserLog:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._offset = 0
        self.states: dict[str, JobState] = {}  # by job id
        self.ids: dict[str, str] = {}  # by job name
        self.schedd = ""

    def catch_up(self) -> set[str]:
        """Read the events that are new and whole, and return the ids of their jobs."""
        try:
            with self._path.open("rb") as log:
                log.seek(self._offset)
                whole, end, _ = log.read().rpartition(_END)
        except OSError:
            return set()
        self._offset += len(whole) + len(end)
        return {self._apply(event.decode("utf-8", "replace")) for event in whole.split(_END)} - {""}

    def _apply(self, event: str) -> str:
        head = _HEAD.match(event)
        if not head:
            return ""
        kind, identifier = int(head[1]), f"{int(head[2])}.{int(head[3])}"
        detail = next((line.strip() for line in event.splitlines()[1:]), "")
        phase, host, facts = self.states.get(identifier, JobState(QUEUED))
        facts = dict(facts)
        if kind == SUBMITTED:
            self.ids[detail] = identifier
            self.schedd = alias(event)
        elif kind == EXECUTING:
            host = alias(event)
        if kind in _COUNTED:
            facts[_COUNTED[kind]] = str(int(facts.get(_COUNTED[kind], 0)) + 1)
        if kind in _QUOTED:
            facts[_QUOTED[kind]] = clip(detail, 600)
        if kind == TRANSFER and "input files" in event.partition("\n")[0]:
            phase, facts["fetching"] = RUNNING, "true"
        elif "fetching" in facts and _PHASES.get(kind) == QUEUED:
            facts["fetching"] = ""
        facts |= facts_in(event)
        self.states[identifier] = JobState(_PHASES.get(kind, phase), host, facts)
        return identifier


def facts_in(event: str) -> dict[str, str]:
    return {name: found[1] for name, pattern in _FOUND.items() if (found := pattern.search(event))}


def alias(event: str) -> str:
    alias = re.search(r"[?&]alias=([\w.-]+)", event)
    return alias[1] if alias else ""
