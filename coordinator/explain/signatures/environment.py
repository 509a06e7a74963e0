"""Set-up lines, variables and line ends."""

from agent.findings.causes.environment import (
    ENV_LEAKED,
    ENV_MANGLED,
    ENV_MISSING,
    ENV_PRELUDE_FAILED,
    ENV_STARTUP_NOISE,
)
from agent.findings.causes.jobs import JOB_EXITED_EARLY, SCRIPT_CRLF
from agent.findings.causes.node import FS_NOT_SHARED
from agent.findings.finding import CONFIRMED, LIKELY, POSSIBLE, WARNING
from coordinator.explain.clues import sign

_UNKNOWN = "{command not found|not found}"
_STARTUP = "{.bashrc|.bash_profile|.profile|.cshrc|.tcshrc|.zshrc|.kshrc|etc/profile|etc/bashrc}"

SIGNATURES = (
    sign(
        SCRIPT_CRLF,
        CONFIRMED,
        "the script has Windows line ends, so a carriage return became part of a command",
        (
            "{bad interpreter|no such file or directory|command not found|not found|syntax error|invalid "
            "option|not a valid identifier}"
        ),
        near=(
            r"(?:\^M|\\r|#015)['\"]{0,2}:|token `[^\n]{0,30}(?:\^M|\\r)|(?m:^: (?:not found|command not found"
            r"|No such file|bad interpreter))"
        ),
    ),
    sign(SCRIPT_CRLF, LIKELY, "the script has Windows line ends", "script ... with CRLF line terminators"),
    sign(
        ENV_PRELUDE_FAILED,
        LIKELY,
        "`module` is not defined in the job's shell",
        f"{{module|ml}}: {_UNKNOWN}",
        "command not found: module",
        fix=(
            "Start the script with `#!/bin/bash -l`, "
            "or source /etc/profile.d/modules.sh (lmod.sh for Lmod) before the first `module`."
        ),
    ),
    sign(
        ENV_PRELUDE_FAILED,
        LIKELY,
        "conda is not set up in the job's shell",
        f"{{conda|mamba|micromamba|activate}}: {_UNKNOWN}",
        "shell has not been properly configured to use conda",
        "run {conda|mamba} init before {conda|mamba} activate",
        "activate: no such file or directory",
        "bin/{conda|mamba|micromamba}: no such file or directory",
        "no command conda activate",
        "not a conda environment: {_}",
        "{EnvironmentNameNotFound|EnvironmentLocationNotFound|could not find conda environment}",
        fix=(
            "Source `etc/profile.d/conda.sh` of your installation, by its full path, "
            "before `conda activate`, and check that the environment exists on the node."
        ),
    ),
    sign(
        ENV_PRELUDE_FAILED,
        LIKELY,
        "a set-up file that the script sources is not there in the job",
        "{conda.sh|modules.sh|lmod.sh|setvars.sh|setup.sh|env.sh}: no such file or directory",
        behind=(FS_NOT_SHARED,),
    ),
    sign(
        ENV_PRELUDE_FAILED,
        LIKELY,
        "an environment module cannot be loaded",
        "unable to locate a modulefile for",
        "the following module s are unknown",
        "lmod has detected the following error",
        "ModuleCmd_Load.c ... error",
        "module {_} depends on one of the module",
        "load of requirement {_} failed",
        "modulecmd: no such file or directory",
        "module s {or extension s|} exist but cannot be loaded",
        "module ... {conflicts with the currently loaded|cannot be loaded due to}",
        "error: {_} cannot be {loaded|unloaded} due to {a|missing} {prereq|conflict}",
        "ERROR:109: unknown shell type",
        "invalid SETUP_SCRIPT",
        fix=(
            "Run `module avail` or `module spider` inside a job: "
            "the nodes may offer other modules than the login node."
        ),
    ),
    sign(
        ENV_PRELUDE_FAILED,
        LIKELY,
        "the script is run by another shell than it was written for",
        f"{{source|export|setenv|shopt|pushd|declare}}: {_UNKNOWN}",
        "illegal option o pipefail",
        "syntax error: {redirection unexpected|bad substitution|bad for loop variable}",
        "{#_}: bad substitution",
        "{illegal variable name|ambiguous output redirect}",
        "if: expression syntax",
        fix="Name the shell in the first line (`#!/bin/bash`), and for PBS also with `#PBS -S /bin/bash`.",
    ),
    sign(
        ENV_PRELUDE_FAILED,
        LIKELY,
        "the script uses bash's `[[`, and is run by a plainer shell",
        "{#_}: not found",
        near=r"\[\[: not found",
        fix="Start it with `#!/bin/bash`.",
    ),
    sign(
        ENV_PRELUDE_FAILED,
        LIKELY,
        "the script uses bash's syntax, and is run by a plainer shell",
        "syntax error: unexpected",
        near=r"\d: Syntax error: .\(. unexpected",
        fix="Start it with `#!/bin/bash`.",
    ),
    sign(
        SCRIPT_CRLF,
        POSSIBLE,
        "the shell met the script's end too soon: it has Windows line ends, or a block is not closed",
        "syntax error: {unexpected end of file|end of file unexpected|word unexpected}",
        unless=r"importing function",
        rivals=(JOB_EXITED_EARLY,),
        fix="`file SCRIPT` shows the line ends, and `bash -n SCRIPT` checks the syntax.",
    ),
    sign(
        ENV_MANGLED,
        LIKELY,
        "a shell function passed with the environment arrived broken",
        "error importing function definition for",
        fix="Submit without -V, or `unset -f module ml` first, and set modules up in the script.",
    ),
    sign(
        ENV_STARTUP_NOISE,
        LIKELY,
        "a shell start-up file prints or fails inside the job",
        f"{_STARTUP} ... line {{#_}}: {{*_}}",
        (
            "{stty|tset|mesg|tput}: ... "
            "{inappropriate ioctl|not a typewriter|invalid argument|no value for TERM|not a tty}"
        ),
        "{stdin: is not a tty|TERM environment variable not set|TERM: undefined variable}",
        "bind: warning: line editing not enabled",
        "cannot set terminal process group",
        "bash: no job control in this shell",
        "tcgetattr: inappropriate ioctl",
        "can't set the locale",
        "{setlocale|perl: warning} ... {cannot change locale|setting locale failed}",
        severity=WARNING,
    ),
    sign(
        ENV_STARTUP_NOISE,
        LIKELY,
        "output from a shell start-up file breaks the copy",
        "received message too long",
        "is your shell clean",
        "protocol error: {mtime.sec not present|unexpected newline}",
    ),
    sign(
        ENV_LEAKED,
        LIKELY,
        "the job inherited a folder or display of the login session",
        "{permission denied|no such file or directory|cannot create directory|mkdir} ... /run/user",
        "/run/user ... {permission denied|no such file or directory}",
        "XDG_RUNTIME_DIR ... {not owned|non-existing|does not exist|invalid}",
        "{cannot|can't|couldn't|could not|unable to} {connect to|open} {X server|display}",
        "unable to open connection to X11 display",
        fix="Unset XDG_RUNTIME_DIR and DISPLAY in the job script, or stop passing the whole environment.",
    ),
    sign(
        ENV_LEAKED,
        POSSIBLE,
        "the job inherited a module folder that the node does not have",
        "MODULEPATH directory ... does not exist",
        severity=WARNING,
    ),
    sign(
        ENV_LEAKED,
        POSSIBLE,
        "the job's temporary folder is not on the node, as when TMPDIR is inherited from the login session",
        "mktemp: failed to create ... no such file or directory",
        "{cannot|unable to|could not} create {temp|temporary} {file|directory} ... no such file or directory",
        "TMPDIR ... {does not exist|is not a directory|no such file or directory}",
        fix="Unset TMPDIR in the job script, or set it to a folder that the node has.",
    ),
    sign(
        ENV_MISSING,
        LIKELY,
        "the variable {variable} is not set in the job",
        "{variable}: {unbound variable|parameter not set|parameter null or not set|undefined variable}",
        "environment variable {variable} {expected but|is|was|} not {set|defined|found}",
        "environment variable {variable} {must be set|is required|is undefined|is missing|is empty}",
        "environment variable {variable} could not be found",
        "{variable} {environment|env} variable {is|} {not set|not defined|undefined|missing}",
        "{missing|undefined} {required|} environment variable: {variable}",
        "undefined {env var|env variable} {variable}",
        "{variable} environmental variable was not found",
        "environment variable {variable} {undefined|missing|unset}",
        unless=r"warning|default|notice|\bphp|undefined variable:? [\w$'`\"]{1,40}(?: in|['`\"])",
    ),
    sign(
        ENV_MISSING,
        LIKELY,
        "the variable {variable} is not set in the job",
        "KeyError: {variable}",
        near=r"environ\b|KeyError: '(?-i:(?:SLURM|PBS|OMPI|MASTER)_|(?:LOCAL_)?RANK'|WORLD_SIZE|HOME'|PATH')",
    ),
    sign(
        ENV_MISSING,
        POSSIBLE,
        "the program asks for a variable that is not set in the job",
        "please {set|define|export} {the|your|} {_} {environment|env} variable",
        "please {set|define} the environment variable",
        "{error|fatal|failed}: {the variable|variable|} {_} {is not|not|must be} {set|defined}",
        near=r"(?-i:\b[A-Z][A-Z\d_]{3,40}\b)\W{0,2} (?:env|(?:is )?not (?:set|def)|must be)"
        r"|variable \W?(?-i:[A-Z]{1,40}[A-Z\d_])",
        unless=r"warning|default|notice|\bCMake|config",
    ),
    sign(
        ENV_MISSING,
        LIKELY,
        "a variable that the program reads is not set in the job",
        "TypeError: ... NoneType",
        near=r"(?:getenv|environ\.get)\([^\n]{1,200}\n(?:[ ^~]{1,200}\n)?\W{0,8}TypeError",
    ),
    sign(
        ENV_MISSING,
        LIKELY,
        "a variable that programs take for granted is not set in the job",
        "{HOME|JAVA_HOME|PATH|USER} {is|} not {set|defined}",
        "{could not|cannot|unable to|can't} {determine|find} {the|} home directory",
        "neither XDG_CACHE_HOME nor HOME are defined",
        "unable to get the user home directory",
        "can't find the home directory",
        "no HOME environment variable",
        "uninitialized value ENV ... at {_} line",
        fix="Set it in the job script. HTCondor gives a job no PATH or HOME unless asked.",
    ),
    sign(
        ENV_MISSING,
        LIKELY,
        "DISPLAY is not set in the job",
        "error: no DISPLAY {environment|} variable",
        fix="Log in with `ssh -X` and ask the scheduler for X11, or run without a display.",
    ),
    sign(
        ENV_MISSING,
        LIKELY,
        "a basic command is not found, so PATH is empty or overwritten in the job",
        f"{{ls|cat|mkdir|rm|date|hostname|dirname|basename|uname|sed|grep|id|tar}}: {_UNKNOWN}",
        "{gcc|collect2|cc} ... {cannot find ld|error trying to exec}",
        "plm_rsh_agent was set to a path that could not be found",
        fix="Set PATH in the job script, keeping /usr/bin and /bin in it.",
    ),
    sign(
        ENV_MANGLED,
        POSSIBLE,
        "a variable's name was taken for a file's: no shell expanded it",
        "{it}: no such file or directory",
        near=r"(?-i:\$\{?[A-Z_]{3})[^\s:]{0,200}: No such file",
        rivals=(ENV_MISSING,),
        fix="Use it in the job script, in double quotes.",
    ),
    sign(
        ENV_MANGLED,
        POSSIBLE,
        "a variable's name reached the program in place of its value",
        "{invalid literal for int|invalid int value|could not convert string to float}",
        "errno 2 no such file or directory",
        near=r"(?:base 10|value|float|directory): u?'[^'\n$]{0,200}\$[{(]?(?-i:[A-Z_]{3})",
        fix="No shell expanded it: pass it through one, in double quotes, or read it from the environment.",
    ),
    sign(
        ENV_MANGLED,
        POSSIBLE,
        "a value seems to have been split at a space or comma on its way to the job",
        "export: ... not a valid identifier",
        "export: ... bad variable name",
        fix="Quote the value, and set it in the job script rather than through the scheduler.",
    ),
)
