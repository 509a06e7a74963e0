"""10,000 agents start at the same moment, and each has its whole exchange with one collector.

The lab is that of `burst`. Here each agent also runs the real network probes, one after another: a handshake
for each of two addresses and three ports, the greeting, the dial-back, the meeting with peers, and a large
packet to each address. A firewall drops one address for 100 of them, and both for another 100, whose results
go through the shared folder. Agents of one process share an address, so the collector declines most
dial-backs. They also share the machine's processors with it, which lengthens the burst. It needs root.
"""

from collections import Counter

from scripts.bench.burst_site import IB, Site
from scripts.bench.figures import Figure
from tests.lab import Lab

AGENTS = 10_000
PROCESSES = 4
FIREWALLED = 100
PROBES = ("addresses", "hello", "peers", "inbound", "mtu")


def measure() -> list[Figure]:
    with Lab(shared_home=True) as lab:
        site = Site(lab, [*PROCESSES * [(AGENTS - 2 * FIREWALLED) // PROCESSES], FIREWALLED, FIREWALLED])
        *healthy, eth_only, cut_off = site.nodes
        site.login.block(source=eth_only, address=IB)
        site.login.block(source=cut_off)
        used, outcomes = site.burst(site.collector.pid, site.plan.ports[0], PROBES)
        report = site.report()
    lost = sum(not node["via"] for node in report.nodes.values())
    states = Counter(report.states[node] for host in healthy for node in site.nodes[host])
    outcomes = Counter(report.outcome(node, IB) for host in (eth_only, cut_off) for node in site.nodes[host])
    notes = "; ".join(set(report.checked("addresses", "skipped").values()))
    return [
        Figure("results lost", lost, 0, "results", f"{dict(outcomes)} in {used.wall:.0f} s"),
        Figure("healthy nodes blamed", states["failed"] + states["warning"], 0, "nodes", str(dict(states))),
        Figure("healthy nodes left untested", states["untested"], 0, "nodes", notes),
        Figure(
            "firewalls missed", outcomes.total() - outcomes["net.dropped"], 0, "nodes", str(dict(outcomes))
        ),
        Figure(
            "memory", used.megabytes, 200, "MB", f"with {1000 * used.cpu / AGENTS:.1f} ms of CPU an agent"
        ),
    ]
