"""Dials take one dial timeout, plus at most a second, however many addresses are dropped.

In the network lab a login node holds N addresses whose packets its firewall drops, and one that works. A
whole `coordinator run --probes addresses` advertises them all, on the default three ports. The figure is
the time from the agent's start to the end of its probes, from its own result, less the dial timeout. The
run counts only if every one of the N is reported as dropped. It needs root, as the lab does.
"""

import json

from scripts.bench.figures import Figure
from tests.lab import Lab

DIAL_TIMEOUT = 5
DROPPED = (2, 50, 400)
WORKING = "10.1.0.1"


def measure() -> list[Figure]:
    return [_figure(size) for size in DROPPED]


def _figure(size: int) -> Figure:
    dropped = [f"10.8.{number // 200}.{number % 200 + 1}" for number in range(size)]
    with Lab() as lab:
        login = lab.host("login", eth0=[f"{WORKING}/24", *(f"{address}/32" for address in dropped)])
        node = lab.host("n1", eth0="10.1.0.11/24", dialback=False)
        node.route("10.8.0.0/16", via=WORKING)
        login.block(address="10.8.0.0/16")
        report = lab.probe(login, [node], "--probes", "addresses", "--dial-timeout", str(DIAL_TIMEOUT))
        result = json.loads(login.read(f"{report.dir}/results.jsonl").splitlines()[0])["result"]
    outcomes = {report.outcome(node, address) for address in dropped}
    if outcomes != {"net.dropped"} or report.outcome(node, WORKING) != "ok":
        raise RuntimeError(f"the dropped addresses were reported as {sorted(outcomes)}")
    dials = len(result["observations"]["addresses"]["dials"])
    return Figure(
        f"time beyond the dial timeout, {size} addresses dropped",
        result["seconds"] - DIAL_TIMEOUT,
        1.0,
        "s",
        f"{dials} dials took {result['seconds']:.2f} s, with a dial timeout of {DIAL_TIMEOUT} s",
    )
