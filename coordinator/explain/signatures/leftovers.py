"""A further last resort: who complains, or the system's word for the error, in an unknown wording."""

from agent.findings.causes import addresses, environment, jobs, node, paths, transfer
from coordinator.explain.signatures.families import family

# Healthy daemons miss, and are denied, files of the system all day.
_USERS_PATH = (
    r"[ '\"(`\u2018]/(?:home|users?|u|scratch|data|work|proj|lustre|gpfs|nfs|mnt|global|cluster|share|storage"
    r"|beegfs|ceph|cvmfs|afs|panfs|export)\w{0,8}/\S{1,200}+[^\n/]{0,40}"
)
# A person looks for the output of a job that has not run yet.
_ONLY_A_LOOK = r"(?!.*(?:\b(?:job|worker|node)|slurm|pbs|condor|cvmfs)).*\b(?:cat|ls|rm|tail): "

SIGNATURES = (
    family(
        "the job is denied a file or folder",
        (node.FS_NOT_WRITABLE, jobs.JOB_CANNOT_EXEC, node.NODE_USER_UNKNOWN),
        "permission denied",
        near=_USERS_PATH + "permission denied",
    ),
    family(
        "a path is not there in the job: it is not shared with the node, or it is wrong",
        (node.FS_NOT_SHARED, transfer.TRANSFER_INPUT_MISSING),
        "no such file or directory",
        "does not exist",
        near=rf"(?s)\A(?!{_ONLY_A_LOOK}).*"
        rf"(?:{_USERS_PATH}(?:no such file|does not exist)|no such file or directory:{_USERS_PATH})",
    ),
    family(
        "a file may not be executed or written",
        (jobs.JOB_CANNOT_EXEC, node.FS_NOEXEC, node.FS_NOT_WRITABLE),
        "permission denied",
        near=r"\.(?:sh|run|exe|py|pl|x): Permission denied",
    ),
    family(
        "Slurm does not create the job step",
        (jobs.SCHED_REJECTED, jobs.SCHED_BUSY, environment.ENV_LEAKED),
        "error: unable to create {step for job|job step}",
    ),
    family(
        "the job's allocation was taken back before it could run",
        (jobs.SCHED_START_FAILED, jobs.SCHED_NODE_OFFLINE),
        "error: job allocation {#_} has been revoked",
    ),
    family(
        "the node's starter gave up on the job; its StarterLog says why",
        (jobs.SCHED_START_FAILED, jobs.JOB_CANNOT_EXEC, node.FS_NOT_WRITABLE),
        "error from {starter on|} {_}: {*_}",
        near=r"Error from (?:starter on |\S{0,80}(?:slot\d|glidein))",
    ),
    family(
        "HTCondor's command could not talk to its daemon",
        (jobs.SCHED_UNREACHABLE, jobs.SCHED_AUTH, addresses.NET_DROPPED),
        "error: communication error",
        "error: couldn't locate {_}",
        near=r"communication error|condor",
    ),
    family(
        "an open connection broke: the other end died, hung up or turned it away",
        (paths.NET_IDLE_DROPPED, jobs.SCHED_AUTH, jobs.JOB_KILLED, jobs.SCHED_NODE_OFFLINE),
        "socket closed when trying to write",
        "assuming failure reading {#_} bytes",
        "job reconnection failed",
        "connection to {_} {lost|was lost}",
        "{ReplyTimeoutException|premature end of message}",
        "{send|writev} ... failed: broken pipe",
        "failed to recv got 0 bytes",
    ),
    family(
        "sshd hung up before the login: it turns this host away, or has too many connections",
        (jobs.SCHED_AUTH, addresses.NET_WRONG_PEER, node.NODE_LIMIT),
        "{ssh|kex}_exchange_identification: connection closed",
    ),
    family(
        "the program is denied one of its files",
        (node.FS_NOT_WRITABLE, node.NODE_USER_UNKNOWN),
        "permission to access file denied",
    ),
    family(
        "the job could not be submitted; the submit command's own error says why",
        (jobs.SCHED_REJECTED, jobs.SCHED_UNREACHABLE),
        "command exited with non-zero exit code",
        "{qsub|sbatch|condor_submit} failed with ~ code",
        near=r"qsub|sbatch|condor_submit",
    ),
)
