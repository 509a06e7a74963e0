"""A worker that is given the login node's name and a port, takes a message and sends it back."""

import contextlib
import os
import socket
import sys

from tests.trials.workloads import MESSAGE, PORT, Needs, node_names, program, queued_job, submit, timeout

SHARE = 30
PATIENCE = 6
NEEDS = Needs(to_login=True, takes_ipv6=True)
JOB_FILES = {
    "my_manager": f"#!/bin/sh\nexec {program(__name__)}\n",
    "my_worker": f'#!/bin/sh\nexec {program(__name__)} "$@"\n',
}


def commands(login, nodes):
    return [(login, program(__name__)), *((node, queued_job(1)) for node in nodes)]


def main():
    host, port = os.environ.get("DIALBACK_ADDRESS", "login"), int(os.environ.get("DIALBACK_PORT", PORT))
    server = socket.create_server(("::", port), family=socket.AF_INET6, dualstack_ipv6=True)
    wrapper = os.environ.get("DIALBACK_WRAPPER")
    where = ("{host}", "{port}") if wrapper else (host, port)
    submit(1, f"{wrapper or ''} {program(__spec__.name, *where)}")
    waiting = len(node_names())
    while waiting:  # `probe-agent exec` connects too, and says nothing
        with server.accept()[0] as worker, contextlib.suppress(*[ConnectionError] * bool(wrapper)):
            worker.sendall(MESSAGE)
            reply = worker.makefile("rb").read()
            assert reply == MESSAGE or (wrapper and not reply)
            waiting -= bool(reply)


def work(host, port):
    print(f"connecting to {host}:{port}", flush=True)
    with socket.create_connection((host, int(port)), timeout()) as manager:
        manager.settimeout(None)
        manager.sendall(manager.makefile("rb").read(len(MESSAGE)))


if __name__ == "__main__":
    work(*sys.argv[1:]) if sys.argv[1:] else main()
