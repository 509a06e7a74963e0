"""A symptom is plain, and its reason is not. Unless the input shows the reason, it is only `possible`."""

from agent.findings.causes import BY_CODE
from agent.findings.causes.jobs import JOB_EXITED_EARLY
from agent.findings.finding import LIKELY
from coordinator.explain.clues import Clue

# Causes that are symptoms in any message, with their usual reasons. An entry's `underlying` marks others.
_USUAL_REASONS = {
    "sched.unreachable": "net.dropped dns.mismatch",
    "sched.busy": "sched.never-matches sched.node-offline",
    "sched.start-failed": "node.user-unknown fs.not-shared",
    "net.dropped": "dns.mismatch net.port-range net.host-down",
    "net.no-route": "dns.mismatch net.link-missing",
    "net.host-down": "dns.mismatch net.wrong-netmask",
    "net.peer-blocked": "net.shared-bridge net.link-missing",
}


def with_usual_reasons(clue: Clue) -> Clue:
    if clue.behind or clue.certainty != LIKELY:
        return clue
    return clue._replace(
        behind=tuple(BY_CODE[code] for code in _USUAL_REASONS.get(clue.cause.code, "").split())
    )


def is_symptom(clue: Clue) -> bool:
    return clue.cause is JOB_EXITED_EARLY or bool(with_usual_reasons(clue).behind)
