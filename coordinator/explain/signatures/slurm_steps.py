"""What Slurm says on the node, as it starts and ends a job's steps."""

from agent.diagnosis.causes.addresses import DNS_UNRESOLVED
from agent.diagnosis.causes.environment import ENV_LEAKED, ENV_MISSING
from agent.diagnosis.causes.jobs import (
    JOB_CANNOT_EXEC,
    JOB_KILLED,
)
from agent.diagnosis.causes.node import FS_FULL, FS_HUNG, FS_NOT_SHARED, FS_NOT_WRITABLE
from agent.diagnosis.finding import CONFIRMED, LIKELY, POSSIBLE, WARNING
from coordinator.explain.clues import sign

SIGNATURES = (
    sign(
        JOB_KILLED,
        CONFIRMED,
        "Slurm killed the job at its time limit",
        "on {node} cancelled at ... due to time limit",
        "due to time limit",
        "state: TIMEOUT exit code",
        "{JobState|State}=TIMEOUT",
        "TIMEOUT {0:0|0:1|1:0|0:15}",
        "time limit exhausted for JobId",
        fix="Ask for more with --time.",
    ),
    sign(
        JOB_KILLED,
        CONFIRMED,
        "Slurm killed the job at its memory limit[: it used {used}, and the limit is {limit}]",
        "exceeded {virtual|} memory limit {#used} {#limit}",
        "detected {#_} oom-kill {event|events}",
        "exceeded {job|step} memory limit",
        "{JobState|State}=OUT_OF_MEMORY",
        "{OUT_OF_MEMORY|OUT_OF_ME} ... 0:125",
        "task {#_}: out of memory",
        "state: OUT_OF_MEMORY",
        "exit code ... OUT_OF_MEMORY",
        fix="Ask for more with --mem or --mem-per-cpu; `sacct -o MaxRSS,ReqMem -j JOB` shows the use.",
    ),
    sign(
        JOB_KILLED,
        CONFIRMED,
        "the job was preempted by one of higher priority",
        "cancelled at ... due to preemption",
        fix="Use a partition or QOS without preemption, or submit with --requeue.",
    ),
    sign(
        JOB_KILLED,
        POSSIBLE,
        "the job was cancelled, by a person, by its own workflow or at a limit",
        "{JOB|STEP} {_} ON {node} CANCELLED AT",
        unless=r"DUE TO (?!SIGNAL)|error(?!: \*\*\*)",
        fix="`sacct -j JOB -o State%30,Elapsed,MaxRSS` shows who cancelled it.",
    ),
    sign(
        FS_HUNG,
        POSSIBLE,
        "the job's processes could not be killed, which usually means that they wait on a filesystem",
        "due to job not ending with signals",
        "kill task failed",
    ),
    sign(
        FS_NOT_SHARED,
        LIKELY,
        "the job's folder {it} is not on the node",
        "{couldn't|unable to|could not} chdir to {it} ... {no such file or directory|going to /tmp}",
    ),
    sign(
        FS_NOT_WRITABLE,
        LIKELY,
        "the node cannot create the job's output file[ {it}]",
        "could not open {stdout|stderr} file {it} ... {permission denied|read-only}",
    ),
    sign(
        FS_NOT_SHARED,
        POSSIBLE,
        "the folder of the job's output file[ {it}] is missing, on the node or everywhere",
        "could not open {stdout|stderr} file {it} ... no such file",
        "IO setup failed: no such file",
        fix="Create the folder before you submit, on a shared filesystem.",
    ),
    sign(
        FS_NOT_WRITABLE,
        POSSIBLE,
        "the job failed before its script began, usually because its output file cannot be made",
        "{FAILED|CANCELLED|ExitCode} 0:53",
        "RaisedSignal:53",
        "WTERMSIG 53",
        rivals=(FS_NOT_SHARED, FS_FULL),
        fix="Check that the folders of --output and --error exist on the node and can be written.",
    ),
    sign(
        ENV_LEAKED,
        LIKELY,
        "TMPDIR names a folder that the node does not have[, {it}]",
        "unable to create TMPDIR {it}",
        severity=WARNING,
        fix="Unset TMPDIR before you submit, or set it in the job script.",
    ),
    sign(
        ENV_LEAKED,
        LIKELY,
        "Slurm variables inherited from another job contradict this one's",
        "SLURM_MEM_PER_CPU ... are mutually exclusive",
        "CPU binding outside of job step allocation",
        "cpus-per-task set by two different environment variables",
        "check SLURM_JOB_ID environment variable",
        fix="Unset the SLURM_* variables before you submit from inside a job, or submit with --export=NONE.",
    ),
    sign(
        ENV_MISSING,
        LIKELY,
        "srun cannot find a basic command, so PATH does not reach the step",
        "execve: {hostname|bash|sh|env|echo|sleep|date|ls}: no such file",
        fix="Put ALL first in `--export`, or set SLURM_EXPORT_ENV=ALL in the job script.",
    ),
    sign(
        JOB_CANNOT_EXEC,
        POSSIBLE,
        "{it} is not on the node: the path is wrong, or its folder is not shared",
        "execve: {it}: no such file",
        near=r"execve\(\): ?/",
        rivals=(FS_NOT_SHARED,),
    ),
    sign(JOB_CANNOT_EXEC, CONFIRMED, "{it} cannot be started on the node: {said}", "execve: {it}: {*said}"),
    sign(
        DNS_UNRESOLVED,
        LIKELY,
        "Slurm cannot resolve the host {it}",
        "can't find {an|} address for host {it}",
        "slurm_set_addr: unable to resolve {it}",
    ),
)
