"""A job that spans nodes has started, and its launcher does not come through to all of them."""

from typing import NamedTuple

from agent.findings.causes.between_nodes import SCHED_LAUNCH_HUNG
from agent.findings.causes.jobs import JOB_KILLED
from agent.findings.finding import ERROR, LIKELY, Finding
from coordinator.diagnosis.no_result import output
from coordinator.diagnosis.no_result.case import Case, fault, untested
from coordinator.runs.history import JobHistory
from coordinator.runs.hostnames import short_name
from coordinator.runs.records import Node, Run
from coordinator.runs.result_files import LAUNCHING, REACHED
from probes.text import duration

# The facts that the coordinator records when it gives up: after how many seconds, and the last line by then.
WAITED, PRINTED = "launch_waited", "launch_printed"
PROLOGUE_TIME = 30.0  # Slurm runs a node's prologue only when the first task comes
_SLOW = "A slow prologue looks the same; to wait longer for one, raise --dial-timeout."


class Launch(NamedTuple):
    command: str
    origin: str  # the host on which it runs
    reached: set[str]  # short names
    working: bool  # whether any agent is still at work
    printed: str  # the last line

    def has_reached(self, node: Node) -> bool:
        return not self.reached.isdisjoint(_names(node))

    @property
    def reached_others(self) -> bool:
        return bool(self.reached - {short_name(self.origin)})


def timeout_of(run: Run) -> float:
    return PROLOGUE_TIME + run.plan.dial_timeout


def launch_of(job: JobHistory) -> Launch | None:
    """As far as the job's output tells. None until the launcher has been started."""
    began, printed, reached, working = "", "", set[str](), False
    for file in job.outputs.values():
        notes = [(note[0], note[-1]) for note in file.notes]
        kinds = [kind for kind, _ in notes]
        reached.update(short_name(text) for kind, text in notes if kind in (REACHED, "started"))
        working |= kinds.count("started") > kinds.count("exit")
        if LAUNCHING in kinds:
            began, printed = dict(notes)[LAUNCHING], "".join(file.other[-1:])
    command, _, origin = began.rpartition(" ")
    return Launch(command, origin, reached, working, printed) if began else None


def hung_launch(job: JobHistory) -> Launch | None:
    launch = launch_of(job) if job.job.size > 1 else None
    return launch if launch and len(launch.reached) < job.job.size else None


def explain(case: Case, launch: Launch, answered: bool, otherwise: Finding | None) -> Finding | None:
    """`otherwise` is what the other rules make of this node."""
    timed_out = otherwise is not None and (otherwise.cause, otherwise.subject) == (JOB_KILLED, "walltime")
    waited = case.number(WAITED) or case.run.walltime * timed_out
    if waited < int(timeout_of(case.run)):
        return otherwise
    command, origin, node = launch.command, launch.origin, case.node
    is_origin = node is not None and short_name(origin) in _names(node)
    said = [f"the job printed: {case.fact(PRINTED)}"] if case.fact(PRINTED) else []
    if not launch.reached:
        summary = f"{command} on {origin} hangs, and starts nothing on any node"
        fix = f"Run `{command} hostname` in a job of your own, and show the site what it prints. {_SLOW}"
        return untested(SCHED_LAUNCH_HUNG, ERROR, summary, f"in {duration(waited)}", *said, fix=fix)
    # A node that all the others fail with is the smaller explanation.
    blames_origin = not launch.reached_others and case.job.job.size > 2
    if blames_origin and is_origin:
        seen = f"in {duration(waited)} it started a task on {origin} alone, of {case.job.job.size} nodes"
        summary = f"{command} hangs between {origin} and every other node"
        return fault(
            SCHED_LAUNCH_HUNG, summary, seen, *said, certainty=LIKELY, fix=_fix(origin, "the others")
        )
    if answered:
        return None if timed_out else otherwise
    if case.node and (case.started or output.explain(case)):
        return otherwise
    if node is None or blames_origin or launch.has_reached(node):
        summary = f"not tested, as {command} on {origin} hangs before it has reached all nodes"
        fix = "Run again without --one-job, which tests each node apart." + f" {_SLOW}" * (node is None)
        return untested(SCHED_LAUNCH_HUNG, ERROR, summary, fix=fix)
    seen = f"{origin} and {node.name}: no task started in {duration(waited)}"
    others = f"tasks started on {len(launch.reached)} of the {case.job.job.size} nodes"
    summary = f"{command} hangs between {origin} and this node"
    return fault(SCHED_LAUNCH_HUNG, summary, seen, others, *said, certainty=LIKELY, fix=_fix(origin, "it"))


def _fix(origin: str, others: str) -> str:
    return (
        f"Leave this node out of multi-node jobs, and ask the site to allow TCP both ways between {origin} "
        f"and {others} on the scheduler's network. To see which way is blocked, run again with "
        f"`--probes default,peers` and without --one-job. {_SLOW}"
    )


def _names(node: Node) -> set[str]:
    return {short_name(name) for name in (node.name, node.host, *node.aliases)}
