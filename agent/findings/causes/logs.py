"""What only logs and configuration files show."""

from agent.findings.finding import Cause

CONFIG_UNSAFE = Cause(
    "config.unsafe",
    "A setting lets anybody administer or reconfigure the daemons",
    "Replace `*` by the users or hosts that need this permission.",
)
FS_SHM_SMALL = Cause(
    "fs.shm-small",
    "/dev/shm is full or too small",
    "`df -h /dev/shm` in a job shows its size. Remove your old files there, give a container more (with "
    "`--shm-size`), or ask the site to enlarge it. Moving TMPDIR does not help.",
)
GPU_UNUSABLE = Cause(
    "gpu.unusable",
    "The job cannot use a GPU",
    "Run `nvidia-smi` in the job. It must list a GPU for each rank, and a driver new enough for the program.",
)
CONTAINER_UNUSABLE = Cause(
    "container.unusable",
    "The runtime cannot start a container",
    "Use the site's own container runtime, or ask the site to allow user namespaces on the nodes.",
)
CRED_MISSING = Cause(
    "cred.missing",
    "A token, ticket, proxy or stored password is missing or has expired",
    "Renew it before you submit (`kinit`, `voms-proxy-init` or the like), to last until the job ends.",
)
NET_BAD_ADDRESS = Cause(
    "net.bad-address",
    "The address that the worker was given is malformed",
    "Print the address in the job, and correct the line that builds it. The network is not at fault.",
)
LOG_UNEXPLAINED = Cause(
    "log.unexplained",
    "The job ended with an error whose cause is not known",
    "Start from the quoted error. `--baseline`, with the log of a job that worked, shows what else differs.",
)
