"""Probes of what the scheduler and the job script hand to a worker."""

from probes.probe import Probe

PROBES = (
    Probe(
        "environment",
        "Checks that variables reach the job unchanged, by each way that the scheduler passes them. Also "
        "checks --env, --prelude, --wrap and --import.",
        "Almost nothing; one more start of Python with --import or --prelude.",
    ),
    Probe(
        "job_settings",
        "Reads the variables that steer MPI, NCCL, PyTorch and srun, to see whether they fit the node.",
        "No traffic; one look-up if MASTER_ADDR is set.",
    ),
    Probe(
        "transfer",
        "Sends a file to the node and back through the scheduler's own transfer, and compares size and "
        "checksum. By default on HTCondor; on PBS when it is named.",
        "64 KiB each way, and each --transfer-size on disk at both ends for a while.",
    ),
)
