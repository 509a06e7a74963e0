"""The errors of Slurm's commands and controller."""

from agent.findings.causes.environment import ENV_VERSION_MISMATCH
from agent.findings.causes.jobs import (
    JOB_CANNOT_EXEC,
    SCHED_AUTH,
    SCHED_NEVER_MATCHES,
    SCHED_NODE_ABSENT,
    SCHED_REJECTED,
    SCHED_START_FAILED,
    SCHED_UNREACHABLE,
    SCRIPT_CRLF,
)
from agent.findings.causes.node import FS_FULL, FS_NOT_SHARED, FS_NOT_WRITABLE, NODE_USER_UNKNOWN
from agent.findings.causes.paths import CLOCK_SKEW, NET_INBOUND_BLOCKED, NET_PORT_RANGE
from agent.findings.finding import CONFIRMED, LIKELY, POSSIBLE
from coordinator.explain.clues import sign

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
        "resolve_ctls_from_dns_srv ... {error|unknown host}",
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
        "{sbatch|srun|salloc|scontrol|slurm_update} ... invalid node name specified",
        "unable to determine this slurmd's NodeName",
        "lookup failure for node",
    ),
    sign(
        SCHED_NODE_ABSENT, LIKELY, "Slurm does not know the node {it}", "node {it} not found", near="scontrol"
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
        NET_INBOUND_BLOCKED,
        POSSIBLE,
        "srun and the node cannot connect to each other",
        "{connect io|IO setup failed}: {connection timed out|no route to host|connection refused}",
        "slurmd could not connect IO",
        "send_srun_resp_msg ... {connection timed out|no route to host}",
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
        "TaskProlog failed",
        "prolog or job env setup failure",
        "slurmd could not execve job",
        "slurmd could not set up environment for batch job",
        "{PrologSlurmctld|prolog_slurmctld} failed",
        "failed to invoke spank plugin stack",
        "spank: required plugin {_} ... failed",
        "prolog hung on node",
        "spank plugin failure",
        "{job_manager|job manager} ... exiting abnormally",
        "task launch for {_} failed on node {node}",
        "application launch failed",
        "{job|slurmd} ... prolog {launch failure|failure}",
        behind=(NODE_USER_UNKNOWN, FS_NOT_SHARED, FS_NOT_WRITABLE, SCHED_AUTH),
        fix="The node's slurmd log says why: ask the site for it, and give it to `coordinator explain`.",
    ),
    sign(
        FS_FULL,
        LIKELY,
        "the controller cannot store the job, as when its state folder is full",
        "I/O error writing script/environment to file",
        behind=(FS_NOT_WRITABLE,),
        fix="Ask the site to check StateSaveLocation on the controller.",
    ),
    sign(
        SCHED_REJECTED,
        CONFIRMED,
        "Slurm refuses the job: {said}",
        "{batch job submission failed|unable to allocate resources|job submit/allocate failed}: {*said}",
        "sbatch: error: {*said}",
        # Sites print notices as errors, and accept the job all the same.
        unless=r"\A(?!(?s:.*)(?:failed|unable to))(?s:.*)Submitted batch job",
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
        "insufficient {allocation|account} balance",
        "invalid {partition name specified|partition specified|qos specification}",
        "invalid {generic resource gres|trackable resource TRES} specification",
        "no partition specified or system default partition",
        "group not permitted to use this partition",
        "{more processors requested than permitted|node count specification invalid}",
        "{time limit specification required|job has no time specification}",
        "requested nodes not in this partition",
        "{access denied to requested reservation|requested reservation is invalid}",
        "{srun|salloc}: ... {are mutually exclusive|unrecognized option}",
        "error: only allocated {#_} nodes asked for",
        "requested time limit is invalid",
        "sbatch: {unrecognized|invalid} option",
        "unable to create {step for job|job step} ... {more processors|memory required|invalid generic}",
        "unable to create {step for job|job step} ... {access/permission denied|insufficient GRES}",
        "{srun|salloc}: error: invalid {_} {argument|specification}",
    ),
)
