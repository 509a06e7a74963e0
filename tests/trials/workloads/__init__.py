"""The real workloads, one a module. A module's `main` runs inside the lab, so it imports its tool late.

A module defines:

    SHARE      how often it is drawn; the costly ones less
    PATIENCE   how many seconds of `job.Clock` to wait; over twice what a healthy site takes
    NEEDS      the connections that it cannot do without, whatever its settings
    commands   from the login host and the nodes to (host, shell command) pairs; the first one judges the run

and SETTINGS_ARE_PYTHON = True if `report --for` prints Python for it, and not shell. One of WITH_WAYS also
defines JOB_FILES: the user's programs, by the names under which dialback's job script starts them.

The commands start in a shared folder. There `settings.sh` or `settings.py` holds dialback's text, if any.
$NODES has the nodes' names, and $TIMEOUT the seconds after which a connection should be given up.
"""

import os
import runpy
from typing import NamedTuple

NAMES = ("plain", "openmpi", "parsl", "dask", "torch", "ray")
WITH_WAYS = ("plain", "parsl", "dask")  # whose manager can move into the job, or be reached by tunnel
MESSAGE = bytes(2**20)  # enough to meet an MTU fault, and for MPI to spread it over every network
PORT = 20000  # the plain worker's


class Needs(NamedTuple):
    to_login: bool = False
    from_login: bool = False
    between_nodes: bool = False
    chooses_ports: bool = True
    takes_ipv6: bool = False

    @property
    def fewest_nodes(self):
        return 2 if self.between_nodes else 1


def program(module, *arguments, python="python3"):
    return " ".join([python, "-m", module, *map(str, arguments)])


def as_my_workflow(module):
    return {
        "my_workflow.py": f"import runpy\nrunpy.run_module({module!r}, run_name='__main__', alter_sys=True)\n"
    }


def queued_job(number):
    """What a scheduler does: runs a job script on a node, once it is submitted."""
    return f"until [ -e job-{number} ]; do sleep 0.2; done; bash job-{number}"


def submit(number, script):
    with open("submitted", "w") as file:
        file.write(script)
    os.rename("submitted", f"job-{number}")


def printed_settings():
    return runpy.run_path("settings.py").get("settings", {})


def node_names():
    return os.environ["NODES"].split()


def timeout():
    return int(os.environ["TIMEOUT"])
