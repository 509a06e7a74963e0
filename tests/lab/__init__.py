"""Clusters in namespaces, for tests and benchmarks. See docs/testing.md."""

from tests.lab.condor import Condor
from tests.lab.host import Host
from tests.lab.lsf import Lsf
from tests.lab.machine import LabError, Unavailable, wait_until
from tests.lab.network import Lab
from tests.lab.pbs import Pbs
from tests.lab.report import Report
from tests.lab.sge import GridEngine
from tests.lab.slurm import AccountedSlurm, Slurm
from tests.lab.torque import Torque

__all__ = [
    "AccountedSlurm",
    "Condor",
    "GridEngine",
    "Host",
    "Lab",
    "LabError",
    "Lsf",
    "Pbs",
    "Report",
    "Slurm",
    "Torque",
    "Unavailable",
    "wait_until",
]
