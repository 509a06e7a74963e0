"""`pick` against Parsl's `probe_addresses`, as whole processes.

In the lab, a login host has three addresses, and drops packets to the first two. One ZeroMQ ROUTER socket
listens there and answers Parsl's probe as its interchange does; both programs dial that port. On a node they
run in turn, on the same Python, from start to exit. `pick` runs from the single-file agent, which compiles
its source at each start; Parsl runs from its installed bytecode. Each figure is a ratio of medians.

Each is one process. Its peak memory is read by a small launcher on the node, because a process inherits the
peak of the one that forked it.
"""

import statistics
import sys

from coordinator.packing import zipapp
from scripts.bench.figures import Figure
from tests.lab import Lab

ROUNDS = 11
PORT = 50000
HOSTS = ("10.1.0.1", "10.2.0.1", "10.3.0.1")

INTERCHANGE = f"""
import zmq
router = zmq.Context().socket(zmq.ROUTER)
router.bind("tcp://*:{PORT}")
print(flush=True)
while True:
    router.send_multipart([router.recv_multipart()[0], b""])
"""
PARSL = """
import sys
from parsl import curvezmq
from parsl.executors.high_throughput.probe import probe_addresses
print(probe_addresses(curvezmq.ClientContext(None), set(sys.argv[1].split(",")), timeout_ms=30_000))
"""
LAUNCHER = """
import os, sys, time
began = time.monotonic()
_, status, used = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.monotonic() - began, used.ru_maxrss / 1024)
sys.exit(status != 0)
"""


def measure() -> list[Figure]:
    addresses = [f"tcp://{host}:{PORT}" for host in HOSTS]
    commands = {"pick": ("agent.pyz", "pick"), "parsl": ("-c", PARSL)}
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    megabytes: dict[str, list[float]] = {name: [] for name in commands}
    with Lab() as lab:
        login = lab.host("login", **{f"eth{n}": f"{host}/24" for n, host in enumerate(HOSTS)})
        node = lab.host("n1", **{f"eth{n}": f"{host}1/24" for n, host in enumerate(HOSTS)})
        login.block(address=list(HOSTS[:2]))
        login.start(sys.executable, "-c", INTERCHANGE).stdout.readline()
        node.write("agent.pyz", zipapp())
        for _ in range(ROUNDS):
            for name, words in commands.items():
                launcher = (sys.executable, "-IS", "-c", LAUNCHER)
                done = node.run(*launcher, sys.executable, *words, ",".join(addresses), check=True)
                answer, wall, peak = done.stdout.split()
                if answer != addresses[-1]:
                    raise RuntimeError(f"{name} chose {answer}")
                seconds[name].append(float(wall))
                megabytes[name].append(float(peak))
    our_time, their_time = (statistics.median(seconds[name]) for name in commands)
    our_peak, their_peak = (statistics.median(megabytes[name]) for name in commands)
    return [
        Figure(
            "time of pick",
            our_time / their_time,
            1 / 3,
            "of Parsl's",
            f"{our_time * 1000:.0f} ms against {their_time * 1000:.0f} ms",
        ),
        Figure(
            "memory of pick",
            our_peak / their_peak,
            1 / 2,
            "of Parsl's",
            f"{our_peak:.1f} MB against {their_peak:.1f} MB",
        ),
    ]
