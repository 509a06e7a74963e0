"""Scheduler and job."""

from agent.findings.finding import Cause

SCHED_UNREACHABLE = Cause(
    "sched.unreachable",
    "The scheduler's server does not answer",
    "Try again later, and tell the site if it lasts.",
)
SCHED_AUTH = Cause(
    "sched.auth",
    "A client or daemon cannot authenticate",
    "Renew your token or ticket. If daemons are affected, ask the site to check keys, trust domain and "
    "clocks.",
)
SCRIPT_CRLF = Cause(
    "script.crlf",
    "The script has Windows line ends",
    "Convert it with `dos2unix FILE`, or `sed -i 's/\\r$//' FILE`.",
)
SCRIPT_NO_FOLDER = Cause(
    "script.no-folder",
    "The job's output or working folder does not exist",
    "Make the folder before you submit, or name another.",
)
SCHED_REJECTED = Cause(
    "sched.rejected",
    "The scheduler refuses the job",
    "Correct what the scheduler's message names, with --queue, --account, --walltime or --directive.",
)
SCHED_NODE_ABSENT = Cause(
    "sched.node-absent",
    "The scheduler does not know the node",
    "Check the name. If it is right, ask the site whether the node's daemons run.",
)
SCHED_NODE_OFFLINE = Cause(
    "sched.node-offline",
    "The node is offline, drained or down",
    "Leave the node out, or ask the site when it returns.",
)
SCHED_NEVER_MATCHES = Cause(
    "sched.never-matches",
    "No node can ever run the job",
    "Change the part of the request, such as memory, cores or time, that no node can meet.",
)
SCHED_START_FAILED = Cause(
    "sched.start-failed",
    "The job was given a node but never started",
    "Keep jobs off the node, and ask the site for the scheduler's log on that node.",
)
SCHED_MISPLACED = Cause(
    "sched.misplaced",
    "The job ran on a different node from the one it asked for",
    "Ask the site how to ask for a particular node, and pass that with --directive.",
)
SCHED_QUEUE_CLOSED = Cause(
    "sched.queue-closed",
    "The queue is stopped, or closed for maintenance",
    "Use another queue, or ask the site when this one returns.",
)
SCHED_HELD = Cause(
    "sched.held",
    "The job is on hold",
    "Correct what the reason for the hold names, and release the job.",
)
SCHED_WAITING = Cause(
    "sched.waiting",
    "The job waits by design: for a start time, another job, a limit or a node that is powering up",
    "Wait, or remove what it waits for.",
)
SCHED_PREEMPTED = Cause(
    "sched.preempted",
    "The job started, and had to give up its node",
    "Run it where it is not preempted, or make it save checkpoints.",
)
SCHED_BUSY = Cause(
    "sched.busy",
    "The node was not free in time",
    "Try again later, or wait longer with --timeout and --detach.",
)
# Nothing is broken, and the job does not run. Programs watch for the last, so it is the others' child.
WAITS = (SCHED_HELD, SCHED_WAITING, SCHED_PREEMPTED, SCHED_BUSY)
JOB_CANNOT_EXEC = Cause(
    "job.cannot-exec",
    "The program cannot be started on the node",
    "Check that the program, its interpreter and its libraries exist on the node, and that a script "
    "starts with `#!`.",
)
JOB_KILLED = Cause(
    "job.killed",
    "The job was killed at a limit",
    "Ask the scheduler for more of the resource that ran out, such as time or memory.",
)
JOB_EXITED_EARLY = Cause(
    "job.exited-early",
    "The program failed before it wrote its output",
    "Read the job's standard error.",
)
SCRIPT_LATE_DIRECTIVE = Cause(
    "script.late-directive",
    "A directive is ignored",
    "Put every directive before the first command, and give each only once.",
)
SCRIPT_EXIT_MASKED = Cause(
    "script.exit-masked",
    "A trailing command hides the worker's exit status",
    "Save the status with `status=$?` right after the worker, and end the script with `exit $status`.",
)
