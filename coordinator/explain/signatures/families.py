"""The last resort: a line that is plainly a failure of a known family, in nobody's particular wording.

These are heard only among words of cluster work, and only when no other message shows a failure.
"""

from agent.findings.causes import addresses, environment, jobs, node, paths, transfer
from agent.findings.finding import POSSIBLE, Cause
from coordinator.explain.clues import Signature, sign

_CANNOT = "{failed to|unable to|cannot|can't|could not|couldn't}"
_FAILED = "{failed|failure|timed out}"
_CLUSTER = (
    r"condor|slurm|pbs|torque|munge|parsl|dask|coaster|nccl|\b(?:open|o|p)?mpi|\b(?:srun|sbatch|qsub)\b"
)
_OTHER_SOFTWARE = (
    r"\b(?:jenkins|gitlab|github|git |nginx|gunicorn|celery|sidekiq|systemctl|systemd\[|npm|cron|mysql|psql"
    r"|kernel panic|helm|kubectl|terraform)"
)
# A few pasted lines seldom name their scheduler, so they count as a job's unless they name something else.
_ELSEWHERE = rf"(?s)\A(?!.*(?:{_CLUSTER})).*{_OTHER_SOFTWARE}"


def family(summary: str, causes: tuple[Cause, ...], *phrases: str, near: str = "") -> Signature:
    first, *rivals = causes
    signature = sign(first, POSSIBLE, summary, *phrases, rivals=tuple(rivals), near=near, unless=_ELSEWHERE)
    return signature._replace(last_resort=True)


SIGNATURES = (
    family(
        "the job's control group could not be used",
        (node.CGROUP_UNUSABLE, node.FS_NOT_WRITABLE),
        _CANNOT + " ~ {cgroup|cgroups}",
        "{cgroup|cgroups} ~ {error|failed|failure}",
        "error ~ cgroup",
    ),
    family(
        "a virtual machine could not be run",
        (node.VM_PREREQUISITE, node.VM_NOT_ADVERTISED),
        _CANNOT + " ~ {libvirt|libvirtd|hypervisor|KVM|virtual machine|vmgahp}",
        "{libvirt|libvirtd|KVM|vmgahp} ~ {error|failed}",
    ),
    family(
        "two parts of the job have versions that do not fit",
        (environment.ENV_VERSION_MISMATCH, node.NODE_DIFFERS),
        "version {mismatch|conflict}",
        "{incompatible|mismatched|mismatching} ~ {version|versions}",
        "versions {differ|do not match|are incompatible}",
    ),
    family(
        "a disk has too little room",
        (node.FS_FULL, node.FS_NOT_WRITABLE),
        "{out of|low on} {disk|scratch} space",
        "{not enough|insufficient|no} {free|scratch} {space|inodes}",
        "{disk|scratch|tmp|spool} {is|} full",
        "over quota",
    ),
    family(
        "a filesystem is not mounted on the node",
        (node.FS_NOT_SHARED, node.FS_HUNG),
        "{is|are} not mounted",
        _CANNOT + " mount {_}",
    ),
    family(
        "a network interface could not be used",
        (paths.NET_INTERFACE_DIFFERS, paths.NET_IPV6_BROKEN),
        _CANNOT + " {find|use|get|determine} ~ interface",
        "{invalid|unknown} network interface",
        "interface {_} {not found|does not exist}",
    ),
    family(
        "the job reached a limit of time or memory",
        (jobs.JOB_KILLED, node.NODE_LIMIT),
        "{walltime|wallclock|wall time|memory|run time|runtime} limit {was|} {exceeded|reached}",
        "{exceeded|exceeding|reached} ~ {walltime|wallclock|memory|time} limit",
        "{OOMKilled|OOM killed}",
    ),
    family(
        "a node is out of service",
        (jobs.SCHED_NODE_OFFLINE, jobs.SCHED_NODE_ABSENT),
        "{node|host|vnode} {_} is {down|offline|drained}",
        "{marking|marked|setting} ~ {offline|as down}",
        "health check ~ failed",
    ),
    family(
        "the job's program could not be run",
        (jobs.JOB_CANNOT_EXEC, node.FS_NOT_SHARED, node.FS_NOEXEC),
        _CANNOT + " {exec|execute|find|locate|run} ~ {executable|binary|interpreter}",
        "executable ~ not found",
        "error ... unable to exec",
        "so could not be found",
        "container {start|runtime} failed",
    ),
    family(
        "a host's name or address could not be looked up",
        (addresses.DNS_UNRESOLVED, addresses.DNS_MISMATCH, paths.DNS_SLOW),
        _CANNOT + " {resolve|determine|get|find|look up|lookup} ~ {hostname|host name|IP address|FQDN}",
        _CANNOT + " resolve ~ {host|node|address|server}",
        "{host|hostname|DNS|address|reverse} {lookup|resolution} ~ " + _FAILED,
        "name resolution ~ " + _FAILED,
        "gethostname failed",
        "lookup failed: unknown host",
        _CANNOT + " perform ~ DNS lookup",
    ),
    family(
        "one side did not accept the other's identity",
        (jobs.SCHED_AUTH, paths.CLOCK_SKEW, addresses.DNS_MISMATCH),
        "{authentication|authorization|authorisation} ~ {failed|failure|denied|rejected}",
        _CANNOT + " {authenticate|authorize}",
        _CANNOT + " {verify|validate|get|obtain|receive} ~ {credential|credentials|certificate}",
        "{invalid|bad|rejected|expired} ~ {credential|credentials|certificate}",
        "certificate {verify failed|cannot be authenticated}",
        "{SSL|TLS} {handshake|connect} {error|failed|failure}",
        "not authorized to",
    ),
    family(
        "a certificate is not accepted",
        (jobs.SCHED_AUTH, paths.CLOCK_SKEW),
        "certificate {has|is} expired",
    ),
    family(
        "an input did not reach the job",
        (transfer.TRANSFER_INPUT_MISSING, node.FS_FULL, addresses.NET_DROPPED),
        _CANNOT + " stage in",
        _CANNOT + " {transfer|stage|fetch|download|copy|send} ~ {input|inputs}",
    ),
    family(
        "a declared output was not written",
        (transfer.TRANSFER_OUTPUT_MISSING, jobs.JOB_EXITED_EARLY, node.FS_NOT_SHARED),
        "{MissingOutputs|MissingOutputException}",
        "missing output {file|files}",
    ),
    family(
        "the job's output did not come back",
        (transfer.TRANSFER_STAGEOUT_FAILED, transfer.TRANSFER_OUTPUT_MISSING, node.FS_FULL),
        _CANNOT + " stage out",
        "FILETRANSFER ... {upload failed|failed to upload}",
        _CANNOT + " {transfer|stage|upload|copy|deliver|return} ~ {output|outputs|stdout}",
    ),
    family(
        "a file transfer failed",
        (
            transfer.TRANSFER_STAGEOUT_FAILED,
            transfer.TRANSFER_INPUT_MISSING,
            transfer.TRANSFER_OUTPUT_MISSING,
            addresses.NET_DROPPED,
        ),
        _CANNOT + " {transfer|stage|send|receive|upload|download} ~ {file|files|sandbox}",
        "{transfer|staging|DoUpload|DoDownload} " + _FAILED,
        _CANNOT + " {initiate|start} {file|} transfer",
        _CANNOT + " {send|receive} GoAhead",
        "FILETRANSFER ... non-zero exit",
    ),
    family(
        "a file or folder that the job needs could not be made or opened",
        (node.FS_NOT_WRITABLE, node.FS_NOT_SHARED, node.FS_FULL),
        _CANNOT + " {create|make|open|write|write to} ~ {directory|dir|stdout|stderr|spool|std files}",
        _CANNOT + " {create|open|write} {output|error|log|lock|temporary|temp} file",
        _CANNOT + " {mkdir|initialize user log|initialize shared directory}",
    ),
    family(
        "the job could not enter its folder",
        (node.FS_NOT_SHARED, node.FS_NOT_WRITABLE, node.NODE_USER_UNKNOWN),
        _CANNOT + " chdir",
        _CANNOT + " {access|enter|change|find|get} ~ working directory",
    ),
    family(
        "the node could not act as the user",
        (node.NODE_USER_UNKNOWN, jobs.SCHED_AUTH),
        _CANNOT + " {set|switch|switch to|find|get} {uid|gid|user id|user privileges|group}",
        "{setuid|setgid|initgroups} ~ failed",
        "{setuid|setgid|initgroups}: operation not permitted",
        "setgroups ... failed",
    ),
    family(
        "the job's environment could not be set up",
        (environment.ENV_PRELUDE_FAILED, environment.ENV_MISSING, node.FS_NOT_SHARED),
        _CANNOT + " {set up|setup|load|source|initialize|retrieve} ~ {environment|env|modulefile}",
        "environment {setup|set-up|retrieval|activation} " + _FAILED,
    ),
    family(
        "the job's environment could not be activated",
        (environment.ENV_PRELUDE_FAILED, node.FS_NOT_SHARED),
        _CANNOT + " activate ~ {environment|env|virtualenv|venv}",
    ),
    family(
        "a port could not be opened for listening",
        (paths.PORT_CANNOT_BIND, paths.NET_INTERFACE_DIFFERS),
        _CANNOT + " {bind|listen} ~ {port|socket|address}",
        _CANNOT + " open port",
    ),
    family(
        "the scheduler's server could not be reached",
        (jobs.SCHED_UNREACHABLE, addresses.NET_DROPPED, jobs.SCHED_AUTH),
        _CANNOT
        + " {contact|reach|connect to|talk to} ~ {slurmctld|slurmdbd|schedd|collector|negotiator|qmaster}",
    ),
    family(
        "one of the job's nodes could not reach another",
        (paths.NET_PEER_BLOCKED, paths.NET_INTERFACE_DIFFERS, jobs.SCHED_NODE_OFFLINE),
        _CANNOT + " {contact|reach|connect|communicate} ~ {sister|sisters|peer|peers|rank}",
        _CANNOT + " connect from",
    ),
    family(
        "a connection could not be made",
        (addresses.NET_DROPPED, addresses.NET_REFUSED, addresses.DNS_MISMATCH, addresses.NET_NO_ROUTE),
        _CANNOT + " {connect|reconnect|contact|reach|communicate|register} ~ "
        "{server|host|node|master|manager|scheduler|controller|head|worker|daemon|service|startd|mom|endpoint}",
        _CANNOT + " {establish|open|make} ~ connection",
        "{connection|connect} {attempt|to ~|} " + _FAILED,
        "failed to {connect:|start channel}",
        "{worker|workers|client|engine} failed to connect",
        "failed to launch and connect to",
        "{error|timeout|timed out} {while|} connecting to",
    ),
    family(
        "an open connection broke: the other end died or hung up, or the network cut it",
        (paths.NET_IDLE_DROPPED, jobs.JOB_KILLED, jobs.SCHED_AUTH, jobs.SCHED_NODE_OFFLINE),
        "connection reset by peer",
        "lost {connection|contact} {to|with}",
        "connection {closed|lost|terminated} unexpectedly",
    ),
    family(
        "no node was found for the job: none fits, or those that do are busy or down",
        (jobs.SCHED_NEVER_MATCHES, jobs.SCHED_BUSY, jobs.SCHED_NODE_OFFLINE),
        "no {matching|suitable|eligible|usable} {nodes|hosts|machines|slots|resources}",
        "no {nodes|hosts|machines|slots|resources} {match|matched|satisfy|available}",
        _CANNOT + " {allocate|satisfy} ~ {node|nodes|resources|requirements}",
    ),
    family(
        "the job was not accepted",
        (jobs.SCHED_REJECTED, jobs.SCHED_UNREACHABLE, jobs.SCHED_AUTH),
        _CANNOT + " {submit|accept} ~ {job|jobs|task|block}",
        "{submission|submit} {failed|rejected|refused|denied}",
        "error submitting",
    ),
    family(
        "the job or its worker did not start; the node's log says why",
        (jobs.SCHED_START_FAILED, jobs.JOB_CANNOT_EXEC, node.FS_NOT_SHARED, node.NODE_USER_UNKNOWN),
        _CANNOT + " {start|launch|spawn} ~ {job|worker|workers|task|tasks|step|starter|shadow}",
        "error {starting|launching|spawning} ~ {job|worker|workers|task|tasks}",
        "{job|worker|task} ~ failed to {start|launch}",
        "{job|worker|task} {launch|start|startup} ~ " + _FAILED,
        _CANNOT + " start coaster service",
        "{pbs_mom|slurmstepd} ... " + _CANNOT + " {set|invoke|initialize|init|create|run}",
    ),
    family(
        "the program uses an address that this host does not have",
        (paths.NET_INTERFACE_DIFFERS, paths.PORT_CANNOT_BIND, paths.NET_IPV6_BROKEN),
        "errno 99 cannot assign requested address",
        "cannot assign requested address 99",
    ),
)
