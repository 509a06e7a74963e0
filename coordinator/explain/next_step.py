"""A clue's fix, fitted to the scheduler at hand, with the run that would settle what the text leaves open."""

import re
import shlex

from agent.findings.causes.environment import ENV_PRELUDE_FAILED
from agent.findings.causes.jobs import JOB_KILLED, SCHED_REJECTED
from agent.findings.causes.paths import NET_IDLE_DROPPED, NET_PEER_BLOCKED, NET_PORT_RANGE
from agent.findings.causes.transfer import TRANSFER_OUT_OF_MEMORY, TRANSFER_TRUNCATED
from agent.findings.explains import is_among
from agent.findings.finding import POSSIBLE
from coordinator.explain.clues import Clue
from coordinator.explain.wording import Wording, wordings

_LARGE_TRANSFER = ("--probes", "transfer", "--transfer-size", "8G")
# What a plain run does not look at.
_OPTIONS = {
    NET_IDLE_DROPPED: ("--idle-hold", "10m"),
    TRANSFER_TRUNCATED: _LARGE_TRANSFER,
    TRANSFER_OUT_OF_MEMORY: _LARGE_TRANSFER,
    NET_PORT_RANGE: ("--port-range", "LO-HI"),
    NET_PEER_BLOCKED: ("--count", "2", "--one-job"),
    ENV_PRELUDE_FAILED: ("--prelude", "SET_UP_LINES"),
}
_ALWAYS = (TRANSFER_TRUNCATED, TRANSFER_OUT_OF_MEMORY)
# These lie in the user's own program or request, which a test job does not share.
NOT_SETTLED_BY_A_RUN = (
    "log.* gpu.* cred.* container.* script.* job.killed job.exited-early sched.rejected net.bad-address "
    "transfer.input-missing transfer.output-missing"
)
_SHELL_DIRECTIVE = re.compile(r"(?P<lead>, and for PBS also with |; )`#PBS -S [^`]*`(?P<rest>[^.]*)")


def scheduler_in(text: str) -> Wording | None:
    return next((each for each in wordings() if re.search(each.marks, text)), None)


def next_step(clue: Clue, nodes: tuple[str, ...], scheduler: Wording | None, setting: str = "") -> str:
    """`setting` says where to make the change, in the tool at hand."""
    if clue.cause is SCHED_REJECTED and not clue.fix:  # its general advice names the options of `run`
        clue = clue._replace(fix="Change in the job's request what the message names, and submit again.")
    fix = _fitted(clue, scheduler) if scheduler else clue.fix
    if setting:
        fix = f"{fix or clue.cause.advice} {setting}"
    if clue.certainty != POSSIBLE and clue.cause not in _ALWAYS and not clue.behind:
        return fix
    if is_among(clue.cause, NOT_SETTLED_BY_A_RUN) or (scheduler and not scheduler.tested):
        return fix
    options = _OPTIONS.get(clue.cause, clue.options)
    where = ("--nodes", ",".join(nodes[:4])) if nodes and "--count" not in options else ()
    command = shlex.join(("coordinator", "run", *where, *options))
    aim = "To confirm it with the transfer probe" if clue.cause in _ALWAYS else "To settle it"
    return f"{fix or clue.cause.advice} {aim}: `{command}`."


def _fitted(clue: Clue, scheduler: Wording) -> str:
    if clue.cause is JOB_KILLED and clue.fix in ("", JOB_KILLED.advice):
        lines = [getattr(scheduler, what) for what in clue.about if what in ("memory", "time")]
        if any(lines):
            return f"Ask {scheduler.name} for more: {' or '.join(f'`{line}`' for line in lines if line)}."
    if scheduler.shell.startswith("#PBS"):
        return clue.fix
    fix = _SHELL_DIRECTIVE.sub(
        lambda old: (
            f"{old['lead'].replace('PBS', scheduler.name)}`{scheduler.shell}`{old['rest']}"
            * bool(scheduler.shell)
        ),
        clue.fix,
    )
    return " ".join(each for each in re.split(r"(?<=\.) ", fix) if not re.search(r"[#$ ]PBS[ _]", f" {each}"))
