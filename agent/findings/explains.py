"""Which cause explains which. Both `run` and `explain` read this one table."""

from functools import lru_cache
from typing import FrozenSet, List, Optional, Sequence

from agent.findings.finding import ERROR, INFO, POSSIBLE, Cause, Finding

# What two findings must share for one to explain the other. `run` tests many unrelated things on a
# node, so it does not use SAME_FAILURE; `explain` reads the logs of one failure, so it uses every row.
SAME_FAILURE = "failure"
SAME_NODE = "node"
SAME_SUBJECT = "subject"  # and the same node

FAILED_CONNECTIONS = "net.refused net.dropped net.prohibited net.no-route net.host-down"
_PATH_FAULTS = "net.duplicate-address net.wrong-netmask net.subnet-clash net.reverse-path"
_BROKEN_NODE = "procd.* cgroup.* node.* fs.* dns.* clock.* sched.auth net.inbound-blocked"

# (effects, their causes, what they must share). `fs.*` stands for every code of that family.
TABLE = (
    ("transfer.stageout-failed", "fs.not-shared node.user-unknown", SAME_NODE),
    ("fs.not-writable", "fs.full", SAME_SUBJECT),
    ("job.exited-early sched.start-failed", _BROKEN_NODE + " env.* net.* job.cannot-exec", SAME_FAILURE),
    ("job.exited-early sched.start-failed", "gpu.* container.* cred.*", SAME_FAILURE),
    ("job.exited-early", "log.unexplained transfer.input-missing sched.rejected", SAME_FAILURE),
    ("log.unexplained", "env.version-mismatch", SAME_FAILURE),
    ("job.cannot-exec", "container.*", SAME_FAILURE),
    ("sched.auth sched.rejected", "cred.*", SAME_FAILURE),
    ("sched.node-offline", "net.inbound-blocked gpu.*", SAME_FAILURE),
    (
        FAILED_CONNECTIONS + " net.peer-blocked dns.unresolved",
        "net.bad-address env.bad-setting",
        SAME_FAILURE,
    ),
    (FAILED_CONNECTIONS, "dns.unresolved dns.mismatch", SAME_FAILURE),
    ("job.exited-early", "script.crlf job.killed port.* transfer.limit", SAME_FAILURE),
    ("job.cannot-exec", "script.crlf env.prelude-failed env.missing env.mangled", SAME_FAILURE),
    ("job.cannot-exec", "env.not-exported fs.noexec fs.not-shared", SAME_FAILURE),
    ("job.cannot-exec", "node.no-python node.user-unknown", SAME_FAILURE),
    ("job.* transfer.* sched.start-failed", "node.black-hole", SAME_FAILURE),
    ("job.killed", "transfer.out-of-memory script.late-directive", SAME_FAILURE),
    ("env.missing env.version-mismatch", "env.not-exported env.mangled", SAME_FAILURE),
    ("env.version-mismatch", "env.prelude-failed env.leaked", SAME_FAILURE),
    ("env.prelude-failed", "script.crlf env.mangled", SAME_FAILURE),
    ("env.prelude-failed job.cannot-exec", "container.unusable", SAME_SUBJECT),
    ("node.no-python", "script.crlf env.prelude-failed", SAME_FAILURE),
    ("fs.not-shared", "script.crlf node.user-unknown", SAME_FAILURE),
    ("fs.not-writable", "procd.* cgroup.* env.leaked", SAME_FAILURE),
    ("sched.start-failed", "transfer.input-missing vm.*", SAME_FAILURE),
    ("sched.rejected", "script.* sched.* fs.* clock.* job.cannot-exec env.missing", SAME_FAILURE),
    ("sched.rejected", "node.user-unknown transfer.input-missing", SAME_FAILURE),
    ("sched.node-absent", "procd.* sched.auth dns.*", SAME_FAILURE),
    ("sched.node-offline", "procd.* sched.auth clock.* cgroup.* node.differs fs.*", SAME_FAILURE),
    ("sched.busy", "sched.node-offline", SAME_FAILURE),
    ("sched.auth", "clock.skew", SAME_FAILURE),
    ("sched.unreachable", "sched.auth net.own-address dns.unresolved dns.loopback clock.*", SAME_FAILURE),
    ("sched.never-matches", "vm.*", SAME_FAILURE),
    ("vm.prerequisite", "vm.not-advertised", SAME_FAILURE),
    ("procd.address", "procd.binary procd.process-info procd.fork-limit fs.full", SAME_FAILURE),
    ("transfer.output-missing", "job.* script.crlf node.no-python", SAME_FAILURE),
    ("transfer.stageout-failed", "sched.start-failed fs.full transfer.limit", SAME_FAILURE),
    # A failed copy gives its reason in the words of ssh or the filesystem; what matters is the lost output.
    ("sched.auth dns.unresolved fs.not-writable env.startup-noise", "transfer.stageout-failed", SAME_FAILURE),
    ("net.no-working-address", "net.proxy net.interface-differs env.* job.cannot-exec", SAME_FAILURE),
    ("net.peer-blocked", "net.own-address net.interface-differs dns.* port.* sched.auth", SAME_FAILURE),
    ("net.peer-blocked", "job.killed job.cannot-exec env.* node.* fs.*", SAME_FAILURE),
    ("net.idle-dropped", "job.killed " + FAILED_CONNECTIONS, SAME_FAILURE),
    ("net.own-address", "net.no-working-address dns.loopback", SAME_FAILURE),
    ("net.inbound-blocked", "net.own-address dns.*", SAME_FAILURE),
    # `run` finds these from the tables at both ends of each failed connection.
    (FAILED_CONNECTIONS + " net.no-working-address net.wrong-peer dns.mismatch", _PATH_FAULTS, SAME_FAILURE),
    ("net.own-address net.inbound-blocked net.peer-blocked", _PATH_FAULTS, SAME_FAILURE),
    ("net.refused", "net.bound-elsewhere", SAME_FAILURE),
    ("net.port-range", "port.cannot-bind", SAME_FAILURE),
    (FAILED_CONNECTIONS, "net.no-working-address net.inbound-blocked net.peer-blocked", SAME_FAILURE),
    (FAILED_CONNECTIONS, "net.proxy net.interface-differs net.mtu-blackhole net.own-address", SAME_FAILURE),
    (FAILED_CONNECTIONS, "dns.loopback port.* vm.* transfer.stageout-failed", SAME_FAILURE),
    (FAILED_CONNECTIONS, "sched.unreachable sched.auth", SAME_FAILURE),
)

# These say so little that in logs even a cause that is only possible is listed above them.
SYMPTOMS = FAILED_CONNECTIONS + " job.exited-early sched.start-failed transfer.stageout-failed"


def is_among(cause: Cause, codes: str) -> bool:
    return not {cause.code, cause.code.split(".")[0] + ".*"}.isdisjoint(codes.split())


@lru_cache(maxsize=None)
def explains(cause: Cause, effect: Cause) -> FrozenSet[str]:
    """The conditions under which the cause explains the effect. Empty if it never does."""
    return frozenset(
        shared
        for effects, causes, shared in TABLE
        if cause != effect and is_among(effect, effects) and is_among(cause, causes)
    )


def nest(findings: Sequence[Finding]) -> List[Finding]:
    """The findings of a run, each under the first other one that explains it on all of its nodes.

    The parent of an error becomes an error, so the verdict and every node's state stay as they were.
    """
    top = list(findings)
    position = 0
    while position < len(top):
        child = top[position]
        found = _parent_of(child, top)
        if found is None:
            position += 1
            continue
        parent = top[found]
        severity = ERROR if child.severity == ERROR else parent.severity
        top[found] = parent._replace(severity=severity, children=(*parent.children, child))
        del top[position]
        position = 0  # the parent may have become an error, and so explain more
    return top


def _parent_of(child: Finding, findings: Sequence[Finding]) -> Optional[int]:
    if child.untested or not child.nodes:
        return None
    for position, parent in enumerate(findings):
        shared = explains(parent.cause, child.cause)
        if not (SAME_NODE in shared or (SAME_SUBJECT in shared and parent.subject == child.subject)):
            continue
        if parent.severity == INFO or parent.certainty == POSSIBLE or parent.untested:
            continue
        # A warning that also holds on nodes that work is not why these nodes fail.
        must_coincide = child.severity == ERROR and parent.severity != ERROR
        if set(child.nodes) == set(parent.nodes) if must_coincide else set(child.nodes) <= set(parent.nodes):
            return position
    return None
