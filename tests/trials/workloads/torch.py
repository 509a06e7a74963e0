"""torch.distributed with gloo, as in a batch job: a rank on each node, and MASTER_ADDR names the first."""

import os

from tests.trials.workloads import MESSAGE, Needs, program

SHARE = 7
PATIENCE = 10
NEEDS = Needs(between_nodes=True, chooses_ports=False)


def commands(login, nodes):
    # The job script runs on the first node, and what it finds there holds for every rank.
    meeting = f"export MASTER_ADDR=${{MASTER_ADDR-{nodes[0]}}} MASTER_PORT=${{MASTER_PORT-29500}}"
    tell = f"echo {meeting} > told && mv told master"
    learn = "until [ -e master ]; do sleep 0.2; done"
    start = f". ./master; WORLD_SIZE={len(nodes)} {program(__name__)}"
    return [
        (node, f"{learn if rank else tell}; export RANK={rank}; {start}") for rank, node in enumerate(nodes)
    ]


def main():
    import torch
    import torch.distributed as world

    world.init_process_group("gloo")
    ones = torch.ones(len(MESSAGE) // 4)
    world.all_reduce(ones)
    assert ones.min() == world.get_world_size()
    world.barrier()
    os._exit(0)  # A tidy end takes seconds.


if __name__ == "__main__":
    main()
