"""Limits on processes, files, memory and ports, and nodes unlike the rest."""

from agent.diagnosis.causes.jobs import JOB_KILLED
from agent.diagnosis.causes.node import FS_TMPDIR_TOO_LONG, NODE_LIMIT, PROCD_FORK_LIMIT
from agent.diagnosis.causes.paths import PORT_CANNOT_BIND
from agent.diagnosis.finding import CONFIRMED, LIKELY, POSSIBLE, WARNING
from coordinator.explain.clues import sign

SIGNATURES = (
    sign(
        PROCD_FORK_LIMIT,
        LIKELY,
        "no more processes or threads can be started",
        "{fork|vfork|pthread_create} ... resource temporarily unavailable",
        "fork: retry: no child processes",
        (
            "{can't start new|unable to create new native|unable to create native|failed to create new OS} "
            "thread"
        ),
        "thread creation failed: resource temporarily unavailable",
        "{blas_thread_init|cannot fork|fork rejected by pids controller}",
        fix=(
            "Compare `ulimit -u` in a job with what it starts. Set OMP_NUM_THREADS and OPENBLAS_NUM_THREADS, "
            "or ask the site to raise the limit."
        ),
    ),
    sign(
        PROCD_FORK_LIMIT,
        LIKELY,
        "no more processes can be started",
        "errno 11 resource temporarily unavailable",
        near=r"fork|_execute_child",
    ),
    sign(
        NODE_LIMIT,
        LIKELY,
        "the limit on open files is too low",
        "too many open files",
        "{file descriptor|filedescriptor} {limit reached|out of range in select}",
        "out of file descriptors",
        "received 0 items of ancdata",
        "system limit on number of {pipes|files|network connections} a process can",
        unless=r"\* The (?:process|operating)",
        fix="Raise `ulimit -n` in the job script, or ask the site to raise it for the scheduler's daemon.",
    ),
    sign(
        NODE_LIMIT,
        LIKELY,
        "the limit on locked memory is too low for the interconnect",
        "RLIMIT_MEMLOCK is {#_} bytes",
        "{ibv_reg_mr|ibv_create_cq|ibv_create_qp} ... cannot allocate memory",
        "memlock {limit|limits} ... {too low|65536}",
        "please set max locked memory",
        "error while trying to allocate some locked memory",
        fix="`ulimit -l` in a job should say unlimited; ask the site to raise it for the scheduler's daemon.",
    ),
    sign(
        NODE_LIMIT,
        LIKELY,
        "a limit on the node is lower than the job asks for",
        "can't propagate RLIMIT {*_}",
        "ulimit: ... cannot modify limit",
        "ulimit: error setting limit",
        severity=WARNING,
    ),
    sign(
        JOB_KILLED,
        LIKELY,
        "the kernel killed a process[, {it},] for lack of memory",
        "out of memory: {kill|killed} process {#_} {it}",
        "memory cgroup out of memory",
        "oom-kill: constraint",
        fix="Ask for more memory, or run fewer tasks on a node.",
    ),
    sign(
        JOB_KILLED,
        CONFIRMED,
        "the job was killed at a limit of time or memory",
        "{TERM_MEMLIMIT|TERM_RUNLIMIT|CPU time limit exceeded}",
    ),
    sign(
        JOB_KILLED,
        POSSIBLE,
        "a process was ended with SIGKILL, which usually means a memory limit",
        "line {#_}: {#_} killed",
        "{exited on|killed by|died with|terminated by} signal 9",
        "signal 9 SIGKILL received",
        "task {#_}: killed",
        "died with signals.SIGKILL",
        "exitcode: 9",
        "KILLED BY SIGNAL: 9",
        fix=(
            "Compare the job's peak memory and run time with what it asked for; "
            "`coordinator explain --job ID` reads the scheduler's record."
        ),
    ),
    sign(
        FS_TMPDIR_TOO_LONG,
        LIKELY,
        "a Unix socket's path is longer than 107 bytes",
        "AF_UNIX path {too long|length cannot exceed}",
        "{socket|ipc} {path|name|file name} ... {too long|longer than 107}",
        "too long for unix domain socket",
        "{DAEMON_SOCKET_DIR|ControlPath} ... too long",
        "temporary directory ... too long",
        "session directory ... too long",
    ),
    sign(
        PORT_CANNOT_BIND,
        LIKELY,
        "no port of the allowed range could be used",
        "failed to bind any port within",
        "{no|could not find a|unable to find a} {free|available|open} {port|ports} {in|within} {the|} range",
        "ports in SrunPortRange ... exhausted",
        fix="Widen the port range, on the firewall too, or run fewer jobs at once.",
    ),
    sign(
        PORT_CANNOT_BIND,
        LIKELY,
        "the port that the program wants is in use",
        "address already in use",
        "EADDRINUSE",
        "Sock::bind failed",
        "{unable to|failed to|cannot|could not} bind {listen|to|} port {#_}",
        "failed to {bind to|listen on} ... command {ReliSock|socket}",
        "failed to listen {#_} on",
        "could not bind socket to random port",
        "port {#_} is already in use",
        "only one usage of each socket address",
        fix=(
            "Choose another port, one for each job on a node, "
            "or end the process that `ss -ltnp` shows holding it."
        ),
    ),
    sign(
        PORT_CANNOT_BIND,
        LIKELY,
        "the program listens on an address that this host does not have",
        "cannot assign requested address",
        near=r"bind|listen|start|zmq",
        unless="client socket",
        fix="Listen on an address or interface of the host on which the program runs.",
    ),
    sign(
        PORT_CANNOT_BIND,
        LIKELY,
        "the program is not allowed to listen on its port",
        "{bind|binding|listen} ... {permission denied|EACCES}",
        unless=r"mount",
        near=r"port|socket|address|tcp|:\d",
    ),
    sign(
        NODE_LIMIT,
        POSSIBLE,
        "the program is refused memory, by a limit or because the node has no more",
        "{errno 12|fork|mmap|malloc} ... cannot allocate memory",
        "std::bad_alloc",
        "could not reserve enough space for ... heap",
        rivals=(JOB_KILLED,),
        fix="Compare `ulimit -v` in a job, and the memory that it asks for, with what the program needs.",
    ),
)
