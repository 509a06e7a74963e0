"""Probes of the node itself."""

from probes.host import limits  # noqa: F401 (read before any probe runs, as dialling may raise one)
from probes.probe import ANYWHERE, Probe

PROBES = (
    Probe(
        "system",
        "Reads the OS, kernel, glibc, CPU and Python, and the job's user and limits.",
        "A few small files read; one look-up in the user database.",
        light=True,
        platforms=ANYWHERE,
    ),
    Probe(
        "folders",
        "Checks scratch, /tmp, home, and the working and run folders: space, writing, noexec, sharing.",
        "One 8 KiB file in scratch, /tmp, /var/tmp and the run folder, removed at once.",
        light=True,
        platforms=ANYWHERE,
    ),
    Probe(
        "mounts",
        "Lists the mounts, and checks that each network or FUSE filesystem responds.",
        "One statfs for each; one dial timeout (5 s at least) if any hangs.",
        light=True,
        platforms=ANYWHERE,
    ),
    Probe("shm", "Checks that /dev/shm can be written, and has room.", "One statfs.", light=True),
    Probe(
        "procd",
        "Checks what HTCondor's ProcD or a glidein needs, and starts a private condor_procd if there is one.",
        "A few short processes, and a folder in scratch that is removed again.",
        light=True,
        platforms=ANYWHERE,
    ),
    Probe(
        "cgroups",
        "Checks the cgroup controllers that HTCondor or Slurm is configured to use.",
        "A few small files read.",
        light=True,
    ),
    Probe(
        "vm",
        "Checks KVM, vm-gahp, libvirt and the bridge against the slot's ad, where VM jobs are configured. "
        "Name it to check every node.",
        "A few small files read; no VM is started.",
        light=True,
    ),
)
