"""Why HTCondor holds a job that reached a node: it cannot be executed, or it passed a limit."""

from agent.findings.causes.jobs import JOB_CANNOT_EXEC, JOB_KILLED, SCHED_START_FAILED, SCRIPT_CRLF
from agent.findings.causes.node import FS_NOT_SHARED, NODE_NO_PYTHON
from agent.findings.finding import CONFIRMED, LIKELY, POSSIBLE
from coordinator.explain.clues import sign

SIGNATURES = (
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
        "CreateProcess failed errno",
        unless="FILETRANSFER:",
    ),
    sign(
        JOB_CANNOT_EXEC,
        LIKELY,
        "Windows cannot start the program: a DLL is missing or of the wrong kind",
        "{return value|status|ExitCode} {1073741515|1073741701|3221225781|3221225595}",
        fix="Transfer the program's DLLs with it, or link it statically.",
    ),
    sign(
        FS_NOT_SHARED,
        LIKELY,
        "the folder {it}, which the container is to mount, is not on the node",
        "mount source {it} doesn't exist",
    ),
    sign(
        JOB_CANNOT_EXEC,
        LIKELY,
        "the container's image is not found",
        "unable to find image",
        near=r"slot\d|hold|denied|not found|error",
        unless="Downloaded newer image|Pull complete",
    ),
    sign(
        JOB_CANNOT_EXEC,
        LIKELY,
        "the job's container cannot be started",
        ("{cannot start container|pull access denied|singularity test failed|error running docker job}"),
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
        "job {has|} {exceeded|exceeds} {its|the|} {requested|allocated|allowed|maximum|} memory",
        "{MemoryUsage|ResidentSetSize} ... evaluated to TRUE",
        "code 34 subcode",
        fix="Raise request_memory above the job's peak use.",
    ),
    sign(
        JOB_KILLED,
        CONFIRMED,
        "the job passed its time limit[ of {limit}]",
        "exceeded allowed {execute|job} duration of {#limit}",
        "job {has|} {exceeded|exceeds} ~ {runtime|run time|wall time|walltime|wallclock|time limit}",
        "wall time exceeded allowed max",
        "code {46|47} subcode",
        unless=r"qsub|sbatch|\b(?:queue|partition)(?:'s)? (?:limit|max|wall|time)",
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
        SCHED_START_FAILED,
        POSSIBLE,
        "a policy held the job after too many starts; its user log says how each ended",
        "expression ... {NumShadowStarts|NumJobStarts|JobRunCount} ... evaluated to TRUE",
        "job {restarted|started|was restarted} too many times",
        unless="QDate",
    ),
    sign(
        JOB_KILLED,
        POSSIBLE,
        "a periodic policy held or removed the job",
        "SYSTEM_PERIODIC_{HOLD|REMOVE} expression ... evaluated to TRUE",
        "Periodic{Hold|Remove} expression ... {RemoteWallClockTime|JobCurrentStartDate} ... to TRUE",
        fix="The expression in the message names the limit; compare it with `condor_q -long JOB`.",
    ),
)
