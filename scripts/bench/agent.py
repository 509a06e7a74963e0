"""What all the default probes cost a healthy node.

The generated job script runs on a lab node with two networks, while `coordinator serve` collects. It is
measured whole, with its shell and children: the medians of five runs. An empty Python program is measured
beside it, to show the machine's speed.
"""

import json
import subprocess

from scripts.bench.figures import METER, Figure, Usage
from tests.lab import Host, Lab, wait_until

RUNS = 5


def measure() -> list[Figure]:
    with Lab(shared_home=True) as lab:
        login = lab.host("login", eth0="10.1.0.1/24", ib0="10.2.0.1/24")
        node = lab.host("n1", eth0="10.1.0.11/24", ib0="10.2.0.11/24")
        login.coordinator("generate", *lab.shell_options([node]), "--dir", "r", check=True)
        server = login.start("coordinator", "serve", "r", stderr=subprocess.DEVNULL)
        wait_until(lambda: "listening" in login.coordinator("status", "r").stdout, "the collector")
        job = json.loads(login.read("r/run.json"))["jobs"][0]["name"]
        agent = _median(node, "sh", "r/private/job.sh", job)
        empty = _median(node, "python3", "-c", "pass")
        server.terminate()
        server.wait()
        verdict = login.report("report", "r").verdict
    if verdict != "ok":
        raise RuntimeError(f"the node was not healthy: {verdict}")
    return [
        Figure(
            "CPU",
            agent.cpu,
            0.5,
            "s",
            f"{agent.cpu / empty.cpu:.0f} times an empty Python's {empty.cpu:.3f} s",
        ),
        Figure(
            "memory",
            agent.megabytes,
            30,
            "MB",
            f"{agent.megabytes / empty.megabytes:.1f} times its {empty.megabytes:.1f} MB",
        ),
        Figure(
            "wall time", agent.wall, 2, "s", f"{agent.wall / empty.wall:.0f} times its {empty.wall:.3f} s"
        ),
    ]


def _median(node: Host, *command: str) -> Usage:
    return Usage.median(Usage.printed_by(node.run(*METER, *command, check=True).stderr) for _ in range(RUNS))
