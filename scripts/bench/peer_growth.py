"""How the tests between nodes grow from 65 nodes to 10,000, which are simulated.

The collector's real pairing serves agents that ask for `peers` and start at once, on a virtual clock. A
node's traffic on one network is its partners times the agent's own allowance for each. Its time is its wait
for partners and its allowance of seconds for measuring. Both are of the node that has the most, and may grow
as the logarithm does. The analysis is the CPU time to diagnose a run folder from tests/synthetic.py with a
split and a blocked node, against a tenth of the nodes; the best of three.
"""

import gc
import math
import tempfile
import time
from pathlib import Path
from typing import Any

import trio
import trio.testing

from coordinator.diagnosis.reporting import report_of
from coordinator.diagnosis.survey import Survey
from coordinator.runs.contents import read_contents
from coordinator.runs.folder import RunFolder
from probes.network.peer_client import TRAIN_PACKET
from probes.network.peer_round import allowance
from scripts.bench.figures import Figure
from tests import synthetic
from tests.coordinator.collector.test_peer_groups import arrivals, cluster

SMALL, LARGE = 65, 10_000
NETWORKS = 2


def measure(size: int = LARGE) -> list[Figure]:
    (few_bytes, few_seconds), (many_bytes, many_seconds) = _cost(SMALL), _cost(size)
    logarithm = math.log(size) / math.log(SMALL)
    small, large = _analysis(size // 10), _analysis(size)
    traffic = f"{many_bytes / 2**20:.1f} MiB against {few_bytes / 2**20:.1f} MiB"
    seconds = f"{many_seconds:.1f} s against {few_seconds:.1f} s"
    return [
        Figure("growth in a node's traffic", many_bytes / few_bytes, logarithm, "times", traffic),
        Figure("growth in a node's time", many_seconds / few_seconds, logarithm, "times", seconds),
        Figure("growth in the analysis", large / small, 12, "times", f"{large:.2f} s against {small:.2f} s"),
    ]


def _cost(size: int) -> tuple[float, float]:
    clock = trio.testing.MockClock(autojump_threshold=0)
    agents = trio.run(cluster(size, asked=True).meet, *arrivals(size), clock=clock)
    sent, spent = [], []
    for agent in agents:
        rounds = [(partners, *allowance(partners, NETWORKS * partners)) for partners in agent.round_sizes]
        sent.append(
            sum(partners * (packets * TRAIN_PACKET + burst) for partners, packets, burst, _ in rounds)
        )
        spent.append(agent.waited + sum(NETWORKS * partners * seconds for partners, _, _, seconds in rounds))
    return max(sent), max(spent)


def _analysis(size: int) -> float:
    def stage(caller: str, called: str, link: dict[str, Any]) -> None:
        apart = (int(caller[1:]) > size * 0.7) != (int(called[1:]) > size * 0.7)
        if apart if link["address"].startswith("10.2.") else called == "n7":
            synthetic.drop(link)

    with tempfile.TemporaryDirectory() as scratch:
        path = synthetic.build(
            Path(scratch, "run"),
            synthetic.nodes(healthy=size),
            probes=["addresses", "hello", "peers", "inbound"],
            edit=synthetic.between_nodes(stage),
        )
        times = []
        for _ in range(3):
            contents = read_contents(RunFolder(path))
            gc.disable()  # as `report` does
            began = time.process_time()
            codes = {finding.cause.code for finding in report_of(Survey(contents)).findings}
            times.append(time.process_time() - began)
            gc.enable()
    if not codes >= {"net.split", "net.peer-blocked"}:
        raise RuntimeError(f"the staged faults were not found among {codes}")
    return min(times)
