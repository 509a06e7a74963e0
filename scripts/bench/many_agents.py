"""Many agents in one process, a thread each, made of the real agent's probes and delivery.

It reads its task as a line of JSON, says when it is ready, starts them all at the next line, and prints
what became of each delivery.
"""

import contextlib
import json
import os
import resource
import socket
import ssl
import sys
import threading
import time
from collections import Counter
from collections.abc import Generator
from typing import Any, NamedTuple
from unittest import mock

from agent import delivery
from agent.job import DELIVERY_TIMEOUT
from probes import catalog
from probes.codec import decode, encode
from probes.context import BUSY_TIMEOUT, Context, Endpoint
from probes.network import addresses, busy
from probes.network.loop import READABLE, Wait
from probes.network.pinning import client_context
from probes.network.records import COLLECTOR, PORT, TIMEOUT
from probes.network.routing import routing_of
from probes.plan import Plan
from probes.platform import native

PATIENCE = 4  # times a real agent's, which has a processor to itself


class Task(NamedTuple):
    number: int  # of this process
    plan: Plan
    sample: Any  # a real result, for all that these agents do not observe themselves
    jobs: dict[str, str]  # by node
    probes: list[str]  # run one after another
    endpoint: Endpoint  # for agents that run none


def run_agent(task: Task, node: str) -> str:
    job, started = task.jobs[node], time.time()
    context = Context(task.plan, lambda line: None, node, {"job": job})
    if not task.probes:
        context.collector.add(task.endpoint)
    observed = {name: encode(catalog.load(name)(context)) for name in task.probes}
    result = task.sample | {
        "id": os.urandom(8).hex(),
        "job": job,
        "node": node,
        "hostname": node,
        "started": started,
        "seconds": time.time() - started,
        "observations": task.sample["observations"] | observed,
    }
    timeout = DELIVERY_TIMEOUT * (PATIENCE if task.probes else 1)
    outcome = delivery.to_collector(result, task.plan, context.collector, timeout)
    if outcome.startswith(delivery.ACKNOWLEDGED):
        return delivery.ACKNOWLEDGED
    delivery.write_to_inbox(result, task.plan, result["id"])
    return outcome


def share_work() -> None:
    """Do once what would be the same for every agent of a host, and costs the collector the same."""
    sent = ssl.MemoryBIO()
    with contextlib.suppress(ssl.SSLWantReadError):
        client_context().wrap_bio(ssl.MemoryBIO(), sent).do_handshake()
    hello = sent.read()

    def identify(sock: socket.socket, digest: str, until: float) -> Generator[Wait, bool, tuple[str, str]]:
        """The collector does its key exchange and signs. Its answer is not checked."""
        with contextlib.suppress(ConnectionError):
            sock.send(hello)
            if not (yield Wait(until, sock, READABLE)):
                return PORT, TIMEOUT
            answer = sock.recv(4096)
            busy.raise_if_notice(answer, digest)
            if answer:
                return COLLECTOR, ""
        return PORT, "closed"

    here = native.local_addresses()
    routing, own_name = routing_of(here), addresses._own_name()
    for name, replacement in {
        "probes.network.pinning.identify": identify,
        "probes.network.addresses.routing_of": lambda _: routing,
        "probes.network.addresses._own_name": lambda: own_name,
        "probes.context.BUSY_TIMEOUT": PATIENCE * BUSY_TIMEOUT,
    }.items():
        mock.patch(name, replacement).start()


def main() -> None:
    task = decode(Task, json.loads(input()))
    resource.setrlimit(resource.RLIMIT_NOFILE, 2 * resource.getrlimit(resource.RLIMIT_NOFILE)[1:])
    # On one processor, and with no wake-up that preempts, threads do not swap at every system call.
    processors = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, {processors[task.number % len(processors)]})
    os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    sys.setswitchinterval(1)  # or a thousand threads that want the interpreter wake every 5 ms to say so
    threading.stack_size(512 * 1024)
    client_context()  # before the threads, which would queue for each import
    for name in task.probes:
        catalog.load(name)
    share_work()
    go = threading.Event()
    outcomes: list[str] = []

    def agent(node: str) -> None:
        go.wait()
        outcomes.append(run_agent(task, node))

    threads = [threading.Thread(target=agent, args=(node,), daemon=True) for node in task.jobs]
    for thread in threads:
        thread.start()
    print("ready", flush=True)
    input()
    began = time.process_time()
    go.set()
    for thread in threads:
        thread.join()
    print(json.dumps({"outcomes": Counter(outcomes), "cpu": time.process_time() - began}))


if __name__ == "__main__":
    main()
