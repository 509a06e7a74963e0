"""10,000 agents start at the same moment, and each has its whole exchange with one collector.

The lab is that of `burst`. Here each agent also runs the real network probes, one after another: a handshake
for each of two addresses and three ports, the greeting, the dial-back, the meeting with peers, and a large
packet to each address. A firewall drops one address for 100 of them, and both for another 100, whose results
go through the shared folder. Agents of one process share an address, so the collector declines most
dial-backs. It needs root.

The agents cost more CPU than the collector, and share its machine. So the dials that only look at the
certificate replay one ClientHello, and the agents wait four times as long as real ones for a busy collector.
The collector gains nothing by that: its CPU time for the whole burst must fit in a real agent's time.
"""

from collections import Counter

from probes.context import BUSY_TIMEOUT
from scripts.bench.burst_site import IB, Site
from scripts.bench.figures import Figure
from tests.lab import Lab

AGENTS = 10_000
PROCESSES = 4
PROBES = ("addresses", "hello", "peers", "inbound", "mtu")


def measure(size: int = AGENTS) -> list[Figure]:
    firewalled = max(1, size // 100)
    with Lab(shared_home=True) as lab:
        site = Site(lab, [*PROCESSES * [(size - 2 * firewalled) // PROCESSES], firewalled, firewalled])
        *healthy, eth_only, cut_off = site.nodes
        site.login.block(source=eth_only, address=IB)
        site.login.block(source=cut_off)
        used, outcomes = site.burst(site.collector.pid, site.plan.ports[0], PROBES)
        report = site.report()
    lost = sum(not node["via"] for node in report.nodes.values())
    states = Counter(report.states[node] for host in healthy for node in site.nodes[host])
    outcomes = Counter(report.outcome(node, IB) for host in (eth_only, cut_off) for node in site.nodes[host])
    notes = "; ".join(set(report.checked("addresses", "skipped").values()))
    ours, theirs = 1000 * used.cpu / size, 1000 * site.agents_cpu / size
    cost = f"{ours:.1f} ms an agent; the simulators took {theirs:.1f} ms"
    return [
        Figure("results lost", lost, 0, "results", f"{dict(outcomes)} in {used.wall:.0f} s"),
        Figure("healthy nodes blamed", states["failed"] + states["warning"], 0, "nodes", str(dict(states))),
        Figure("healthy nodes left untested", states["untested"], 0, "nodes", notes),
        Figure(
            "firewalls missed", outcomes.total() - outcomes["net.dropped"], 0, "nodes", str(dict(outcomes))
        ),
        Figure("memory", used.megabytes, 200, "MB", "at its peak"),
        Figure("the collector's CPU", used.cpu, site.plan.time_limit + BUSY_TIMEOUT, "s", cost),
    ]
