"""Open MPI as in a batch job: mpirun on the first node, and a rank on each node that sends to every other."""

import time

from tests.trials.workloads import MESSAGE, Needs, program

SHARE = 25
PATIENCE = 5
NEEDS = Needs(between_nodes=True)

# Like a scheduler's launcher, it gives the other nodes the job's environment.
LAUNCHER = """#!/bin/sh
node=$1; shift
exec lab-ssh "$node" "cd $PWD; exec bash in-job.sh $(printf %s "$*" | sed 's/./\\\\&/g')"
"""


def commands(login, nodes):
    launcher = login.write("mpi-launcher", LAUNCHER, mode=0o755)
    # Without --bind-to, the ranks of all hosts would share the machine's first core.
    options = f"--mca plm_rsh_agent {launcher} --bind-to none --host {','.join(map(str, nodes))}"
    return [(nodes[0], f"mpirun {options} {program(__name__, python='/usr/bin/python3')}")]


def main():
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    sent = MESSAGE * world.size
    received = bytearray(b"?" * len(sent))
    exchange = world.Ialltoall(sent, received)
    while not exchange.Test():
        time.sleep(0.002)  # MPI's own wait would spin for as long as it hangs.
    assert received == sent


if __name__ == "__main__":
    main()
