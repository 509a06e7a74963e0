"""Probes of what the scheduler and the job script hand to a worker."""

from probes.probe import ANYWHERE, Probe

PROBES = (
    Probe(
        "environment",
        "Checks that variables reach the job unchanged, by each way that the scheduler passes them. Also "
        "checks --env, --prelude, --wrap and --import.",
        "Almost nothing; one more start of Python with --import or --prelude.",
        platforms=ANYWHERE,
    ),
    Probe(
        "job_settings",
        "Reads the variables that steer MPI, NCCL, PyTorch and srun, to see whether they fit the node.",
        "No traffic; one look-up if MASTER_ADDR is set.",
    ),
    Probe(
        "pmi",
        "On Slurm, checks that srun's PMI suits the Open MPI or MPICH that --prelude loads.",
        "Runs ompi_info or mpichversion, srun --mpi=list and scontrol, if there is an MPI.",
        default=False,
    ),
    Probe(
        "transfer",
        "Sends a file to the node and back through the scheduler's own transfer, and compares size and "
        "checksum. By default on HTCondor; on PBS when it is named.",
        "64 KiB each way, and each --transfer-size on disk at both ends for a while.",
        platforms=ANYWHERE,
    ),
    Probe(
        "memory",
        "Reads the job's memory limit, where the job has a large workload and chooses its own limit.",
        "A few small files read.",
    ),
    Probe(
        "gpu",
        "Asks the NVIDIA driver for its version and the visible GPUs, where the job uses a GPU.",
        "One cuInit in a child process; nothing runs on a GPU.",
    ),
    Probe(
        "container",
        "Checks user namespaces, the setuid starter, FUSE and loop devices, where the job uses Apptainer.",
        "Two short processes; no container is started.",
    ),
    Probe(
        "credentials",
        "Checks that the ticket, proxy or token that the job names is there, and when it ends.",
        "One run of klist or openssl; the agent opens no credential.",
    ),
)
