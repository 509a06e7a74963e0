"""When no wording is known: what a complaint is about, whatever the order of its words."""

from agent.findings.causes import addresses, environment, jobs, node, paths, transfer
from agent.findings.finding import Cause
from coordinator.explain.clues import Signature
from coordinator.explain.signatures.families import family


def _topic(about: str, causes: tuple[Cause, ...], *phrases: str, near: str = "") -> Signature:
    summary = f"a message of unknown form complains about {about}"
    return family(summary, causes, *phrases, near=near)._replace(topical=True)


SIGNATURES = (
    _topic(
        "the ProcD",
        (node.PROCD_BINARY, node.PROCD_ADDRESS, node.PROCD_PROCESS_INFO),
        "{procd|ProcFamilyProxy|process family}",
    ),
    _topic("a control group", (node.CGROUP_UNUSABLE, node.FS_NOT_WRITABLE), "{cgroup|cgroups}"),
    _topic(
        "virtual machines",
        (node.VM_PREREQUISITE, node.VM_NOT_ADVERTISED),
        "{libvirt|libvirtd|qemu|vmgahp|VM universe}",
    ),
    _topic("the time of day", (paths.CLOCK_SKEW, jobs.SCHED_AUTH), "{system clock|NTP|chronyd|time sync}"),
    _topic(
        "credentials",
        (jobs.SCHED_AUTH, paths.CLOCK_SKEW),
        "{scitoken|scitokens|IDTOKEN|IDTOKENS|JWT|munge|kerberos|krb5|kinit|keytab|GSSAPI|GSI|x509|VOMS}",
        "{authentication|security handshake|security session|token verification|certificate authority}",
    ),
    _topic(
        "the user's account",
        (node.NODE_USER_UNKNOWN, jobs.SCHED_AUTH),
        "{passwd|getpwnam|getpwuid|LDAP|sssd|home directory|password database|local user}",
        "{find|unknown|no such} user",
    ),
    _topic(
        "a limit of the node",
        (node.NODE_LIMIT, node.PROCD_FORK_LIMIT),
        "{rlimit|setrlimit|ulimit|memlock|locked memory|stack size}",
    ),
    _topic(
        "starting a process",
        (node.PROCD_FORK_LIMIT, node.NODE_LIMIT),
        "{to fork|fork failed|pthread_create|create thread}",
    ),
    _topic(
        "the job's request",
        (jobs.SCHED_REJECTED, jobs.SCHED_NEVER_MATCHES),
        "{account|partition|queue|QOS|project|allocation|walltime}",
        near=r"(?s)\A(?!.*(?:Submitted batch|Granted job|job\(s\) submitted))"
        r".*\b(?:sbatch|salloc|qsub|condor_submit)\b",
    ),
    _topic(
        "the job's start on a node",
        (jobs.SCHED_START_FAILED, jobs.SCHED_NODE_OFFLINE, jobs.JOB_CANNOT_EXEC),
        "{prolog|prologue|job startup|node bootstrap|task launch}",
        "{launch|start} failed on {node}",
    ),
    _topic(
        "room on a disk",
        (node.FS_FULL, node.FS_NOT_WRITABLE),
        "{disk quota|disk space|inode quota|file quota|inodes}",
    ),
    _topic(
        "the right to a file",
        (node.FS_NOT_WRITABLE, node.NODE_USER_UNKNOWN),
        "{chown|chmod|write permission|write permissions|write access}",
    ),
    _topic(
        "a network filesystem", (node.FS_HUNG, node.FS_NOT_SHARED), "{NFS|automount|autofs|LustreError|mmfs}"
    ),
    _topic(
        "Python",
        (node.NODE_NO_PYTHON, environment.ENV_VERSION_MISMATCH),
        "no ~ python ~ found",
        "{find|locate} ~ python",
    ),
    _topic(
        "a shared library",
        (jobs.JOB_CANNOT_EXEC, environment.ENV_MISSING, node.NODE_DIFFERS),
        "{version GLIBC|GLIBCXX|CXXABI|dlopen|shared library|shared object|undefined symbol}",
    ),
    _topic(
        "the set-up of software",
        (environment.ENV_PRELUDE_FAILED, node.FS_NOT_SHARED),
        "{lmod|modulefile|module load|conda environment|virtualenv}",
    ),
    _topic(
        "a variable",
        (environment.ENV_MISSING, environment.ENV_MANGLED),
        "{environment|environmental|env} variable",
    ),
    _topic(
        "the interconnect",
        (paths.NET_INTERFACE_DIFFERS, node.NODE_LIMIT, paths.NET_PEER_BLOCKED),
        "{infiniband|OpenFabrics|libfabric|PSM2|hfi|mlx4|mlx5|RDMA|UCX}",
    ),
    _topic("a proxy", (paths.NET_PROXY, addresses.NET_DROPPED), "{http|https} proxy", "{squid|proxy server}"),
    _topic("IPv6", (paths.NET_IPV6_BROKEN, addresses.DNS_UNRESOLVED), "{IPv6|AF_INET6}"),
    _topic(
        "a host's name",
        (addresses.DNS_UNRESOLVED, addresses.DNS_MISMATCH),
        "{DNS|FQDN|getaddrinfo|getnameinfo|gethostbyname|gethostbyaddr|unknown host}",
    ),
    _topic(
        "a file transfer",
        (transfer.TRANSFER_STAGEOUT_FAILED, transfer.TRANSFER_INPUT_MISSING, addresses.NET_DROPPED),
        "{file transfer|FILETRANSFER|GridFTP|stageout|stage out|transfer plugin}",
    ),
    _topic(
        "a peer that does not answer",
        (paths.NET_PEER_BLOCKED, jobs.SCHED_NODE_OFFLINE, addresses.NET_DROPPED),
        "{no reply from|no response from|is unreachable|not reachable|forward RPC}",
    ),
)
