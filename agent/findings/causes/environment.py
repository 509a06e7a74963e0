"""Environment."""

from agent.findings.finding import Cause

ENV_PRELUDE_FAILED = Cause(
    "env.prelude-failed",
    "The job's set-up lines fail",
    "Correct the line that fails. If it only needs to work on some nodes, end it with `|| true`.",
)
ENV_NOT_EXPORTED = Cause(
    "env.not-exported",
    "A variable is set in the job script but never exported",
    "Write `export NAME=VALUE`, so that the worker inherits it.",
)
ENV_MISSING = Cause(
    "env.missing",
    "A needed variable does not reach the job",
    "Export it in the job script, which works on every scheduler.",
)
ENV_MANGLED = Cause(
    "env.mangled",
    "A variable's value changes on its way to the job",
    "Export it in the job script, after any start-up files, instead of passing it through the scheduler.",
)
ENV_LEAKED = Cause(
    "env.leaked",
    "A variable passed to the job names a path that exists only on the login node",
    "Unset or reset the variable in the job script, or stop passing the whole environment to jobs.",
)
ENV_BAD_SETTING = Cause(
    "env.bad-setting",
    "A setting of the job does not fit the node",
    "Correct or unset the variable in the job script.",
)
ENV_VERSION_MISMATCH = Cause(
    "env.version-mismatch",
    "Python or a module is missing on the node, or differs from the login node's",
    "Activate the same environment in the job script as on the login node.",
)
ENV_STARTUP_NOISE = Cause(
    "env.startup-noise",
    "Shell start-up files print or fail inside the job",
    "In files such as ~/.bashrc, put interactive commands inside `if [ -t 0 ]; then ... fi`.",
)
