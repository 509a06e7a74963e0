"""Name look-ups that can be given up on."""

import socket
import threading
import time
from typing import Generator, List

from probes.network.loop import Wait
from probes.network.records import TIMEOUT, Lookup
from probes.platform import native


def look_up(name: str, until: float) -> Generator[Wait, bool, Lookup]:
    began = time.monotonic()
    answer: List[Lookup] = []
    thread = threading.Thread(target=lambda: answer.append(_resolve(name)), daemon=True)
    try:
        thread.start()
    except RuntimeError:  # at the process limit
        return _resolve(name)
    pause = 0.001
    while not answer and time.monotonic() < until:
        yield Wait(min(until, time.monotonic() + pause))
        pause = min(2 * pause, 0.05)
    return answer[0] if answer else Lookup(name, (), round(time.monotonic() - began, 4), TIMEOUT)


def _resolve(name: str) -> Lookup:
    began = time.monotonic()
    addresses: List[str] = []
    error = ""
    try:
        # Bytes, because a str would load the idna codec, which costs more than the look-up.
        for found in socket.getaddrinfo(name.encode("utf-8", "replace"), None, type=socket.SOCK_STREAM):
            address = str(found[4][0]).partition("%")[0]
            if address not in addresses:
                addresses.append(address)
    except (OSError, ValueError) as failure:
        error = native.resolver_words(failure)
    return Lookup(name, addresses, round(time.monotonic() - began, 4), error)
