"""What Open MPI's launcher and NCCL say of their own start. A failed dial between nodes is in `peers.py`."""

from agent.findings.causes import environment, jobs, node, paths
from agent.findings.finding import LIKELY, POSSIBLE
from coordinator.explain.clues import sign

SIGNATURES = (
    sign(
        jobs.JOB_CANNOT_EXEC,
        POSSIBLE,
        "the MPI launcher's helper died as it started on another node; the lines before this say why",
        "a daemon {pid ~|} died unexpectedly ... while attempting",
        "process starter failed to spawn a daemon",
        "from launching the per-node daemon",
        rivals=(environment.ENV_MISSING, jobs.SCHED_AUTH, node.FS_NOT_SHARED, paths.NET_PEER_BLOCKED),
        unless=r"error while loading|not found|denied|could not resolve|ssh: |verification failed",
        fix="See that `ssh NODE which orted` (prted in Open MPI 5) works without a password.",
    ),
    sign(
        jobs.JOB_EXITED_EARLY,
        POSSIBLE,
        "a peer hung up; the first error in its own output says why",
        "communication peer process has unexpectedly disconnected",
        rivals=(jobs.JOB_KILLED, paths.NET_IDLE_DROPPED),
    ),
    sign(
        jobs.SCHED_NODE_ABSENT,
        LIKELY,
        "mpirun is given a host that the job's allocation does not have under that name",
        "requested hosts {is|are} not included in the current allocation",
        "at least one node not present in the allocation",
        fix="Leave out --host and --hostfile in a job, or spell the names as the scheduler does.",
    ),
    sign(
        jobs.SCHED_AUTH,
        POSSIBLE,
        "two of Open MPI's daemons did not accept each other",
        "attempt was made to make a TCP connection between two hosts",
        near="authenticat",
    ),
    sign(
        jobs.JOB_KILLED,
        LIKELY,
        "mpirun ended the job at its own time limit",
        "user-provided time limit for job execution has been reached",
        fix="Raise --timeout or MPIEXEC_TIMEOUT.",
    ),
    sign(
        paths.NET_INTERFACE_DIFFERS,
        POSSIBLE,
        "the fabric that the job asks for is not usable on the node: its device or its plugin is missing",
        "{NCCL WARN|error:} ... network ~ not found",
        "failed to initialize any NET plugin",
        "no device found after excluding",
        "open MPI failed an OFI libfabric library call",
        rivals=(environment.ENV_MISSING, node.NODE_DIFFERS),
        near="NCCL|libfabric",
        fix="Check NCCL_NET, FI_PROVIDER and LD_LIBRARY_PATH in the job, and `ibv_devinfo` or `fi_info`.",
    ),
)
