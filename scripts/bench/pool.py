"""A whole `coordinator run` against the least that any tool could do on the same pool.

On a healthy HTCondor pool of three nodes in the lab, `coordinator run --nodes all` with its default probes
takes turns with submitting `hostname` to every node and awaiting it. Each waits for an empty queue first.
The figure is the ratio of the medians of five runs of each.
"""

import statistics
import time
from collections.abc import Callable

from scripts.bench.figures import Figure
from tests.lab import Condor, wait_until

RUNS = 5
BASELINE = """executable = /bin/hostname
transfer_executable = false
should_transfer_files = YES
requirements = TARGET.Machine == "$(node)"
output = $(node).out
log = hostname.log
queue node in (n1, n2, n3)
"""


def measure() -> list[Figure]:
    with Condor() as pool:
        login = pool.login
        login.write("hostname.sub", BASELINE)

        def timed(action: Callable[[], object]) -> float:
            unclaimed = ("condor_status", "-constraint", 'State != "Unclaimed"', "-af", "Name")
            wait_until(lambda: not pool.jobs() and not login.run(*unclaimed).stdout, "an idle pool")
            began = time.monotonic()
            action()
            return time.monotonic() - began

        plain = "rm -f hostname.log; condor_submit hostname.sub && condor_wait hostname.log"
        pairs = [
            (
                timed(lambda: login.run("coordinator", "run", "--nodes", "all", check=True)),
                timed(lambda: login.run("sh", "-c", plain, check=True)),
            )
            for _ in range(RUNS)
        ]
    ours, theirs = (statistics.median(times) for times in zip(*pairs, strict=True))
    return [
        Figure("a whole run, against hostname", ours / theirs, 3, "x", f"{ours:.2f} s against {theirs:.2f} s")
    ]
