"""Runs on a host: `serve PORT...` echoes, and `dial SECONDS ADDRESS,PORT...` prints those that echo."""

import contextlib
import socket
import sys
import threading

MESSAGE = bytes(20_000)  # many full-sized packets


def echo(connection):
    with contextlib.suppress(OSError), connection:
        connection.sendall(connection.makefile("rb").read(len(MESSAGE)))


def accept(server):
    while True:
        threading.Thread(target=echo, args=[server.accept()[0]]).start()


def serve(*ports):
    for port in ports:
        server = socket.create_server(("::", int(port)), family=socket.AF_INET6, dualstack_ipv6=True)
        threading.Thread(target=accept, args=[server]).start()
    print(flush=True)
    threading.Event().wait()


def dial(seconds, *targets):
    def one(target):
        address, port = target.split(",")
        with contextlib.suppress(OSError), socket.create_connection((address, port), float(seconds)) as peer:
            peer.sendall(MESSAGE)
            if peer.makefile("rb").read() == MESSAGE:
                working.append(target)

    working = []
    threads = [threading.Thread(target=one, args=[target]) for target in targets]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    print(*working)


if __name__ == "__main__":
    {"serve": serve, "dial": dial}[sys.argv[1]](*sys.argv[2:])
