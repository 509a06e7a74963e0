"""Folders that are full, closed, absent or hanging."""

from agent.findings.causes.environment import ENV_LEAKED, ENV_MISSING
from agent.findings.causes.jobs import JOB_CANNOT_EXEC, JOB_KILLED
from agent.findings.causes.node import FS_FULL, FS_HUNG, FS_NOT_SHARED, FS_NOT_WRITABLE, NODE_USER_UNKNOWN
from agent.findings.finding import CONFIRMED, LIKELY, POSSIBLE
from coordinator.explain.clues import sign

SIGNATURES = (
    sign(
        FS_FULL,
        CONFIRMED,
        "a disk quota is used up",
        "{disk|} quota exceeded",
        "EDQUOT",
        near=r"disk quota|EDQUOT|errno|write",
        fix="Free space or files under the quota (`quota -s`, `lfs quota`), or write elsewhere.",
    ),
    sign(
        FS_FULL,
        CONFIRMED,
        "a filesystem is out of space or inodes",
        "no space left on device",
        "ENOSPC",
        "thin pool is out of space",
        "it appears as if there is not enough space for {_}",
        "{insufficient|not enough} {free|} disk space",
        "not enough space on the disk",
        "{database or disk|filesystem|file system} is full",
        "error writing ... disk full",
        "TmpDisk too low",
        unless="inotify|file watchers|semget",
        fix=(
            "`df -h` and `df -i` on the node show which. Free space there, "
            "or point TMPDIR and the job's output elsewhere."
        ),
    ),
    sign(
        FS_FULL,
        POSSIBLE,
        "PyTorch could not finish a file, usually for lack of space or quota",
        "PytorchStreamWriter failed writing file",
        rivals=(FS_HUNG,),
    ),
    sign(
        FS_FULL,
        POSSIBLE,
        "/dev/shm seems to be full",
        "unexpected bus error encountered in worker",
        "{out of|insufficient} shared memory",
        "{failed|unable} to {extend|allocate|resize} /dev/shm",
        "failed to create shared memory file",
        "error while creating shared memory segment",
        unless="no space left",
        fix="`df -h /dev/shm` in a job shows its size.",
    ),
    sign(FS_NOT_WRITABLE, CONFIRMED, "the job writes to a read-only filesystem", "read-only file system"),
    sign(
        FS_NOT_WRITABLE, LIKELY, "the job may not write its database", "attempt to write a readonly database"
    ),
    sign(
        ENV_MISSING,
        POSSIBLE,
        "the job writes right under /, as when the variable that begins a path is empty",
        "{cannot|can't} {create|touch} ... permission denied",
        near=r"(?:directory|touch|file) \W/[\w.-]{1,80}\W: Permission",
        unless=r"\W/(?:scratch|home|work|data|lustre|gpfs|projects?|run)\W:",
        rivals=(FS_NOT_WRITABLE,),
    ),
    sign(
        FS_NOT_WRITABLE,
        LIKELY,
        "the job may not write[ {it}]",
        (
            "{cannot|can't|could not|unable to|failed to} {create|make} {directory|regular file|dir|file} "
            "{it} ... permission denied"
        ),
        (
            "{cannot|can't|could not|unable to|failed to|couldn't} {create|touch|write|mkdir|make} ... "
            "permission denied"
        ),
        "no usable temporary directory found",
        "NotWritableError",
        "{mkdir|mkdtemp|mkstemp|mktemp|touch:} ... permission denied",
        "{unable to|cannot|can't|could not} open {pidfile|logfile|log file|lock file} ... permission denied",
        "{directory|folder|path} ... {is not writable|not writeable}",
    ),
    sign(
        FS_NOT_WRITABLE,
        LIKELY,
        "the job may not write {it}",
        "errno 13 permission denied: {it}",
        near=r"mkdir|makedirs|, ['\"][wa]b?['\"]|FileHandler|save|write|to_csv",
    ),
    sign(
        FS_NOT_WRITABLE,
        LIKELY,
        "the job may not enter {it}",
        "cd: {it}: permission denied",
        behind=(NODE_USER_UNKNOWN,),
    ),
    sign(
        FS_NOT_WRITABLE,
        POSSIBLE,
        "the job may not open {it}; the message does not say whether to write, read or run it",
        "FileNotFoundException: {it} permission denied",
        "errno 13 permission denied: {it}",
        rivals=(JOB_CANNOT_EXEC,),
    ),
    sign(
        FS_NOT_WRITABLE,
        POSSIBLE,
        "Open MPI cannot make its session folder",
        "mkdir was unable to create the desired directory",
        "opal_os_dirpath_create: error: unable to create",
        rivals=(FS_FULL, ENV_LEAKED),
    ),
    sign(
        FS_HUNG,
        LIKELY,
        "a network filesystem does not answer[: its server is {it}]",
        "nfs: server {it} not responding",
        "{LustreError|Lustre}: ... {was lost|evicted|timed out}",
        "cannot send after transport endpoint shutdown",
        "stale {NFS|} file handle",
        "{cannot access|cannot open|cannot stat|cd|df|ls|cvmfs} ... transport endpoint is not connected",
        "errno 107 transport endpoint is not connected: {_}",
        "check_fs_mount ... {timed out|not responding}",
        "mount.nfs: connection timed out",
        "check lease failed on NFSv4 server",
        "{nfs|nfs4|rpc}_wait_bit_killable",
        unless=r"nfs: server \S+ OK",
    ),
    sign(
        FS_HUNG,
        POSSIBLE,
        "the node waited in vain for a file",
        "unable to stat/open file ... within {#_} seconds",
        rivals=(FS_NOT_SHARED,),
    ),
    sign(
        FS_HUNG,
        POSSIBLE,
        "a network filesystem fails to serve the job",
        "{input/output error|remote I/O error|no locks available}",
        near=r"lustre|gpfs|nfs|beegfs|/scratch|/home/|/cvmfs|lock file",
    ),
    sign(
        FS_HUNG,
        POSSIBLE,
        "a process has been stuck in the kernel, usually on a filesystem",
        "task {_} blocked for more than {#_} seconds",
    ),
    sign(
        FS_NOT_SHARED,
        POSSIBLE,
        "a path[, {it},] is not there in the job: it is not shared with the node, or it is wrong",
        "cd: {it}: no such file or directory",
        "can't cd to {it}",
        "can't open file {it} errno 2",
        "can't open perl script {it}",
        "{could not|unable to|cannot} change to the {working|} directory",
        "getcwd: cannot access parent directories",
        "{change to|find} the specified working directory",
        "unable to change {wdir|directory} to {it}",
        "cannot open file {it}: no such file or directory",
        "chdir {it} no such file or directory",
        "could not cd to: {it}",
        "could not cd to initial working directory",
        fix=(
            "See whether it exists on the login node. If it does, "
            "work on a shared filesystem or have the files transferred."
        ),
    ),
    sign(
        FS_NOT_SHARED,
        POSSIBLE,
        "Swift finds no trace of the job in the shared folder: it is not shared, or the job died",
        "no status file was found",
        "exitcode file ... not found {#_} queue polls",
        rivals=(JOB_KILLED, JOB_CANNOT_EXEC),
    ),
    sign(
        FS_NOT_SHARED,
        POSSIBLE,
        "a file that the submit side wrote for the job is not on the node",
        "{submit_scripts|.globus/coasters|.globus/scripts} ... no such file or directory",
        fix="Keep the run folder on a filesystem that the nodes share.",
    ),
    sign(
        JOB_CANNOT_EXEC,
        POSSIBLE,
        "the job script names {it}, which is not there in the job",
        "line {#_}: {it}: no such file or directory",
        "{bash|sh}: {it}: no such file or directory",
        rivals=(FS_NOT_SHARED,),
        fix=(
            "Check the path. PBS starts a job in your home folder, "
            "so a relative path needs `cd $PBS_O_WORKDIR` first."
        ),
    ),
    sign(
        FS_NOT_SHARED,
        POSSIBLE,
        "{it} is not there for the worker: it is not shared with the node, or the path is wrong",
        "errno 2 no such file or directory: {it}",
        near=r"(?s)\A(?=.*directory: u?'/)(?=.*(?:worker|compute node|login node|slurm|pbs|condor))",
        fix=(
            "See whether it exists on the login node. If it does, "
            "work on a shared filesystem or have it transferred."
        ),
    ),
)
