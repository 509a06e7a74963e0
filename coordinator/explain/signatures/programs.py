"""The shell, the loader and the CPU refusing to start a program."""

from agent.diagnosis.causes.environment import ENV_MISSING, ENV_PRELUDE_FAILED
from agent.diagnosis.causes.jobs import JOB_CANNOT_EXEC, JOB_EXITED_EARLY, SCRIPT_CRLF
from agent.diagnosis.causes.node import FS_NOEXEC, FS_NOT_SHARED, FS_NOT_WRITABLE, NODE_DIFFERS, NODE_LIMIT
from agent.diagnosis.finding import CONFIRMED, LIKELY, POSSIBLE
from coordinator.explain.clues import sign

_NOT_MAPPED = "{error while loading shared libraries ...|} failed to map segment from shared object"

SIGNATURES = (
    sign(
        NODE_LIMIT,
        LIKELY,
        "a library does not fit within the limit on virtual memory",
        f"{_NOT_MAPPED}: cannot allocate memory",
        fix="Ask for more memory, or raise `ulimit -v` in the job.",
    ),
    sign(
        FS_NOEXEC,
        LIKELY,
        "a library cannot be run from this filesystem, which seems to be mounted noexec",
        f"{_NOT_MAPPED}: {{operation not permitted|permission denied}}",
    ),
    sign(
        FS_NOEXEC,
        POSSIBLE,
        "a library cannot be mapped: its filesystem is noexec, or virtual memory is limited",
        _NOT_MAPPED,
        rivals=(NODE_LIMIT,),
    ),
    sign(
        JOB_CANNOT_EXEC,
        CONFIRMED,
        "the library {it} is not found on the node",
        "error while loading shared libraries: {it}",
        "{it}: cannot open shared object file",
        behind=(ENV_MISSING, FS_NOT_SHARED, NODE_DIFFERS),
        fix=(
            "Load the same modules in the job as at build time, or add the library's folder to "
            "LD_LIBRARY_PATH there. `ldd PROGRAM` in a job lists what is missing."
        ),
    ),
    sign(
        JOB_CANNOT_EXEC,
        CONFIRMED,
        "the program needs {it}, which is newer than the node's library",
        "version {it} not found required by",
        "{libc.so.6|libm.so.6|libstdc++.so.6}: version {it} not found",
        fix=(
            "Build the program on the oldest system that it must run on, "
            "load the compiler's module in the job, or use a container."
        ),
    ),
    sign(
        JOB_CANNOT_EXEC,
        LIKELY,
        "the node loads another version of a library than the program was built with",
        "symbol lookup error",
        "{so|ImportError} ... undefined symbol:",
        "FATAL: kernel too old",
        "DLL load failed",
    ),
    sign(
        JOB_CANNOT_EXEC,
        LIKELY,
        "the program uses instructions that this node's CPU lacks",
        "illegal instruction",
        "{SIGILL|CPU ISA level is lower than required}",
        "CPU does not support x86-64",
        "verify that both the operating system and the processor support",
        "compiled to use {_} instructions but these aren't available",
        unless="CUDA error|cudaError",
        fix="Build without -march=native or -xHost, or keep the job on nodes of the newer kind.",
    ),
    sign(
        NODE_DIFFERS,
        LIKELY,
        "the node's GPU, driver or configuration is not what the job or the scheduler expects",
        "no kernel image is available for execution",
        "CUDA driver version is insufficient",
        "driver/library version mismatch",
        "appears to have a different slurm.conf",
        "node configuration differs from hardware",
        "count reported lower than configured",
        "selected pml {_} but peer ... selected pml",
        "detected mixed local net device counts",
        "NVIDIA driver on your system is too old",
        "node {node} has low {real_memory|socket|cpu|tmp_disk}",
    ),
    sign(
        NODE_DIFFERS,
        POSSIBLE,
        "the job finds no GPU: it asked for none, or this node has none that works",
        "found no NVIDIA driver",
        "no CUDA GPUs are available",
        "couldn't communicate with the NVIDIA driver",
        fix="Ask the scheduler for a GPU, and run `nvidia-smi` in the job.",
    ),
    sign(
        JOB_CANNOT_EXEC,
        LIKELY,
        "the program is built for another machine, or is a script without `#!`",
        "exec format error",
        "cannot execute binary file",
        "not a valid Win32 application",
    ),
    sign(
        FS_NOEXEC,
        LIKELY,
        "code cannot be run from this filesystem, which seems to be mounted noexec",
        "{is|are|filesystem|partition} mounted {with|} {the|} noexec",
        "bad interpreter: permission denied",
    ),
    sign(
        JOB_CANNOT_EXEC, LIKELY, "the script's interpreter[ {it}] is not on the node", "{it}: bad interpreter"
    ),
    sign(
        JOB_CANNOT_EXEC,
        POSSIBLE,
        "the interpreter on the script's first line is missing, or that line has a Windows line end",
        "cannot execute: required file not found",
        "exec user process caused no such file or directory",
        rivals=(SCRIPT_CRLF,),
        fix="`head -1 SCRIPT | cat -A` shows the interpreter, and ^M if there is a carriage return.",
    ),
    sign(
        JOB_CANNOT_EXEC,
        POSSIBLE,
        "the MPI launcher cannot start the program: its path is wrong, or is not shared with the node",
        "unable to {find the specified executable|launch the specified application}",
        "execvp error on file {it}",
        rivals=(FS_NOT_SHARED, ENV_MISSING),
        unless="specified working directory",
    ),
    sign(
        JOB_CANNOT_EXEC,
        LIKELY,
        "the command[ {it}] is not found in the job",
        "{it}: command not found",
        "{#_}: {it}: not found",
        "exec: {it}: not found",
        "env: {it}: no such file or directory",
        "command not found: {it}",
        "executable file not found in PATH",
        "the executable {it} does not exist",
        "could not find or load main class {it}",
        "cannot run program {it} ... error=2",
        behind=(ENV_MISSING, ENV_PRELUDE_FAILED, FS_NOT_SHARED),
        fix="Load its module or activate its environment in the job script, or call it by its full path.",
    ),
    sign(
        FS_NOT_WRITABLE,
        POSSIBLE,
        "the shell may not write {it}, which is named like an output",
        "{bash|sh}: {it}: permission denied",
        "line {#_}: {it}: permission denied",
        near=r"\.(?:txt|log|out|err|csv|dat|json|pid): Permission",
    ),
    sign(
        FS_NOEXEC,
        POSSIBLE,
        "{it} may not be executed from scratch: the filesystem is noexec, or the file lacks its x bit",
        "{bash|sh}: {it}: permission denied",
        "line {#_}: {it}: permission denied",
        near=r"noexec|: /(?:tmp|var/tmp|scratch|dev/shm|var/spool)/\S{1,200}: Permission",
        rivals=(JOB_CANNOT_EXEC, FS_NOT_WRITABLE),
    ),
    sign(
        JOB_CANNOT_EXEC,
        POSSIBLE,
        "the shell may not execute or write {it}",
        "{bash|sh}: {it}: permission denied",
        "line {#_}: {it}: permission denied",
        rivals=(FS_NOEXEC, FS_NOT_WRITABLE),
        fix="If it is a program, run `chmod +x` on it.",
    ),
    sign(
        JOB_CANNOT_EXEC,
        LIKELY,
        "the job starts a program[, {it},] that is not found",
        "errno 2 no such file or directory: {it}",
        near="_execute_child|execvp",
    ),
    sign(
        JOB_EXITED_EARLY,
        LIKELY,
        "the program crashed or failed; its own output before this says why",
        "{segmentation fault|bus error|aborted} core dumped",
        "{task|tasks|line} {_}: ... segmentation fault",
        "exited on signal {6|7|11}",
        "SIGSEGV segmentation fault occurred",
        "returned a non-zero exit code per user-direction",
        "exited with non-zero status thus causing the job to be terminated",
        "node {_} job proc {_} failed with status",
    ),
)
