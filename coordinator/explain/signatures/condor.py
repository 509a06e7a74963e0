"""HTCondor's submit errors, hold reasons and daemon logs."""

from agent.diagnosis.causes.addresses import DNS_LOOPBACK, NET_DROPPED
from agent.diagnosis.causes.environment import ENV_NOT_EXPORTED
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
from agent.diagnosis.causes.node import (
    FS_NOT_SHARED,
    FS_NOT_WRITABLE,
    NODE_NO_PYTHON,
    NODE_USER_UNKNOWN,
    PROCD_BINARY,
)
from agent.diagnosis.causes.paths import NET_IDLE_DROPPED, NET_INBOUND_BLOCKED
from agent.diagnosis.finding import CONFIRMED, INFO, LIKELY, POSSIBLE, WARNING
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
        SCHED_REJECTED,
        CONFIRMED,
        "the schedd refuses the job[: {said}]",
        "submit requirement {*said}",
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
        fix="Mend what condor_submit's message names.",
    ),
    sign(
        FS_NOT_WRITABLE,
        LIKELY,
        "HTCondor cannot write the job's file {it}",
        "can't open {it} with flags {01101|01|02001|03101|0101|02101}",
        "failed to initialize user log to {it}",
        "failed to open {it} as standard {output|error}: {permission denied|read-only}",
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
        SCRIPT_CRLF,
        LIKELY,
        "the script's first line ends in a carriage return",
        "invalid interpreter ... specified on first line",
        near=r"interpreter \(\S{1,80}(?:\^M|\\r|\s{1,12}\))",
    ),
    sign(
        NODE_NO_PYTHON,
        CONFIRMED,
        "the script's interpreter, a Python, is not on the node",
        "{invalid|bad} interpreter {/usr|/usr/local|}/bin/{python|python2|python3}",
        fix="Name a Python that the node has on the script's first line, or bring one with the job.",
    ),
    sign(
        JOB_CANNOT_EXEC,
        CONFIRMED,
        "the script's interpreter {interpreter} is not on the node",
        "invalid interpreter {interpreter} specified",
        "failed due to bad interpreter {interpreter}",
    ),
    sign(
        JOB_CANNOT_EXEC,
        CONFIRMED,
        "{it} is built for another machine, or is a script without `#!`",
        "failed to execute {it} ... exec format error",
    ),
    sign(
        JOB_CANNOT_EXEC,
        LIKELY,
        "{it} may not be executed on the node",
        "failed to execute {it} ... permission denied",
        fix=(
            "Run `chmod +x` on it. If it has that already, "
            "the folder is closed to the job's user or mounted noexec."
        ),
    ),
    sign(
        JOB_CANNOT_EXEC,
        CONFIRMED,
        "{it}, or the interpreter that it names, is not on the node",
        "{failed to execute|cannot access specified executable} {it} ... no such file or directory",
        fix=(
            "Check the path on the node, or let HTCondor transfer the executable. If it is a script, "
            "check its `#!` line, and that it has no Windows line ends."
        ),
    ),
    sign(
        JOB_CANNOT_EXEC,
        LIKELY,
        "the starter could not execute the job's program",
        "child failed with errno ... before exec",
        "error from ... failed to execute",
        "failed to execute ... errno",
        "job wrapper failed to execute the job",
        "{exec|execve} failed ... errno",
    ),
    sign(
        JOB_CANNOT_EXEC,
        LIKELY,
        "Windows cannot start the program: a DLL is missing or of the wrong kind",
        "{return value|status|ExitCode} {1073741515|1073741701|3221225781|3221225595}",
        fix="Transfer the program's DLLs with it, or link it statically.",
    ),
    sign(
        JOB_CANNOT_EXEC,
        LIKELY,
        "the job's container cannot be started",
        (
            "{cannot start container|unable to find image|pull access denied|singularity test failed|error "
            "running docker job}"
        ),
        "FATAL: ... {could not open image|container creation failed}",
    ),
    sign(
        JOB_KILLED,
        CONFIRMED,
        "the job passed its memory limit[ of {limit} MB][, using {used} MB]",
        "gone over {cgroup|} memory limit of {#limit} ... usage: {#used}",
        "gone over {cgroup|} memory limit of {#limit}",
        "memory usage {exceeded|exceeds} {request_memory|RequestMemory|requested}",
        "job has encountered an out-of-memory event",
        "job was held due to OOM event",
        "job {exceeded|exceeds} {its|requested|allocated|the|} memory",
        "{MemoryUsage|ResidentSetSize} ... evaluated to TRUE",
        "code 34 subcode",
        fix="Raise request_memory above the job's peak use.",
    ),
    sign(
        JOB_KILLED,
        CONFIRMED,
        "the job passed its time limit[ of {limit}]",
        "exceeded allowed {execute|job} duration of {#limit}",
        "job {exceeded|exceeds} {its|the|allowed|maximum|max|} {runtime|run time|wall time|walltime}",
        "wall time exceeded allowed max",
        "code {46|47} subcode",
        fix="Ask for a longer run time, or make the job save checkpoints.",
    ),
    sign(
        JOB_KILLED,
        CONFIRMED,
        "the job used more disk than it asked for",
        "disk usage {exceeded|exceeds} {request_disk|RequestDisk|requested|allocated}",
        "job has exceeded {request_disk|allocated disk}",
        fix="Raise request_disk.",
    ),
    sign(
        JOB_KILLED,
        POSSIBLE,
        "a periodic policy held or removed the job",
        "{SYSTEM_PERIODIC_HOLD|SYSTEM_PERIODIC_REMOVE} expression ... evaluated to TRUE",
        fix="The expression in the message names the limit; compare it with `condor_q -long JOB`.",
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
