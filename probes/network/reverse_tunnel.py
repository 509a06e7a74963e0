"""Asks the login node, through a shared folder, to open a tunnel to this node with its own ssh."""

import contextlib
import json
import os
import socket
import time
from typing import NamedTuple

from probes.codec import decode, encode
from probes.network import ssh

REQUEST_SUFFIX, REPLY_SUFFIX = ".request", ".reply"
POLL = 0.1


class Request(NamedTuple):
    node: str
    pid: int  # on the node; the tunnel ends with this process, or when the reply is removed
    to_port: int  # on the login node's loopback


class Reply(NamedTuple):
    port: int = 0  # on the node's loopback
    kind: str = ""  # of failure
    words: str = ""


def folder_of(inbox: str, run: str) -> str:
    return os.path.join(inbox, f"tunnels-{run}")


def ask(folder: str, request: Request, timeout: float) -> Reply:
    stem = os.path.join(folder, os.urandom(8).hex())
    deadline = time.monotonic() + timeout
    try:
        with open(stem, "w", encoding="ascii") as file:
            json.dump(encode(request), file)
        os.rename(stem, stem + REQUEST_SUFFIX)
        while not os.path.exists(stem + REPLY_SUFFIX):
            if time.monotonic() > deadline:
                with contextlib.suppress(OSError):
                    os.unlink(stem + REQUEST_SUFFIX)
                return Reply(0, ssh.NO_HELPER, "the login node did not answer the request")
            time.sleep(POLL)
            os.close(os.open(folder, os.O_RDONLY))  # NFS then forgets that the file was missing
        with open(stem + REPLY_SUFFIX, encoding="ascii") as file:
            reply = decode(Reply, json.load(file))
        if reply.port and _is_on_every_address(reply.port):
            reply = Reply(0, ssh.NOT_LOOPBACK)
        if not reply.port:
            os.unlink(stem + REPLY_SUFFIX)
    except OSError as error:
        return Reply(0, ssh.NO_HELPER, f"{folder}: {error.strerror}")
    return reply


def _is_on_every_address(port: int) -> bool:
    with socket.socket() as sock:
        sock.settimeout(1)
        return sock.connect_ex((ssh.OTHER_LOOPBACK, port)) == 0
