"""`pick` against Parsl's `probe_addresses`, as whole processes.

In the lab, a login host has three addresses, and drops packets to the first two. One ZeroMQ ROUTER socket
listens there and answers Parsl's probe as its interchange does; both programs dial that port. On a node they
run in turn, on the same Python, from start to exit. `pick` runs from the single-file agent, which compiles
its source at each start; Parsl runs from its installed bytecode. Each figure is a ratio of medians.
"""

import sys

from coordinator.packing import zipapp
from scripts.bench.figures import METER, Figure, Usage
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


def measure() -> list[Figure]:
    addresses = [f"tcp://{host}:{PORT}" for host in HOSTS]
    commands = {"pick": ("agent.pyz", "pick"), "parsl": ("-c", PARSL)}
    usages: dict[str, list[Usage]] = {name: [] for name in commands}
    with Lab() as lab:
        login = lab.host("login", **{f"eth{n}": f"{host}/24" for n, host in enumerate(HOSTS)})
        node = lab.host("n1", **{f"eth{n}": f"{host}1/24" for n, host in enumerate(HOSTS)})
        login.block(address=list(HOSTS[:2]))
        login.start(sys.executable, "-c", INTERCHANGE).stdout.readline()
        node.write("agent.pyz", zipapp())
        for _ in range(ROUNDS):
            for name, words in commands.items():
                done = node.run(*METER, sys.executable, *words, ",".join(addresses), check=True)
                if done.stdout.strip() != addresses[-1]:
                    raise RuntimeError(f"{name} chose {done.stdout}")
                usages[name].append(Usage.printed_by(done.stderr))
    ours, theirs = (Usage.median(usages[name]) for name in commands)
    times = f"{ours.wall * 1000:.0f} ms against {theirs.wall * 1000:.0f} ms"
    peaks = f"{ours.megabytes:.1f} MB against {theirs.megabytes:.1f} MB"
    return [
        Figure("time of pick", ours.wall / theirs.wall, 1 / 3, "of Parsl's", times),
        Figure("memory of pick", ours.megabytes / theirs.megabytes, 1 / 2, "of Parsl's", peaks),
    ]
