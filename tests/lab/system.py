"""The files that make a new host a plain one, whatever the machine under it has installed."""

from pathlib import Path

from tests.lab.shell import HOME, UID

USER_PATH = "/opt/lab/bin:/usr/local/bin:/usr/bin:/bin"
SLURM_COMMANDS = [
    *("sacct", "sacctmgr", "salloc", "sattach", "sbatch", "sbcast", "scancel", "scontrol", "scrontab"),
    *("sdiag", "sinfo", "sprio", "squeue", "sreport", "srun", "sshare", "sstat", "strigger"),
]
PBS_COMMANDS = ["pbsnodes", "qalter", "qdel", "qhold", "qrerun", "qrls", "qstat", "qsub"]
CONDOR_COMMANDS = sorted(path.name for path in Path("/usr/bin").glob("condor_*"))


def unwanted_paths(system, kept_commands):
    if system != Path("/"):
        return []
    commands = {*SLURM_COMMANDS, *PBS_COMMANDS, *CONDOR_COMMANDS} - set(kept_commands)
    return ["/etc/profile.d", "/etc/pbs.conf", "/etc/condor", *(f"/usr/bin/{name}" for name in commands)]


def plain_files(system):
    login = {"PATH": USER_PATH, "HOME": HOME, "USER": "alice", "LOGNAME": "alice"}
    login |= {"SHELL": "/bin/bash", "LANG": "C.UTF-8"}
    return {
        "/etc/passwd": with_alice(system / "etc/passwd", f"alice:*:{UID}:{UID}::{HOME}:/bin/bash"),
        "/etc/group": with_alice(system / "etc/group", f"alice:x:{UID}:"),
        "/etc/environment": "".join(f"{name}={value}\n" for name, value in login.items()),
        "/etc/profile.d/lab.sh": f"PATH={USER_PATH}\n",
        "/etc/hosts": "127.0.0.1 localhost\n::1 ip6-localhost\n",
        "/etc/host.conf": "multi on\n",
        "/etc/resolv.conf": "",
        "/etc/nsswitch.conf": "".join(f"{table}: files\n" for table in ("passwd", "group", "hosts")),
    }


def with_alice(table, entry):
    others = [line for line in table.read_text().splitlines() if not line.startswith("alice:")]
    return "\n".join([*others, entry]) + "\n"
