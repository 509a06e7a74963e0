"""What an overloaded collector sends in place of a handshake, which would cost it far more.

So its queue in the kernel stays short, and an agent can tell overload from a firewall. The notice is not
signed, and need not be: it makes an agent wait for a bounded time, and proves no address.
"""

import re

LONGEST_WAIT = 20.0
LONGEST_NOTICE = 80


class Busy(OSError):
    def __init__(self, seconds: float) -> None:
        super().__init__("the collector was too busy to answer")
        self.seconds = seconds  # after which to come back


def notice(digest: str, seconds: float) -> bytes:
    """TLS gives up after the first few bytes, which it keeps; the agent reads the rest from the socket."""
    return f"not a handshake: {digest[:16]} is busy for {round(1000 * seconds)} ms\n".encode("ascii")


def raise_if_notice(data: bytes, digest: str) -> None:
    """Another run's collector counts as any other wrong peer."""
    said = re.search(rb" (\w+) is busy for (\d{1,9}) ms\n", data)
    if said and said.group(1).decode("ascii") == digest[:16]:
        raise Busy(min(max(0.1, int(said.group(2)) / 1000), LONGEST_WAIT))
