"""200 real agents with a split, a lossy node and an MTU fault give those three causes on the right nodes.

In the network lab, the last three tenths of the nodes cannot reach the others on ib0. On eth0 one node loses
a tenth of the packets that it is sent, and another's switch port passes no more than 1400 bytes. One
`coordinator run --probes peers` starts the agents, 64 at a time. A mistake is a node that is blamed for a
cause that it lacks, is not blamed for one that it has, or is left untested. It needs root, as the lab does.
"""

from collections import defaultdict

from scripts.bench import peer_site
from scripts.bench.figures import Figure
from tests.lab import Lab

HOSTS = 200
_LOSS = 'iifname "eth0" numgen random mod 100 lt 10 drop'


def measure(size: int = HOSTS) -> list[Figure]:
    with Lab() as lab:
        login, nodes = peer_site.build(lab, size)
        rest, rack = nodes[: size * 7 // 10], nodes[size * 7 // 10 :]
        lossy, narrow = nodes[size // 5], nodes[size // 2]
        for node in rack:
            node.block(source=[each.addresses[1] for each in rest])
            node.block_outbound([each.addresses[1] for each in rest])
        lossy.nft(f"table inet loss {{ chain input {{ type filter hook input priority 0; {_LOSS}; }}; }}")
        lab.narrow_switch_port(narrow, "eth0", 1400)
        for node in nodes:  # that turned offloading off, and 200 hosts' bursts need it
            node.ip(*(f"link set dev {name} gso_max_segs 65535" for name in peer_site.SUBNETS))
        report = peer_site.run(lab, login, size, "peers")
    staged = {
        "net.split": {node.name for node in rack},
        "net.loss": {lossy.name},
        "net.mtu-blackhole": {narrow.name},
    }
    found = defaultdict(set)
    for finding in report.findings:
        if not finding["parent"] and (finding["severity"] != "info" or finding["code"] in staged):
            found[finding["code"]].update(finding["nodes"])
    wrong = {node for code in {*staged, *found} for node in staged.get(code, set()) ^ found.get(code, set())}
    wrong |= {*report.checked("peers", "skipped")}
    detail = ", ".join(f"{code} on {len(blamed)}" for code, blamed in found.items())
    return [Figure("nodes misdiagnosed", len(wrong), 0, "nodes", detail)]
