"""`coordinator report` on 10,000 nodes, against `json` alone and against 1,000 nodes, as whole processes.

The run folders come from tests/synthetic.py. Each node has the results of all default probes, with its own
name, addresses, timings, free space and log, and its job's events and output files; 6% of the nodes have one
of eight faults. The baseline is a Python process that decodes each line of results.jsonl with `json` and
keeps nothing. All commands run in turn, several times, with bytecode cached as after `pip install`. A figure
is a ratio of medians, and time is CPU time.
"""

import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from scripts.bench.figures import METER, Figure, Usage
from tests.synthetic import build, mixed

ROUNDS = 5
SMALL, LARGE = 1_000, 10_000
FORMATS = ("text", "json")

BASELINE = """
import json, sys
for line in open(sys.argv[1], "rb"):
    json.loads(line)
"""


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        python = (sys.executable, "-E", "-X", f"pycache_prefix={scratch}/bytecode")
        runs = {size: build(Path(scratch, str(size)), **mixed(size)) for size in (SMALL, LARGE)}
        rounds = [_round(python, runs) for _ in range(ROUNDS)]
    used = {key: Usage.median(each[key] for each in rounds) for key in rounds[0]}
    figures = []
    for name in FORMATS:
        large, small, bare = used[name, LARGE], used[name, SMALL], used["baseline", LARGE]
        figures += [
            _ratio(f"time of {name}", large.cpu, bare.cpu, "s", 5, "times json's"),
            _ratio(f"growth in time of {name}", large.cpu, small.cpu, "s", 12, "times"),
            _ratio(f"growth in memory of {name}", large.megabytes, small.megabytes, "MB", 12, "times"),
        ]
    return figures


def _round(python: Sequence[str], runs: dict[int, Path]) -> dict[tuple[str, int], Usage]:
    used = {("baseline", LARGE): _metered(*python, "-c", BASELINE, runs[LARGE] / "results.jsonl", status=0)}
    for name in FORMATS:
        for size, run in runs.items():
            used[name, size] = _metered(
                *python, "-m", "coordinator", "report", run, "--format", name, status=1
            )
    return used


def _metered(*words: str | Path, status: int) -> Usage:
    done = subprocess.run([*METER, *words], capture_output=True, text=True)
    if done.returncode != status or len(done.stderr.splitlines()) > 1:
        raise RuntimeError(f"exit status {done.returncode}: {done.stderr}")
    return Usage.printed_by(done.stderr)


def _ratio(name: str, ours: float, theirs: float, measure: str, limit: float, unit: str) -> Figure:
    return Figure(name, ours / theirs, limit, unit, f"{ours:.3g} {measure} against {theirs:.3g} {measure}")
