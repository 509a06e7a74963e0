"""torch.distributed with gloo, as in a batch job: a rank on each node, and MASTER_ADDR names the first."""

import os

from tests.trials.workloads import MESSAGE, Needs, program

SHARE = 7
PATIENCE = 10
NEEDS = Needs(between_nodes=True, chooses_ports=False)


def commands(login, nodes):
    job = (
        f"MASTER_ADDR=${{MASTER_ADDR-{nodes[0]}}} MASTER_PORT=${{MASTER_PORT-29500}} WORLD_SIZE={len(nodes)}"
    )
    return [(node, f"{job} RANK={rank} {program(__name__)}") for rank, node in enumerate(nodes)]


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
