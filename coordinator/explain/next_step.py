"""The `coordinator run` line that would settle what a text leaves open."""

import shlex

from agent.findings.causes.environment import ENV_PRELUDE_FAILED
from agent.findings.causes.paths import NET_IDLE_DROPPED, NET_PEER_BLOCKED, NET_PORT_RANGE
from agent.findings.causes.transfer import TRANSFER_OUT_OF_MEMORY, TRANSFER_TRUNCATED
from agent.findings.finding import POSSIBLE
from coordinator.explain.clues import Clue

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


def next_step(clue: Clue, nodes: tuple[str, ...]) -> str:
    """The clue's fix, followed by the run that would confirm it where it is in doubt."""
    if clue.certainty != POSSIBLE and clue.cause not in _ALWAYS and not clue.behind:
        return clue.fix
    options = _OPTIONS.get(clue.cause, clue.options)
    where = ("--nodes", ",".join(nodes[:4])) if nodes and "--count" not in options else ()
    command = shlex.join(("coordinator", "run", *where, *options))
    aim = "To confirm it with the transfer probe" if clue.cause in _ALWAYS else "To settle it"
    return f"{clue.fix or clue.cause.advice} {aim}: `{command}`."
