"""HTCondor's submit errors and daemon logs."""

from agent.findings.causes.addresses import DNS_LOOPBACK, NET_DROPPED
from agent.findings.causes.environment import ENV_MISSING, ENV_NOT_EXPORTED
from agent.findings.causes.jobs import (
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
from agent.findings.causes.node import FS_NOT_SHARED, FS_NOT_WRITABLE, NODE_USER_UNKNOWN, PROCD_BINARY
from agent.findings.causes.paths import NET_IDLE_DROPPED, NET_INBOUND_BLOCKED
from agent.findings.finding import CONFIRMED, INFO, LIKELY, POSSIBLE, WARNING
from coordinator.explain.clues import sign

SIGNATURES = (
    sign(
        SCRIPT_CRLF,
        CONFIRMED,
        "the script[ {script}] has Windows line ends",
        "executable file {script} is a script with CRLF",
        "script with CRLF",
    ),
    sign(
        JOB_CANNOT_EXEC,
        CONFIRMED,
        "the executable {it} is missing or unusable on the submit side, so no job was made",
        "executable file {it} {does not exist|has zero length}",
        "can't access executable file {it}",
        fix=(
            "Correct `executable`. If the program exists only on the nodes, "
            "add `transfer_executable = false`."
        ),
    ),
    sign(
        SCHED_REJECTED,
        CONFIRMED,
        "the site does not allow `getenv = true`",
        "command not allowed because administrator has set SUBMIT_ALLOW_GETENV",
        fix="Name the variables instead: `getenv = NAME, PREFIX_*`.",
    ),
    sign(
        SCHED_REJECTED,
        CONFIRMED,
        "condor_submit cannot parse `environment`",
        "missing after environment variable",
        fix="Put single quotes round a value with spaces: environment = \"A='x y'\".",
    ),
    sign(
        ENV_NOT_EXPORTED,
        LIKELY,
        "the submit file sets {variable}, which only defines a macro: the job does not get it",
        "the line {variable} = ... was unused by condor_submit",
        severity=WARNING,
        near=r"line '(?-i:[A-Z][A-Z\d]*_[A-Z\d_]+) ?=",
        fix='Write `environment = "{variable}=VALUE"`, unless it is a misspelt command.',
    ),
    sign(
        ENV_MISSING,
        LIKELY,
        "HTCondor's tools find no configuration: CONDOR_CONFIG is not set here",
        "neither the environment variable CONDOR_CONFIG",
        fix="Export CONDOR_CONFIG, or source the installation's condor.sh.",
    ),
    sign(
        SCHED_UNREACHABLE,
        LIKELY,
        "the remote site's gateway does not answer",
        "detected down {globus|grid} resource",
        behind=(NET_DROPPED, SCHED_AUTH),
    ),
    sign(
        SCHED_UNREACHABLE,
        LIKELY,
        "HTCondor's schedd or collector does not answer",
        "can't find address {of|for} {local|} {schedd|collector|negotiator|master}",
        "failed to fetch ads from",
        "failed to start non-blocking update to",
        "{can't|cannot|unable to} send UPDATE ... to collector",
        "couldn't contact the condor_collector",
        "failed to connect to {local|} queue manager",
        "{failed|unable} to {connect to|locate|contact} {the|local|} {schedd|collector}",
        "TCP connection to {collector|schedd} ... failed",
        "failed to {send|start} ... update ... to collector",
        "can't {connect to queue manager|send RESCHEDULE command}",
        "unable to locate local daemon",
        fix=(
            "Check that the daemon runs (`condor_who -quick`, MasterLog), that CONDOR_HOST is right, "
            "and that port 9618 is open."
        ),
    ),
    sign(
        SCHED_UNREACHABLE,
        LIKELY,
        "the HTCondor command cannot reach its daemon",
        "CEDAR:6001:failed to connect to",
        near=r"condor_(?:q|status|submit|rm)\b|Error: communication error",
    ),
    sign(
        SCHED_NODE_ABSENT,
        LIKELY,
        "the pool does not know the node",
        "can't find address {for|of} startd",
        behind=(SCHED_AUTH, NET_DROPPED),
    ),
    sign(
        SCHED_REJECTED,
        CONFIRMED,
        "the schedd refuses the job[, by its submit requirement {rule}]",
        "submit requirement {rule} {not met|evaluated to}",
        "{would exceed|exceeds|exceeded} MAX_JOBS {*_}",
        "error: failed to {commit job submission|create cluster|create proc|queue job}",
        "submitting jobs as user/group 0",
        (
            "error: {parse error in expression|failed to parse command file|no executable parameter was "
            "provided|I don't know about the}"
        ),
        "error: on line {#_} of submit file",
        "error: failed to set ... for job",
        "error: no such directory: {*_}",
        "error: invalid log file",
        "must contain a units suffix",
        fix="Mend what condor_submit's message names.",
    ),
    sign(
        FS_NOT_WRITABLE,
        LIKELY,
        "HTCondor cannot write the job's file {it}",
        "can't open {it} with flags {01101|01|02001|03101|0101|02101}",
        "failed to initialize user log to {it}",
        "WriteUserLog ... safe_open_wrapper {it} failed errno {13|30}",
        "failed to open {it} as standard {output|error}: {permission denied|read-only}",
    ),
    sign(
        FS_NOT_WRITABLE,
        LIKELY,
        "the job's user may not enter {it} on the node",
        "cannot access initial working directory {it} permission denied",
        behind=(NODE_USER_UNKNOWN,),
        fix="See which user the job runs as: with another UID_DOMAIN it is `nobody`.",
    ),
    sign(
        FS_NOT_SHARED,
        LIKELY,
        "{it} is not there on the node, and the job relies on a shared filesystem",
        "cannot access initial working directory {it}",
        "failed to open {it} as standard {output|error}: no such file",
        fix=(
            "Create the folder if it is missing on the submit host too. "
            "Otherwise submit from a shared folder, or set `should_transfer_files = YES`."
        ),
    ),
    sign(
        FS_NOT_WRITABLE,
        POSSIBLE,
        "HTCondor cannot use its EXECUTE folder on the node",
        "error accessing execute directory",
        "{invalid|unable to set} permissions on execute directory",
    ),
    sign(
        SCHED_NODE_OFFLINE,
        LIKELY,
        "the slot is drained",
        "{X86_64|INTEL|aarch64|ppc64le} Drained {Retiring|Idle}",
    ),
    sign(
        NET_INBOUND_BLOCKED,
        LIKELY,
        "the submit host cannot connect to the node's startd, so the match is dropped and the job stays idle",
        "failed to send REQUEST_CLAIM to startd ... {TCP connection|failed to connect}",
        "{can't|couldn't|failed to} connect to startd",
        near=r"timed out|no route|unreachable",
        unless=r"\A(?!(?s:.*)(?:timed out after|no route))(?s:.*)refused",
    ),
    sign(
        NET_INBOUND_BLOCKED,
        POSSIBLE,
        "the submit host cannot connect to the node's startd",
        "failed to send REQUEST_CLAIM to startd ... {TCP connection|failed to connect}",
        "couldn't send REQUEST_CLAIM to startd",
        "failed to {reverse connect|receive reverse connection}",
        "CCBClient: ... {failure|failed|timed out}",
        "{failed|failure|timed out} ... {requesting|request for} reversed connection",
        "CCB server rejecting request for ccbid",
        "failed to connect to starter",
        rivals=(SCHED_NODE_ABSENT,),
    ),
    sign(
        DNS_LOOPBACK,
        LIKELY,
        "HTCondor took a loopback address for this host, so no other host can reach it",
        "condor is running on {a|the} loopback address",
        fix="Set NETWORK_INTERFACE, or take the host's name off the 127.x line of /etc/hosts.",
    ),
    sign(
        DNS_LOOPBACK,
        POSSIBLE,
        "a daemon announces 127.0.1.1, which /etc/hosts gives the host's name and no other host can reach",
        "{command socket at|submitted from host|executing on host|schedd|submitter|MyAddress} ... 127.0.1.1",
        severity=WARNING,
        fix="Set NETWORK_INTERFACE, or take the host's name off the 127.x line of /etc/hosts.",
    ),
    sign(
        NET_IDLE_DROPPED,
        POSSIBLE,
        "the connection between submit host and node broke while the job ran",
        "socket between submit and execute hosts closed unexpectedly",
        "CCBListener: no activity from CCB server",
        "job disconnected too long",
        rivals=(SCHED_NODE_OFFLINE,),
        fix=(
            "If it happens after the same quiet time in each job, "
            "lower TCP_KEEPALIVE_INTERVAL or CCB_HEARTBEAT_INTERVAL. Otherwise read the node's StarterLog."
        ),
    ),
    sign(
        SCHED_START_FAILED,
        POSSIBLE,
        "the job was matched, and its shadow lost the node's starter or was turned away",
        "shadow exception",
        "activateClaim: too many retries",
        "{job requirements|machine requirements|slot requirements} {check failed|not satisfied}",
        "slot can't be split to allocate a dynamic slot",
        "failed to initialize JobInfoCommunicator",
        "can no longer talk to condor_starter",
        "request to run on ... was {REFUSED|NOT accepted}",
        "starter pid {#_} {died on signal|exited with status 4}",
        "shadow exited with exception code",
        "match for cluster ... has had {#_} shadow exceptions",
        "failed to {spawn starter|activate claim}",
        behind=(PROCD_BINARY, NODE_USER_UNKNOWN, FS_NOT_WRITABLE, NET_DROPPED),
        fix="Only the node's StartLog and StarterLog say why: give those to `coordinator explain`.",
    ),
    sign(
        SCHED_BUSY,
        LIKELY,
        "the job waits for a concurrency limit, a quota or its owner's priority",
        (
            "{reason for last match failure|LastRejMatchReason} ... "
            "{concurrency limit|insufficient priority|group quota exceeded|submitter limit exceeded}"
        ),
        severity=INFO,
        fix="Wait.",
    ),
    sign(
        SCHED_NEVER_MATCHES,
        POSSIBLE,
        "the negotiator found no slot; it says the same whether slots are busy, unwilling or absent",
        "{rejected|LastRejMatchReason|reason for last match failure} ... no match found",
        unless=r"Run analysis|Condition|\bRequirements\b|Job[A-Z]\w+\W+[=:]|\[\d+\]",
        rivals=(SCHED_BUSY, SCHED_NODE_ABSENT),
        fix="Run `coordinator explain --job ID` on the submit host, which tries each clause on each slot.",
    ),
    sign(
        FS_NOT_WRITABLE,
        LIKELY,
        "an HTCondor daemon cannot write its log",
        "dprintf had a fatal error",
        near=r"errno:? ?(?:13|30)\b|Permission denied",
    ),
)
