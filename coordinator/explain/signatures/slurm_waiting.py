"""Why a Slurm job waits: its reason in the queue, and the state of its nodes."""

from agent.findings.causes.addresses import DNS_MISMATCH
from agent.findings.causes.jobs import (
    SCHED_AUTH,
    SCHED_BUSY,
    SCHED_NEVER_MATCHES,
    SCHED_NODE_OFFLINE,
    SCHED_REJECTED,
)
from agent.findings.causes.paths import CLOCK_SKEW, NET_INBOUND_BLOCKED
from agent.findings.finding import CONFIRMED, INFO, LIKELY, POSSIBLE
from coordinator.explain.clues import sign

_LISTING = r"NODELIST|Reason=|JobState|squeue|\sPD\s|PENDING"
_NEVER = (
    "{PartitionNodeLimit|PartitionTimeLimit|PartitionConfig|BadConstraints|MaxMemPerLimit|InvalidAccount"
    "|InvalidQOS|AccountNotAllowed|QOSNotAllowed|QOSMinGRES|QOSMinCpuNotSatisfied|QOSMinMemory|QOSMinNode"
    "|ReservationDeleted|ReservationInvalid}"
)
_PER_JOB = "{QOS|Assoc}Max{WallDuration|CpuMinutes|Cpu|Node|Memory|Mem|GRES|Billing}Per{Job|Node}{Limit|}"
_SHARES = (
    "{QOS|Assoc}{Grp|Max}{Cpu|Node|Memory|Mem|GRES|Billing|Jobs}{PerUser|}{Limit|}",
    "{QOS|Assoc}Grp{Cpu|Node|Memory|Mem|GRES|Billing}RunMinutes{Limit|}",
    "Max{Cpu|Node|Memory|GRES|Billing|Jobs}PerAccount",
    "{QOS|Association}{Job|Resource}Limit",
    "JobArrayTaskLimit",
)

SIGNATURES = (
    sign(
        SCHED_BUSY,
        LIKELY,
        "the job's nodes are reserved",
        "ReqNodeNotAvail {reserved for maintenance|may be reserved}",
        severity=INFO,
        fix="Wait, or ask for a time limit that ends before the reservation: `scontrol show reservation`.",
    ),
    sign(
        SCHED_NODE_OFFLINE,
        LIKELY,
        "a node that the job needs is down or drained[: {it}]",
        "ReqNodeNotAvail UnavailableNodes:{it}",
        "cancelled at ... due to node failure",
        "node failure on {it}",
        "setting node {it} state to {DRAIN|DOWN|INVAL}",
        "JobState=NODE_FAIL",
        "NODE_FAIL {0:0|1:0|ExitCode}",
        "node {it} state set to {DRAIN|DOWN}",
        "node unexpectedly rebooted",
        "Reason={not responding|low RealMemory|low socket}",
        "slurm_rpc_node_registration node={it} invalid argument",
        "job killed due node failure",
        "Reason=NodeDown",
        "0:00 {#_} NodeDown",
        "{PartitionDown|PartitionInactive}",
        fix="`sinfo -R` gives the site's reason. Leave the node out, or ask when it returns.",
    ),
    sign(
        SCHED_NODE_OFFLINE,
        LIKELY,
        "the controller gets no answer from {it}",
        "{nodes|node} {it} not responding",
        behind=(NET_INBOUND_BLOCKED, DNS_MISMATCH, SCHED_AUTH, CLOCK_SKEW),
        unless=r"\A(?!(?s:.*)\] not responding)(?s:.*)now responding",
        fix="See whether slurmd runs there, and give its log to `coordinator explain`.",
    ),
    sign(
        SCHED_NODE_OFFLINE,
        POSSIBLE,
        "the job's nodes are down, drained or reserved",
        "ReqNodeNotAvail",
        "required node not available",
        "nodes required for job are DOWN DRAINED or reserved",
        rivals=(SCHED_BUSY,),
        fix="`sinfo -R` lists nodes that are down or drained. If yours are not there, wait.",
    ),
    sign(
        SCHED_NEVER_MATCHES,
        LIKELY,
        "the job asks for more than its partition, account or QOS allows, and will wait for ever",
        _NEVER,
        _PER_JOB,
        near=_LISTING,
        fix=(
            "The reason names the limit. "
            "Compare the job with `scontrol show partition` and `sacctmgr show qos`."
        ),
    ),
    sign(
        SCHED_NEVER_MATCHES,
        CONFIRMED,
        "the job depends on one that failed, and will wait for ever",
        "DependencyNeverSatisfied",
        fix="Cancel it, mend the earlier job, and submit both again.",
    ),
    sign(
        SCHED_REJECTED,
        LIKELY,
        "the account's allocation is spent",
        "{QOS|Assoc}Grp{CPU|Billing|GRES}Minutes{Limit|}",
        fix="Use another account, or ask for more time.",
    ),
    sign(
        SCHED_BUSY,
        LIKELY,
        "the job waits for free nodes or for its turn",
        "Reason={Resources|Priority|Reservation|Licenses}",
        "PD 0:00 {#_} {Resources|Priority|Reservation|Licenses}",
        "PENDING ... {Resources|Priority}",
        "requested nodes are busy",
        "step creation temporarily disabled",
        *_SHARES,
        near=_LISTING + "|srun",
        severity=INFO,
        fix="Wait; `squeue --start` estimates how long.",
    ),
    sign(
        SCHED_BUSY,
        LIKELY,
        "the job waits for free nodes",
        "queued and waiting for resources",
        unless="has been allocated|error",
        severity=INFO,
        fix="Wait; `squeue --start` estimates how long.",
    ),
)
