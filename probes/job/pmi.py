"""The ways in which the job's MPI library can be started by srun, and those that srun offers."""

import os
import re
import shutil
import subprocess
from typing import NamedTuple, Sequence

from probes.context import Context
from probes.probe import NOT_IN_USE

VARIABLE = "SLURM_MPI_TYPE"
TIMEOUT = 10.0
# Values of srun's --mpi. Slurm's own PMI-1 library needs no plugin.
PMIX, PMI2, NONE = "pmix", "pmi2", "none"


class Settings(NamedTuple):
    asked: bool = False  # or the prelude names an MPI; so even the system's own counts


class Observation(NamedTuple):
    skipped: str = ""
    library: str = ""  # with its version
    suited: Sequence[str] = ()  # the best first
    offered: Sequence[str] = ()
    broken: Sequence[str] = ()  # suited and offered, but srun cannot load them
    default: str = ""
    default_from: str = ""


def observe(context: Context) -> Observation:
    def output_of(*command: str) -> str:
        try:
            return subprocess.check_output(
                command, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT, timeout=context.timeout(TIMEOUT)
            ).decode("utf-8", "replace")
        except subprocess.CalledProcessError as failure:
            return str(failure.output.decode("utf-8", "replace"))
        except (OSError, subprocess.SubprocessError):
            return ""

    folder = os.path.dirname(shutil.which("mpiexec") or shutil.which("mpicc") or "")
    if not folder or (folder in ("/usr/bin", "/bin") and not context.plan.settings_of(Settings).asked):
        return Observation(NOT_IN_USE)
    # Debian keeps both libraries' commands in one folder, and links mpiexec to one of them.
    is_hydra = "hydra" in os.path.realpath(os.path.join(folder, "mpiexec"))
    seen = open_mpi("" if is_hydra else output_of(os.path.join(folder, "ompi_info"), "--parsable"))
    if not seen.library:
        seen = mpich(output_of(os.path.join(folder, "mpichversion")))
    if not seen.library:
        return Observation("the MPI library is neither Open MPI nor MPICH")
    offered = re.findall(r"(?m)^(?:srun:)?\s+(\w+)\s*$", output_of("srun", "--mpi=list"))
    if os.environ.get(VARIABLE):
        default, source = [os.environ[VARIABLE][:40]], VARIABLE
    else:
        config = output_of("scontrol", "show", "config")
        default, source = re.findall(r"(?m)^MpiDefault\s*= (\S+)", config), "MpiDefault"
    if not (offered and default):
        return seen._replace(skipped="srun or scontrol gave no answer on the node")
    # srun also lists a plugin whose library is missing. --test-only loads it, and starts nothing.
    broken = [
        way
        for way in seen.suited
        if any(each.startswith(way) for each in offered)
        and "invalid mpi type" in output_of("srun", "--mpi=" + way, "--test-only", "true").lower()
    ]
    return seen._replace(
        offered=offered, broken=broken, default=default[0].replace("(null)", NONE), default_from=source
    )


def open_mpi(info: str) -> Observation:
    version = re.search(r"(?m)^ompi:version:full:((\d+)\S{0,20})", info)
    if not version:
        return Observation()
    parts = " ".join(re.findall(r"(?m)^mca:pmix:(\w+):", info))
    if int(version.group(2)) >= 5:
        parts = PMIX  # it is built in, and nothing else is
    ways = ((PMIX, r"\b(ext|pmix)"), (PMI2, r"\bs2\b"), (NONE, r"\bs1\b"))
    return Observation(
        "", "Open MPI " + version.group(1), [way for way, part in ways if re.search(part, parts)]
    )


def mpich(info: str) -> Observation:
    version = re.search(r"MPICH Version:\s*(\S{1,20})", info)
    if not version:
        return Observation()
    library = "MPICH " + version.group(1)
    if re.search(r"--with-pmi\w*\b(?!=(no|simple))|--with-pm=no", info):
        return Observation(library + " was built with a PMI library of the site's choice", library)
    return Observation("", library, [PMI2])
