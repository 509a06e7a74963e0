"""The variables by which a job steers MPI, NCCL, PyTorch and srun, as a child of the job sees them."""

import contextlib
import os
import re
import time
from typing import List, Mapping, NamedTuple, Optional, Sequence

from probes.context import Context
from probes.host.isolated_call import CannotFork, isolated
from probes.network.loop import Loop
from probes.network.records import Lookup
from probes.network.resolver import look_up

OPEN_MPI = tuple(f"OMPI_MCA_{part}_tcp_if_{way}" for part in ("btl", "oob") for way in ("include", "exclude"))
MEMORY = ("SLURM_MEM_PER_CPU", "SLURM_MEM_PER_GPU", "SLURM_MEM_PER_NODE")
# None holds a secret, so their values leave the node.
VARIABLES = (
    *("NCCL_SOCKET_IFNAME", "GLOO_SOCKET_IFNAME", "TP_SOCKET_IFNAME", "MASTER_ADDR"),
    *OPEN_MPI,
    *MEMORY,
    *("SLURM_CPU_BIND", "SLURM_CPUS_PER_TASK", "SLURM_TRES_PER_TASK"),
)
NODE_LISTS = ("SLURM_JOB_NODELIST", "PBS_NODEFILE")
LONGEST_VALUE = 4096
TIMEOUT = 3.0


class Observation(NamedTuple):
    values: Mapping[str, str]
    master: Optional[Lookup] = None  # of MASTER_ADDR, which is never dialled
    node_list: str = ""  # the variable that tells the job its nodes
    cpus: str = ""  # with SLURM_CPU_BIND: those that the job may use, as a hexadecimal mask
    mpi_files: Sequence[str] = ()  # those of OPEN_MPI that Open MPI's configuration files set


def observe(context: Context) -> Observation:
    values = {name: os.environ[name] for name in VARIABLES if name in os.environ}
    values = {name: value for name, value in values.items() if len(value) <= LONGEST_VALUE}
    loop: Loop[Lookup] = Loop()
    if values.get("MASTER_ADDR"):
        loop.spawn(look_up(values["MASTER_ADDR"], time.monotonic() + context.timeout(TIMEOUT)))
    master = list(loop.run())
    cpus = f"{sum(1 << cpu for cpu in os.sched_getaffinity(0)):x}" if "SLURM_CPU_BIND" in values else ""
    in_files: Optional[List[str]] = None
    if any(name in values for name in OPEN_MPI):
        with contextlib.suppress(CannotFork):  # PATH and the home folder may be on a mount that hangs
            in_files = isolated(_set_in_files, List[str], context.timeout(TIMEOUT))
    node_list = next((name for name in NODE_LISTS if name in os.environ), "")
    return Observation(values, master[0] if master else None, node_list, cpus, in_files or ())


def _set_in_files() -> List[str]:
    programs = (os.path.join(folder, "mpirun") for folder in os.get_exec_path())
    mpirun = os.path.realpath(next(filter(os.path.exists, programs), "/usr/bin/mpirun"))
    prefix = os.path.dirname(os.path.dirname(mpirun))
    site = "/etc/openmpi" if prefix == "/usr" else prefix + "/etc"
    text = b""
    for path in (site + "/openmpi-mca-params.conf", os.path.expanduser("~/.openmpi/mca-params.conf")):
        with contextlib.suppress(OSError), open(path, "rb") as file:
            text += file.read(1 << 20) + b"\n"
    found = re.findall(rb"(?m)^[ \t]*(\w+)[ \t]*=[ \t]*[^\s#]", text)
    return [name for name in OPEN_MPI if name[len("OMPI_MCA_") :].encode() in found]
