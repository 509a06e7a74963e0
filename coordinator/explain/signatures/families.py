"""The last resort: a line that is plainly a failure of a known family, in nobody's particular wording.

These are heard only among words of cluster work, and only when no other message shows a failure.
"""

from agent.diagnosis.causes import addresses, environment, jobs, node, paths, transfer
from agent.diagnosis.finding import POSSIBLE, Cause
from coordinator.explain.clues import Signature, sign

_CANNOT = "{failed to|unable to|cannot|can't|could not|couldn't}"
_FAILED = "{failed|failure|timed out}"
_CLUSTER = (
    r"condor|slurm|pbs|torque|maui|moab|\b(?:srun|sbatch|salloc|qsub|qstat|mom)\b|schedd|startd|starter"
    r"|shadow|failed \(status=|glidein"
    r"|parsl|dask|distributed\.|coaster|nccl|gloo|c10d|torchrun|\b(?:open|o|p)?mpi|\borte"
    r"|\b(?:jobs?|workers?|compute node|login node|scheduler|rank \d|slot\d)"
    r"|\b(?:head node|execute node|cluster|hpc|swift|globus)\b|/(?:scratch|lustre|gpfs|cvmfs)/"
    r"|(?m:^\W{0,8}\d\d/\d\d(?:/\d\d)?\x20\d\d:\d\d:\d\d\x20)"
)
_ELSEWHERE = r"\b(?:jenkins|gitlab|github|nginx|gunicorn|celery|sidekiq|systemctl|systemd\[|npm|cron)"


def _family(summary: str, causes: tuple[Cause, ...], *phrases: str, near: str = _CLUSTER) -> Signature:
    first, *rivals = causes
    signature = sign(first, POSSIBLE, summary, *phrases, rivals=tuple(rivals), near=near, unless=_ELSEWHERE)
    return signature._replace(last_resort=True)


def _after_a_users_path(error: str) -> str:
    """Healthy daemons miss, and are denied, files of the system all day."""
    path = r"[ '\"(`]/(?:home|users?|u|scratch|data|work|proj\w{0,4}|lustre|gpfs|nfs|mnt|global)\d{0,2}/"
    return rf"(?s)\A(?=.*{path}\S{{1,200}}+[^\n/]{{0,40}}{error})(?=.*(?:{_CLUSTER}))"


SIGNATURES = (
    _family(
        "the job's control group could not be used",
        (node.CGROUP_UNUSABLE, node.FS_NOT_WRITABLE),
        _CANNOT + " ~ {cgroup|cgroups}",
        "{cgroup|cgroups} ~ {error|failed|failure}",
        "error ~ cgroup",
    ),
    _family(
        "a virtual machine could not be run",
        (node.VM_PREREQUISITE, node.VM_NOT_ADVERTISED),
        _CANNOT + " ~ {libvirt|libvirtd|hypervisor|KVM|virtual machine|vmgahp}",
        "{libvirt|libvirtd|KVM|vmgahp} ~ {error|failed}",
    ),
    _family(
        "two parts of the job have versions that do not fit",
        (environment.ENV_VERSION_MISMATCH, node.NODE_DIFFERS),
        "version {mismatch|conflict}",
        "{incompatible|mismatched|mismatching} ~ {version|versions}",
        "versions {differ|do not match|are incompatible}",
    ),
    _family(
        "a disk has too little room",
        (node.FS_FULL, node.FS_NOT_WRITABLE),
        "{out of|low on} {disk|scratch} space",
        "{not enough|insufficient|no} {free|scratch} {space|inodes}",
        "{disk|scratch|tmp|spool} {is|} full",
        "over quota",
    ),
    _family(
        "a filesystem is not mounted on the node",
        (node.FS_NOT_SHARED, node.FS_HUNG),
        "{is|are} not mounted",
        _CANNOT + " mount {_}",
    ),
    _family(
        "a network interface could not be used",
        (paths.NET_INTERFACE_DIFFERS, paths.NET_IPV6_BROKEN),
        _CANNOT + " {find|use|get|determine} ~ interface",
        "{invalid|unknown} network interface",
        "interface {_} {not found|does not exist}",
    ),
    _family(
        "the job reached a limit of time or memory",
        (jobs.JOB_KILLED, node.NODE_LIMIT),
        "{walltime|wallclock|wall time|memory|run time|runtime} limit {was|} {exceeded|reached}",
        "{exceeded|exceeding|reached} ~ {walltime|wallclock|memory|time} limit",
        "{OOMKilled|OOM killed}",
    ),
    _family(
        "a node is out of service",
        (jobs.SCHED_NODE_OFFLINE, jobs.SCHED_NODE_ABSENT),
        "{node|host|vnode} {_} is {down|offline|drained}",
        "{marking|marked|setting} ~ {offline|as down}",
        "health check ~ failed",
    ),
    _family(
        "the job's program could not be run",
        (jobs.JOB_CANNOT_EXEC, node.FS_NOT_SHARED, node.FS_NOEXEC),
        _CANNOT + " {exec|execute|find|locate|run} ~ {executable|binary|interpreter}",
        "executable ~ not found",
    ),
    _family(
        "a host's name or address could not be looked up",
        (addresses.DNS_UNRESOLVED, addresses.DNS_MISMATCH, paths.DNS_SLOW),
        _CANNOT + " {resolve|determine|get|find|look up|lookup} ~ {hostname|host name|IP address|FQDN}",
        _CANNOT + " resolve ~ {host|node|address|server}",
        "{host|hostname|DNS|address|reverse} {lookup|resolution} ~ " + _FAILED,
        "name resolution ~ " + _FAILED,
        _CANNOT + " perform ~ DNS lookup",
    ),
    _family(
        "one side did not accept the other's identity",
        (jobs.SCHED_AUTH, paths.CLOCK_SKEW, addresses.DNS_MISMATCH),
        "{authentication|authorization|authorisation} ~ {failed|failure|denied|rejected}",
        _CANNOT + " {authenticate|authorize}",
        _CANNOT + " {verify|validate|get|obtain|receive} ~ {credential|credentials|certificate}",
        "{invalid|bad|rejected|expired} ~ {credential|credentials|certificate}",
        "certificate verify failed",
        "not authorized to",
    ),
    _family(
        "a certificate is not accepted",
        (jobs.SCHED_AUTH, paths.CLOCK_SKEW),
        "certificate {has|is} expired",
        near="",
    ),
    _family(
        "an input did not reach the job",
        (transfer.TRANSFER_INPUT_MISSING, node.FS_FULL, addresses.NET_DROPPED),
        _CANNOT + " stage in",
        _CANNOT + " {transfer|stage|fetch|download|copy|send} ~ {input|inputs}",
    ),
    _family(
        "a declared output was not written",
        (transfer.TRANSFER_OUTPUT_MISSING, jobs.JOB_EXITED_EARLY, node.FS_NOT_SHARED),
        "{MissingOutputs|MissingOutputException}",
        "missing output {file|files}",
        near="",
    ),
    _family(
        "the job's output did not come back",
        (transfer.TRANSFER_STAGEOUT_FAILED, transfer.TRANSFER_OUTPUT_MISSING, node.FS_FULL),
        _CANNOT + " stage out",
        "FILETRANSFER ... {upload failed|failed to upload}",
        _CANNOT + " {transfer|stage|upload|copy|deliver|return} ~ {output|outputs|stdout}",
    ),
    _family(
        "a file transfer failed",
        (
            transfer.TRANSFER_STAGEOUT_FAILED,
            transfer.TRANSFER_INPUT_MISSING,
            transfer.TRANSFER_OUTPUT_MISSING,
            addresses.NET_DROPPED,
        ),
        _CANNOT + " {transfer|stage|send|receive|upload|download} ~ {file|files|sandbox}",
        "{transfer|staging|DoUpload|DoDownload} " + _FAILED,
        "FILETRANSFER ... non-zero exit",
    ),
    _family(
        "a file or folder that the job needs could not be made or opened",
        (node.FS_NOT_WRITABLE, node.FS_NOT_SHARED, node.FS_FULL),
        _CANNOT + " {create|make|open|write|write to} ~ {directory|dir|stdout|stderr|spool|std files}",
        _CANNOT + " {create|open|write} {output|error|log|lock} file",
    ),
    _family(
        "the job could not enter its folder",
        (node.FS_NOT_SHARED, node.FS_NOT_WRITABLE, node.NODE_USER_UNKNOWN),
        _CANNOT + " chdir",
        _CANNOT + " {access|enter|change|find|get} ~ working directory",
    ),
    _family(
        "the node could not act as the user",
        (node.NODE_USER_UNKNOWN, jobs.SCHED_AUTH),
        _CANNOT + " {set|switch|switch to|find|get} {uid|gid|user id|user privileges|group}",
        "{setuid|setgid|initgroups} ~ failed",
        "setgroups ... failed",
    ),
    _family(
        "the job's environment could not be set up",
        (environment.ENV_PRELUDE_FAILED, environment.ENV_MISSING, node.FS_NOT_SHARED),
        _CANNOT + " {set up|setup|load|source|initialize|retrieve} ~ {environment|env|modulefile}",
        "environment {setup|set-up|retrieval|activation} " + _FAILED,
    ),
    _family(
        "the job's environment could not be activated",
        (environment.ENV_PRELUDE_FAILED, node.FS_NOT_SHARED),
        _CANNOT + " activate ~ {environment|env|virtualenv|venv}",
        near="",
    ),
    _family(
        "a port could not be opened for listening",
        (paths.PORT_CANNOT_BIND, paths.NET_INTERFACE_DIFFERS),
        _CANNOT + " {bind|listen} ~ {port|socket|address}",
    ),
    _family(
        "the scheduler's server could not be reached",
        (jobs.SCHED_UNREACHABLE, addresses.NET_DROPPED, jobs.SCHED_AUTH),
        _CANNOT + " {contact|reach|connect to|talk to} ~ {slurmctld|slurmdbd|schedd|collector|negotiator}",
    ),
    _family(
        "one of the job's nodes could not reach another",
        (paths.NET_PEER_BLOCKED, paths.NET_INTERFACE_DIFFERS, jobs.SCHED_NODE_OFFLINE),
        _CANNOT + " {contact|reach|connect|communicate} ~ {sister|sisters|peer|peers|rank}",
        _CANNOT + " connect from",
    ),
    _family(
        "a connection could not be made",
        (addresses.NET_DROPPED, addresses.NET_REFUSED, addresses.DNS_MISMATCH, addresses.NET_NO_ROUTE),
        _CANNOT + " {connect|reconnect|contact|reach|communicate|register} ~ "
        "{server|host|node|master|manager|scheduler|controller|head|worker|daemon|service|startd|mom}",
        _CANNOT + " {establish|open|make} ~ connection",
        "{connection|connect} {attempt|to ~|} " + _FAILED,
        "{error|timeout|timed out} {while|} connecting to",
    ),
    _family(
        "an open connection broke: the other end died or hung up, or the network cut it",
        (paths.NET_IDLE_DROPPED, jobs.JOB_KILLED, jobs.SCHED_AUTH, jobs.SCHED_NODE_OFFLINE),
        "connection reset by peer",
        "lost {connection|contact} {to|with}",
        "connection {closed|lost|terminated} unexpectedly",
    ),
    _family(
        "no node was found for the job: none fits, or those that do are busy or down",
        (jobs.SCHED_NEVER_MATCHES, jobs.SCHED_BUSY, jobs.SCHED_NODE_OFFLINE),
        "no {matching|suitable|eligible|usable} {nodes|hosts|machines|slots|resources}",
        "no {nodes|hosts|machines|slots|resources} {match|matched|satisfy|available}",
        _CANNOT + " {allocate|satisfy} ~ {node|nodes|resources|requirements}",
    ),
    _family(
        "the job was not accepted",
        (jobs.SCHED_REJECTED, jobs.SCHED_UNREACHABLE, jobs.SCHED_AUTH),
        _CANNOT + " submit ~ {job|jobs|task|block}",
        "{submission|submit} {failed|rejected|refused|denied}",
        "error submitting",
    ),
    _family(
        "the job or its worker did not start; the node's log says why",
        (jobs.SCHED_START_FAILED, jobs.JOB_CANNOT_EXEC, node.FS_NOT_SHARED, node.NODE_USER_UNKNOWN),
        _CANNOT + " {start|launch|spawn} ~ {job|worker|workers|task|tasks|step|starter|shadow}",
        "error {starting|launching|spawning} ~ {job|worker|workers|task|tasks}",
        "{job|worker|task} ~ failed to {start|launch}",
        "{job|worker|task} {launch|start|startup} ~ " + _FAILED,
        "{pbs_mom|slurmstepd} ... " + _CANNOT + " {set|invoke|initialize|init|create|run}",
    ),
    # The system's own words for an error, after whatever the program put before them.
    _family(
        "the job is denied a file or folder",
        (node.FS_NOT_WRITABLE, jobs.JOB_CANNOT_EXEC, node.NODE_USER_UNKNOWN),
        "permission denied",
        near=_after_a_users_path("permission denied"),
    ),
    _family(
        "a path is not there in the job: it is not shared with the node, or it is wrong",
        (node.FS_NOT_SHARED, transfer.TRANSFER_INPUT_MISSING),
        "no such file or directory",
        near=_after_a_users_path("no such file"),
    ),
    _family(
        "the program uses an address that this host does not have",
        (paths.NET_INTERFACE_DIFFERS, paths.PORT_CANNOT_BIND, paths.NET_IPV6_BROKEN),
        "errno 99 cannot assign requested address",
    ),
)
