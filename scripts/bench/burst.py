"""10,000 agents post their results at the same moment to one `coordinator serve` at `ulimit -n 1024`.

In the network lab, four processes run a thread for each agent. Each sends a real default result under its
own name, with the real agent's delivery code, and so with its TLS, timeouts and retries. The same agents then
post to a bare trio and h11 TLS server, which has the same key exchange and no limit on files, and neither
parses nor stores. CPU is that of the server's process during the burst, and memory is its peak. A result is
lost unless it was acknowledged and the report shows that it came by network. It needs root, as the lab does.
"""

import json

from agent.delivery import ACKNOWLEDGED
from scripts.bench.burst_site import ETH, Site
from scripts.bench.figures import Figure
from tests.lab import Lab, wait_until

AGENTS = 10_000
PROCESSES = 4
BARE_PORT = 1999


def measure(size: int = AGENTS) -> list[Figure]:
    size -= size % PROCESSES
    with Lab(shared_home=True) as lab:
        site = Site(lab, PROCESSES * [size // PROCESSES])
        ours, outcomes = site.burst(site.collector.pid, site.plan.ports[0])
        report = site.report()
        server = site.start(site.login, "bare_server", "run/private/collector.pem", BARE_PORT)
        wait_until(lambda: site.login.dial(ETH, BARE_PORT) == "ok", "the bare server")
        bare, bare_outcomes = site.burst(server.pid, BARE_PORT)
    taken = bare_outcomes[ACKNOWLEDGED]
    stored = sum("network" in node["via"] for node in report.nodes.values())
    well = sum(state == "ok" for state in report.states.values())
    return [
        Figure(
            "results lost",
            size - min(stored, outcomes[ACKNOWLEDGED]),
            0,
            "results",
            f"{dict(outcomes)} in {ours.wall:.0f} s, of {len(json.dumps(site.sample)):,} bytes each",
        ),
        Figure("nodes not reported ok", size - well, 0, "nodes", f"the verdict is {report.verdict}"),
        Figure("memory", ours.megabytes, 200, "MB", f"the bare server took {bare.megabytes:.0f} MB"),
        Figure(
            "CPU",
            ours.cpu / bare.cpu,
            1.5,
            "times",
            f"{ours.cpu:.1f} s against {bare.cpu:.1f} s for the {taken:,} that the bare server took",
        ),
    ]
