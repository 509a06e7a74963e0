"""`kill -9` of the collector, 100 times, loses no result that it acknowledged.

One run's `coordinator serve` is started on loopback, and four threads post results of 7 and 200 kB without a
pause. At a random moment within 0.2 s of its first acknowledgement it is killed, and another takes over. At
the end the folder is read as `report` reads it. This shows nothing about a power cut.
"""

import tempfile
from pathlib import Path

from scripts.bench.figures import Figure
from tests.coordinator.collector.killing import acknowledged_and_lost
from tests.coordinator.collector.serving import Served

KILLS = 100


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as home, Served(Path(home)) as served:
        acknowledged, lost = acknowledged_and_lost(served, KILLS, longest_life=0.2)
    detail = f"{len(acknowledged):,} were acknowledged between {KILLS} kills"
    return [Figure("acknowledged results lost", len(lost), 0, "results", detail)]
