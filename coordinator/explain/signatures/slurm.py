"""Slurm's errors, job reasons and node states."""

from agent.diagnosis.causes.addresses import DNS_MISMATCH
from agent.diagnosis.causes.environment import ENV_VERSION_MISMATCH
from agent.diagnosis.causes.jobs import (
    JOB_CANNOT_EXEC,
    SCHED_AUTH,
    SCHED_BUSY,
    SCHED_NEVER_MATCHES,
    SCHED_NODE_ABSENT,
    SCHED_NODE_OFFLINE,
    SCHED_REJECTED,
    SCHED_START_FAILED,
    SCHED_UNREACHABLE,
    SCRIPT_CRLF,
)
from agent.diagnosis.causes.node import FS_NOT_SHARED, FS_NOT_WRITABLE, NODE_USER_UNKNOWN
from agent.diagnosis.causes.paths import CLOCK_SKEW, NET_INBOUND_BLOCKED, NET_PORT_RANGE
from agent.diagnosis.finding import CONFIRMED, INFO, LIKELY, POSSIBLE
from coordinator.explain.clues import sign

_LISTING = r"NODELIST|Reason=|JobState|squeue|\sPD\s|PENDING"
_NEVER = (
    "{PartitionNodeLimit|PartitionTimeLimit|PartitionConfig|BadConstraints|MaxMemPerLimit|InvalidAccount"
    "|InvalidQOS|AccountNotAllowed|QOSNotAllowed|QOSMinGRES|QOSMinCpuNotSatisfied}"
)
_PER_JOB = "{QOS|Assoc}Max{WallDuration|Cpu|Node|Memory|Mem|GRES}PerJob{Limit|}"
_SHARE = "{QOS|Assoc}{Grp|Max}{Cpu|Node|Memory|Mem|GRES|Jobs}{PerUser|}{Limit|}"

SIGNATURES = (
    sign(
        SCRIPT_CRLF,
        CONFIRMED,
        "sbatch refuses the script for its Windows line ends",
        "batch script contains DOS line breaks",
        "instead of expected UNIX line breaks",
    ),
    sign(
        JOB_CANNOT_EXEC,
        CONFIRMED,
        "the script does not start with `#!`, so sbatch refuses it",
        "this does not look like a batch script",
        "line must start with followed by the path to an interpreter",
        fix="Make `#!/bin/bash` the very first line.",
    ),
    sign(
        SCHED_UNREACHABLE,
        LIKELY,
        "Slurm's controller does not answer",
        "unable to contact slurm controller",
        "slurm controller not responding",
        "slurmctld {primary|backup} at {_} {is|are} DOWN",
        (
            "{batch job submission failed|slurm_load_jobs error|slurm_load_partitions|slurm_load_node}: "
            "socket timed out"
        ),
        "could not establish a configuration source",
        "{failed to open|problem talking to the database} ... {persistent connection|connection refused}",
        "slurm temporarily unable to accept job",
        "slurmctld primary/backup at {_} are DOWN",
        "DNS SRV lookup failed",
        fix=(
            "Try `scontrol ping`. If it stays down, tell the site: slurmctld is stopped or overloaded, "
            "or its port is blocked."
        ),
    ),
    sign(
        SCHED_AUTH,
        POSSIBLE,
        "a Slurm daemon hung up at once, as it does when MUNGE keys, clocks or versions differ",
        "zero bytes were transmitted or received",
        rivals=(CLOCK_SKEW, ENV_VERSION_MISMATCH),
    ),
    sign(
        ENV_VERSION_MISMATCH,
        LIKELY,
        "Slurm's versions differ between the hosts",
        "incompatible versions of client and server code",
        "incompatible slurm plugin",
        "{invalid|unsupported} {protocol|RPC} version",
        "protocol version has changed",
        "protocol_version {#_} not supported",
        fix="Ask the site to run the same Slurm release on every host.",
    ),
    sign(
        SCHED_NODE_ABSENT,
        LIKELY,
        "Slurm does not know the node",
        "{sbatch|srun|salloc}: ... invalid node name specified",
        "unable to determine this slurmd's NodeName",
        "lookup failure for node",
    ),
    sign(
        SCHED_NEVER_MATCHES,
        CONFIRMED,
        "no node of the partition has what the job asks for",
        (
            "{batch job submission failed|unable to allocate resources|job submit/allocate failed|} "
            "requested node configuration is not available"
        ),
        "memory specification can not be satisfied",
        "CPU count per node can not be satisfied",
        fix=(
            "Compare the CPUs, memory, "
            "features and GRES that you ask for with `sinfo -N -o '%N %P %c %m %f %G'`."
        ),
    ),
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
        "{PartitionDown|PartitionInactive}",
        fix="`sinfo -R` gives the site's reason. Leave the node out, or ask when it returns.",
    ),
    sign(
        SCHED_NODE_OFFLINE,
        LIKELY,
        "the controller gets no answer from {it}",
        "{nodes|node} {it} not responding",
        behind=(NET_INBOUND_BLOCKED, DNS_MISMATCH, SCHED_AUTH, CLOCK_SKEW),
        unless="now responding",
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
        NET_INBOUND_BLOCKED,
        POSSIBLE,
        "srun and the node cannot connect to each other",
        "{connect io|IO setup failed}: {connection timed out|no route to host|connection refused}",
        "slurmd could not connect IO",
        "timeout waiting for task launch",
        "task launch ... {socket timed out|connection timed out|no route to host}",
        "task launch ... communication connection failure",
        rivals=(NET_PORT_RANGE,),
        fix="The login node and the nodes must reach each other on SlurmdPort and all of SrunPortRange.",
    ),
    sign(
        SCHED_START_FAILED,
        LIKELY,
        "the job was given a node and could not be launched there",
        "launch failed requeued held",
        "{JobLaunchFailure|JobHoldMaxRequeue}",
        "batch job complete failure",
        "user env retrieval failed",
        "job launch failed",
        "task launch for {_} failed on node {node}",
        "application launch failed",
        "{job|slurmd} ... prolog {launch failure|failure}",
        behind=(NODE_USER_UNKNOWN, FS_NOT_SHARED, FS_NOT_WRITABLE, SCHED_AUTH),
        fix="The node's slurmd log says why: ask the site for it, and give it to `coordinator explain`.",
    ),
    sign(
        SCHED_BUSY,
        LIKELY,
        "the job waits for free nodes or for its turn",
        "Reason={Resources|Priority}",
        "PD 0:00 {#_} {Resources|Priority}",
        "PENDING ... {Resources|Priority}",
        "requested nodes are busy",
        "step creation temporarily disabled",
        _SHARE,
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
    sign(
        SCHED_REJECTED,
        CONFIRMED,
        "Slurm refuses the job: {said}",
        (
            "{batch job submission failed|unable to allocate resources|job submit/allocate failed|unable to "
            "create step for job}: {*said}"
        ),
        "sbatch: error: {*said}",
        fix=(
            "Mend what the message names. `sinfo -s` lists the partitions, "
            "and `sacctmgr show assoc user=$USER` your accounts and limits."
        ),
    ),
    sign(
        SCHED_REJECTED,
        LIKELY,
        "Slurm refuses the job",
        "invalid account or account/partition combination specified",
        "job violates accounting/QOS policy",
        "invalid {partition name specified|qos specification}",
        "requested time limit is invalid",
        "sbatch: {unrecognized|invalid} option",
        "unable to create step for job {#_}: {more processors|memory required|invalid generic}",
    ),
)
