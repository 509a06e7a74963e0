"""Ray's head and driver on the login node, and `ray start` on each node with the head's own address."""

import os
import time

from tests.trials.workloads import MESSAGE, Needs, node_names, program

SHARE = 4
PATIENCE = 25
NEEDS = Needs(to_login=True, from_login=True, between_nodes=True)

START = "ray start --disable-usage-stats --object-store-memory=100000000"


def commands(login, nodes):
    # Without this file the head asks the clouds' metadata services where it is, even with its statistics off.
    login.write("ray_bootstrap_config.yaml", "max_workers: 0\n")
    login.write(".ray/auth_token", "0123456789abcdef" * 4)
    head = f"""
        {START} --head --num-cpus=0 --include-dashboard=false ${{RAY_HEAD_OPTIONS-}}
        cp /tmp/ray/ray_current_cluster address && mv address head
        {program(__name__)}"""
    worker = f"""
        until [ -e head ]; do sleep 0.2; done
        {START} --num-cpus=1 ${{RAY_WORKER_OPTIONS---address=$(cat head)}}"""
    return [(login, head), *((node, worker) for node in nodes)]


def main():
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    def on(node, function, *arguments):
        there = NodeAffinitySchedulingStrategy(node, soft=False)
        return ray.remote(function).options(scheduling_strategy=there).remote(*arguments)

    ray.init(address="auto")
    nodes = []
    while len(nodes) < len(node_names()):
        time.sleep(0.2)
        nodes = [node["NodeID"] for node in ray.nodes() if node["Resources"].get("CPU")]
    parts = [on(node, lambda size: bytes(size), len(MESSAGE)) for node in nodes]
    joined = [on(node, lambda *parts: b"".join(parts), *parts) for node in nodes]
    assert ray.get(joined) == [MESSAGE * len(nodes)] * len(nodes)
    os._exit(0)  # A tidy end takes seconds.


if __name__ == "__main__":
    main()
