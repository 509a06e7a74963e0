"""Messages that show a failure and hardly narrow down its cause. They come last, and are never sure."""

from agent.findings.causes.addresses import (
    DNS_UNRESOLVED,
    NET_DROPPED,
    NET_NO_ROUTE,
    NET_PROHIBITED,
    NET_REFUSED,
)
from agent.findings.causes.environment import ENV_MISSING, ENV_PRELUDE_FAILED, ENV_VERSION_MISMATCH
from agent.findings.causes.jobs import (
    JOB_EXITED_EARLY,
    SCHED_AUTH,
    SCHED_NEVER_MATCHES,
    SCHED_NODE_OFFLINE,
    SCHED_START_FAILED,
    SCHED_UNREACHABLE,
)
from agent.findings.causes.node import FS_NOT_SHARED, NODE_LIMIT
from agent.findings.causes.paths import (
    NET_IDLE_DROPPED,
    NET_INBOUND_BLOCKED,
    NET_INTERFACE_DIFFERS,
    NET_MTU_BLACKHOLE,
    NET_PEER_BLOCKED,
    NET_PROXY,
)
from agent.findings.causes.transfer import TRANSFER_STAGEOUT_FAILED
from agent.findings.finding import POSSIBLE
from coordinator.explain.clues import sign

SIGNATURES = (
    sign(
        SCHED_AUTH,
        POSSIBLE,
        "an HTCondor daemon hung up during the security handshake; its own log says why",
        "SECMAN: no classad from server",
        "SECMAN:2007",
        near=r"collector|schedd|non-blocking update|condor_(?:q|status|submit)",
        rivals=(NET_IDLE_DROPPED, SCHED_UNREACHABLE),
    ),
    sign(
        NET_PEER_BLOCKED,
        POSSIBLE,
        "the MPI launcher could not start its helpers on the other nodes",
        "unable to run {bstrap_proxy|proxy} on",
        "error setting up the {boostrap|bootstrap} proxies",
        "{ORTE|PRTE} daemon ... failed to start",
        "unable to reliably start one or more daemons",
        rivals=(SCHED_AUTH, DNS_UNRESOLVED, FS_NOT_SHARED, NET_DROPPED, NET_REFUSED, NET_PROHIBITED),
    ),
    sign(
        NET_PEER_BLOCKED,
        POSSIBLE,
        "the job's processes cannot talk to each other over the fabric",
        "{ncclSystemError|NCCL error ... unhandled system error}",
        "UCX ERROR ... {destination is unreachable|no active messages transport}",
        "{transport retry count exceeded|RETRY EXCEEDED ERROR}",
        "communication error with rank",
        "got completion ... with {error|status} 12",
        "{ibv_reg_mr|ibv_create_cq|ibv_create_qp|ibv_modify_qp} ... failed",
        rivals=(NET_INTERFACE_DIFFERS, NODE_LIMIT),
        fix="Run it again with NCCL_DEBUG=INFO or UCX_LOG_LEVEL=info, and explain that output.",
    ),
    sign(
        ENV_VERSION_MISMATCH,
        POSSIBLE,
        "the MPI library does not fit its launcher, or differs between the nodes",
        "OMPI was not built with SLURM's PMI support",
        "data unpack {would read past end of buffer|had inadequate space}",
        "{PMI2_Init|PMI_Init} {failed|returned}",
        rivals=(ENV_PRELUDE_FAILED,),
        fix="Load the same MPI on every node, and start it with its own mpirun or `srun --mpi`.",
    ),
    sign(
        ENV_VERSION_MISMATCH,
        POSSIBLE,
        "the worker cannot unpack what the client sent",
        "{DeserializationError|failed to deserialize}",
        "{error during deserialization|could not deserialize task}",
        unless=r"no module named",
        near=r"parsl|distributed|dask",
    ),
    sign(
        SCHED_NEVER_MATCHES,
        POSSIBLE,
        "mpirun wants more slots than the job has, or does not see the job's allocation",
        "not enough slots available in the system",
        "all nodes which are allocated for this job are already filled",
        rivals=(ENV_MISSING,),
        fix="Ask the scheduler for as many tasks as mpirun starts (`mpiprocs`, `--ntasks`).",
    ),
    sign(
        NET_NO_ROUTE,
        POSSIBLE,
        "an outside site cannot be reached; compute nodes often have no way out but a proxy",
        "HTTP 000 CONNECTION FAILED",
        rivals=(NET_DROPPED, NET_PROXY, DNS_UNRESOLVED),
    ),
    sign(
        SCHED_UNREACHABLE,
        POSSIBLE,
        "a message between the scheduler's hosts got no answer",
        "socket timed out on send/recv operation",
        "{slurm_receive_msg|slurm_receive_msgs|slurmd|srun} ... communication connection failure",
        rivals=(NET_DROPPED, NET_INBOUND_BLOCKED),
    ),
    sign(
        SCHED_START_FAILED,
        POSSIBLE,
        "the job was started and put back in the queue; the node's log says why",
        "cancelled at ... due to job requeue",
        rivals=(SCHED_NODE_OFFLINE,),
    ),
    sign(
        JOB_EXITED_EARLY,
        POSSIBLE,
        "one of the job's processes failed; its own output before this says why",
        "ChildFailedError",
        "BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES",
        "MPI_ABORT was invoked on rank",
        "has exited due to process rank",
        "job failed with an exit code of",
        unless=r"exitcode\W{1,4}9\b|signal:? 9\b|exit code of 12[67]",
    ),
    sign(
        TRANSFER_STAGEOUT_FAILED,
        POSSIBLE,
        "the connection broke while the job's output was being sent",
        "STARTER at {_} failed to send file",
        unless=r"errno\W{1,3}(?:2|13|21|27|28|30|122)\b|exceeded|code 3[23]|reading from|to write",
        rivals=(NET_IDLE_DROPPED, NET_MTU_BLACKHOLE),
        fix="ShadowLog on the submit host gives the other end's reason.",
    ),
)
