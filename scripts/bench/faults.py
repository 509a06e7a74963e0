"""200 real agents on 200 hosts, with five faults mixed, give those five causes on the right nodes.

In the network lab, each fault is given to eight hosts chosen at random: a firewall, a name that leads to
loopback, a proxy, a noexec /tmp, and no Python. One `coordinator run` with the default probes and timeouts
starts the agents, 64 at a time. A mistake is a node that is blamed for a cause that it lacks, is not blamed
for one that it has, or is healthy and not `ok`. It needs root, as the lab does.
"""

from scripts.bench.figures import Figure
from tests.lab import Lab
from tests.mixed_faults import staged_and_found

HOSTS = 200
EACH = 8


def measure() -> list[Figure]:
    with Lab() as lab:
        staged, found, report = staged_and_found(lab, HOSTS, EACH)
    wrong = {node for code in staged | found for node in staged.get(code, set()) ^ found.get(code, set())}
    healthy = {f"n{number}" for number in range(1, HOSTS + 1)}.difference(*staged.values())
    wrong |= {node for node in healthy if report.states.get(node) != "ok"}
    detail = ", ".join(f"{code} on {len(nodes)}" for code, nodes in found.items())
    return [Figure("nodes misdiagnosed", len(wrong), 0, "nodes", detail)]
