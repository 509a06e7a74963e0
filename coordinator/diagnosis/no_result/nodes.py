"""What the state of a node says about its missing result."""

from agent.findings.causes import jobs as causes
from agent.findings.causes.own import RUN_NO_RESULT
from agent.findings.finding import INFO, WARNING, Finding
from coordinator.diagnosis.no_result.case import Case, fault, untested
from coordinator.runs.history import History
from coordinator.runs.records import ABSENT, OFFLINE, Node
from coordinator.schedulers import adapter_or_plain
from coordinator.schedulers.codes import codes_of

_START_A_PILOT = "Start a pilot there that calls `probe-agent check --run` with this run's pilot.json."


def has_left(node: Node | None) -> bool:
    return node is not None and node.pilot and node.state == ABSENT


def unavailable(node: Node | None, scheduler: str) -> Finding | None:
    if node is None:
        return None
    if has_left(node):
        return untested(causes.SCHED_BUSY, INFO, "the pilot left the pool before its probe could run")
    if node.state == ABSENT:
        summary, fix = "unknown to the scheduler", causes.SCHED_NODE_ABSENT.advice
        if node.words:
            summary, fix = (
                "vanished from the scheduler during the run",
                "Ask the site why its daemons stopped.",
            )
        return fault(
            causes.SCHED_NODE_ABSENT,
            summary,
            fix=f"{fix} {adapter_or_plain(scheduler).absent_node_advice}".strip(),
        )
    if node.state == OFFLINE:
        row = codes_of(scheduler).node_state(node.words)
        said = (
            f"{row.summary.format('the node')} ({node.words})" if row else f"the scheduler says: {node.words}"
        )
        return untested(causes.SCHED_NODE_OFFLINE, WARNING, "out of service", said)
    return None


def never_sent(history: History, node: Node | None, scheduler: str) -> Finding:
    if finding := unavailable(node, scheduler):
        return finding
    if history.unplaced:
        return untested(
            causes.SCHED_REJECTED,
            WARNING,
            "the site does not let a job name its node, and none happened to land here",
            f"the scheduler says: {history.unplaced.words}",
            fix=causes.SCHED_MISPLACED.advice,
        )
    return untested(RUN_NO_RESULT, WARNING, "no pilot has reported from it", fix=_START_A_PILOT)


def misplaced(case: Case, ran_on: str) -> Finding:
    if case.job.job.size > 1:
        summary = "the --wrap command started its agent on another node"
        fix = "Leave out --one-job, so that the command has only one node to choose."
        return untested(causes.SCHED_MISPLACED, WARNING, summary, f"it ran on {ran_on}", fix=fix)
    return untested(causes.SCHED_MISPLACED, WARNING, "its job ran on another node", f"it ran on {ran_on}")
