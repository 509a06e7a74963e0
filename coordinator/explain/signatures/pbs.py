"""PBS and Torque: client errors, job comments, daemon logs and mail."""

from agent.diagnosis.causes.addresses import DNS_LOOPBACK, DNS_MISMATCH, DNS_UNRESOLVED
from agent.diagnosis.causes.environment import ENV_MANGLED, ENV_MISSING
from agent.diagnosis.causes.jobs import (
    JOB_CANNOT_EXEC,
    JOB_KILLED,
    SCHED_BUSY,
    SCHED_NEVER_MATCHES,
    SCHED_NODE_ABSENT,
    SCHED_NODE_OFFLINE,
    SCHED_REJECTED,
    SCHED_START_FAILED,
    SCHED_UNREACHABLE,
    SCRIPT_CRLF,
)
from agent.diagnosis.causes.node import FS_FULL, FS_NOT_SHARED, FS_NOT_WRITABLE, NODE_USER_UNKNOWN
from agent.diagnosis.causes.paths import NET_INBOUND_BLOCKED, NET_PEER_BLOCKED
from agent.diagnosis.finding import CONFIRMED, INFO, LIKELY, POSSIBLE
from coordinator.explain.clues import sign

SIGNATURES = (
    sign(
        SCRIPT_CRLF,
        CONFIRMED,
        "qsub refuses the script for its Windows line ends",
        "script contains cr lf",
        "script is written in DOS/Windows text format",
    ),
    sign(
        SCHED_UNREACHABLE,
        LIKELY,
        "the PBS server[ {server}] does not answer",
        "cannot connect to server {server} errno",
        "cannot connect to {default|specified} server",
        "unable to communicate with {server}",
        (
            "{qsub|qstat|pbsnodes|qdel|qmgr}: ... "
            "{cannot connect to server|no default server|server shutting down|could not connect|end of file}"
        ),
        "pbs_server daemon may not be running",
        "connection to pbs_comm {_} down",
        "{cannot|unable to} send {update|status} to {server|any of the servers}",
        "could not contact any of the servers to send an update",
        "error communicating with {server} ... errno",
        near=r"qsub|qstat|pbs|qdel|qmgr|torque|1500\d|errno",
    ),
    sign(
        DNS_LOOPBACK,
        POSSIBLE,
        "PBS finds no usable address for this host's name: it leads to 127.x, or nowhere",
        "invalid local hostname",
        "this value must resolve to a valid IP address",
        rivals=(DNS_UNRESOLVED,),
    ),
    sign(
        ENV_MANGLED,
        POSSIBLE,
        "qsub cannot pass a variable named with -v: it is unset, or its value has a comma or quote",
        "qsub: cannot send environment with the job",
        rivals=(ENV_MISSING,),
        fix="Export every name that -v lists before you submit, or set it in the job script.",
    ),
    sign(
        JOB_KILLED,
        CONFIRMED,
        "PBS killed the job at its {it} limit[: it used {used}, and the limit is {limit}]",
        "job killed: {it} {job total|} {#used} exceeded limit {#limit}",
        "job killed: {it} ... exceeded limit",
        "and exceeded resource {it}",
        fix="Ask for more with `-l {it}=...`.",
    ),
    sign(
        JOB_KILLED,
        CONFIRMED,
        "PBS killed the job at a limit[ of {it}]",
        "job exceeded its {it} limit",
        "job exceeded resource {it}",
        "{walltime|mem|vmem|cput|ncpus} {#_} exceeded limit",
        "job exceeded {some resource limit|a memory resource limit}",
        "cgroup {mem|memsw|memory} limit exceeded",
        "job violates {_} resource utilization policy",
        "MOAB_INFO: job exceeded wallclock limit",
    ),
    sign(
        SCHED_NODE_ABSENT,
        CONFIRMED,
        "the job asks for the host {it}, which the server does not have",
        "can never run: insufficient amount of resource: {host|vnode} {it}",
    ),
    sign(
        SCHED_NODE_ABSENT,
        LIKELY,
        "the PBS server does not know the node",
        "{pbsnodes|qsub|qmgr} ... unknown node",
        "{node|error}: ... unknown node",
        "{_} = unknown node",
        "pbsnodes: server has no node list",
    ),
    sign(
        SCHED_NEVER_MATCHES,
        CONFIRMED,
        "the job asks for {asked} of {it}, and the nodes have {total} in all",
        (
            "can never run: insufficient amount of {server|queue|} resource: {it} R: {#asked} A: {#_} T: "
            "{#total}"
        ),
        fix="Ask for less {it}, or use another queue.",
    ),
    sign(
        SCHED_NEVER_MATCHES,
        CONFIRMED,
        "PBS says that the job can never run[: {said}]",
        "can never run: {*said}",
    ),
    sign(
        SCHED_NEVER_MATCHES,
        LIKELY,
        "no set of nodes can meet the request",
        "cannot locate feasible nodes",
        "not enough of the right type of nodes",
        "can't fit in the largest placement set",
        "job is deferred reason: NoResources",
        "not running: insufficient amount of resource ... T: {0|0kb}",
    ),
    sign(
        SCHED_NEVER_MATCHES,
        POSSIBLE,
        "no free node has the {it} that the job asks for: none has it, or those that do are busy",
        "not running: insufficient amount of resource: {it}",
        near=r"resource: (?!host|vnode)\w{1,40} \([^)\n]{0,80}!=",
        rivals=(SCHED_BUSY,),
    ),
    sign(
        SCHED_NODE_OFFLINE,
        LIKELY,
        "the job's node is down or offline",
        "not running: node is in an ineligible state: {down|offline}",
        "execution node {node} down",
        "node down: communication closed",
        "node {node} ... marking {node|it|} down",
    ),
    sign(
        SCHED_NODE_OFFLINE,
        LIKELY,
        "the job's queue is stopped, so nothing in it starts",
        "not running: queue not started",
        fix="Use another queue, or ask the site when this one starts.",
    ),
    sign(
        SCHED_NEVER_MATCHES,
        POSSIBLE,
        "Maui or Moab finds no nodes for the job, now or ever",
        "job cannot run in partition ... {idle procs do not meet requirements|insufficient idle procs}",
        rivals=(SCHED_BUSY,),
    ),
    sign(
        SCHED_BUSY,
        POSSIBLE,
        "the job waits for nodes; PBS says the same whether they are busy, offline or down",
        "not running: insufficient amount of resource: {host|vnode}",
        "not running: {not enough free nodes available|no available resources on nodes}",
        severity=INFO,
        rivals=(SCHED_NODE_OFFLINE,),
        fix="`pbsnodes -l` lists the nodes that are offline or down. If yours are not there, wait.",
    ),
    sign(
        SCHED_START_FAILED,
        LIKELY,
        "the job was sent to a node and did not start there",
        "too many failed attempts to run",
        "job exec failure {before|after} files staged",
        "execution server rejected request",
        "{could not|unable to|cannot} {send job to mom|run job}",
        "send of job to {node} failed",
        "rejected by mom",
        "job not started {failure|retry}",
        "{prologue|prolog} {failed|error}",
        "job cannot be executed",
        "job is deferred reason: RMFailure",
        behind=(NODE_USER_UNKNOWN, FS_NOT_SHARED, NET_INBOUND_BLOCKED, DNS_MISMATCH),
        fix=(
            "`tracejob JOB` names the node; its log under mom_logs/ says why. "
            "Give both to `coordinator explain`."
        ),
    ),
    sign(
        SCHED_BUSY,
        LIKELY,
        "the job waits its turn: {said}",
        "not running: {*said}",
        severity=INFO,
        near=r"comment|pbs|qstat|Not Running: (?:Insuff|User|Job|Queue|Server|Drain|Strict)",
        fix="Wait, or ask for less.",
    ),
    sign(
        NET_INBOUND_BLOCKED,
        LIKELY,
        "the node cannot connect to the waiting qsub of an interactive job",
        "cannot open interactive qsub socket",
    ),
    sign(
        SCHED_START_FAILED,
        POSSIBLE,
        "the interactive job ended before it could connect to the waiting qsub",
        "qsub: job {_} apparently deleted",
        rivals=(NET_INBOUND_BLOCKED, DNS_MISMATCH, NODE_USER_UNKNOWN),
    ),
    sign(
        SCHED_START_FAILED,
        POSSIBLE,
        "a task could not be started on another of the job's nodes",
        "error {#_} on spawn",
        "{job_start_error|could not JOIN_JOB}",
        "sister could not communicate",
        "requested job {die|terminate} ... code",
        "pbsdsh: ... {tm_init failed|spawn failed}",
        rivals=(NODE_USER_UNKNOWN, NET_PEER_BLOCKED),
    ),
    sign(
        JOB_CANNOT_EXEC,
        CONFIRMED,
        "the job's shell {it} cannot be started on the node",
        "pbs_mom exec of {it} failed",
        "PBS: exec of shell {it} failed",
        fix="Correct `#PBS -S`, or your login shell.",
    ),
    sign(
        JOB_CANNOT_EXEC,
        POSSIBLE,
        "the interpreter on the script's first line is missing, or that line has a Windows line end",
        "mom_priv/jobs ... SC: {no such file or directory|command not found}",
        rivals=(SCRIPT_CRLF,),
    ),
    sign(
        FS_NOT_WRITABLE,
        LIKELY,
        "the node cannot create the job's output files",
        (
            "{cannot|unable to} {open|open/create} {job|} "
            "{stdout/stderr|stderr/stdout|standard output/error|standard output} {file|files|}"
        ),
        behind=(FS_NOT_SHARED, FS_FULL),
    ),
    sign(
        SCHED_REJECTED,
        LIKELY,
        "qsub refuses the job: {said}",
        "qsub: {submit error|} {*said}",
        unless=(
            r"qsub: (?:waiting for job|job \S+ (?:ready|completed|submitted)|command not found|not found|warn"
            r"|note|info|using|setting)"
        ),
        near=r"(?<![a-z]\x20)qsub: ",
        fix="Mend what the message names. `qstat -Qf` shows the queues, their limits and who may use them.",
    ),
    sign(
        SCHED_REJECTED,
        LIKELY,
        "PBS refuses the job",
        "job rejected by all possible destinations",
        "job {violates queue and/or server|exceeds queue} resource limits",
        "bad UID for job execution",
        "would exceed ... {per-user|per-group|per-project} limit",
        "would exceed ... limit on resource",
        "maximum number of jobs already in queue",
    ),
)
