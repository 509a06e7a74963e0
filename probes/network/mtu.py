"""Whether full-sized packets pass, both ways. If not, the largest that do."""

import itertools
import socket
import time
from typing import List, NamedTuple, Optional, Sequence, Tuple

from probes.context import Context, Endpoint
from probes.network import channel
from probes.network.endpoints import NO_ENDPOINT, every_endpoint, working_endpoints
from probes.network.local import SAFE_SEGMENT, is_own, needs_scope
from probes.network.protocol import ECHO_PATH, LARGEST_ECHO, Echo

MOST_ADDRESSES = 3
FIRST_TIMEOUT = 2.0
LEAST_TIMEOUT = 0.7  # long enough for TCP to send a lost packet again, twice
SLOWNESS = 8  # an exchange has stalled when it takes this many times as long as one of small packets
_PATH_MTU = {socket.AF_INET: (socket.IPPROTO_IP, 14), socket.AF_INET6: (socket.IPPROTO_IPV6, 24)}


class Sizes(NamedTuple):
    """Of IP packets, in bytes."""

    host: str
    mtu: int = 0  # what the node believes of the path
    passes: int = 0
    vanishes: int = 0  # the smallest seen to; 0 if none does
    skipped: str = ""


class Observation(NamedTuple):
    paths: Sequence[Sizes] = ()
    skipped: str = ""


def observe(context: Context) -> Observation:
    endpoints = context.shared(working_endpoints)
    paths: List[Sizes] = []
    # Workers are never given a link-local address.
    usable = (each for each in every_endpoint(context) if not (is_own(each.host) or needs_scope(each.host)))
    for endpoint in itertools.islice(usable, MOST_ADDRESSES):
        try:
            paths.append(_PathMeter(context, endpoint).measure())
        except OSError as error:
            paths.append(Sizes(endpoint.host.partition("%")[0], skipped=str(error)))
    return Observation(paths, "" if endpoints else NO_ENDPOINT)


class _PathMeter:
    def __init__(self, context: Context, endpoint: Endpoint) -> None:
        self._context = context
        self._endpoint = endpoint
        self._headers = 60 if ":" in endpoint.host else 40
        self._mtu = 1500

    def measure(self) -> Sizes:
        host = self._endpoint.host.partition("%")[0]
        if self._echo(0, FIRST_TIMEOUT) is not None:
            return Sizes(host, self._mtu, self._mtu)
        smallest = SAFE_SEGMENT + self._headers
        timeout = self._control(smallest)
        if self._echo(0, 2 * timeout) is not None:  # it was only slow
            return Sizes(host, self._mtu, self._mtu)
        passes, vanishes = self._search(smallest, timeout)
        self._context.log(f"packets to {host}: {passes} bytes pass" + f", {vanishes} do not" * bool(vanishes))
        return Sizes(host, self._mtu, passes, vanishes)

    def _search(self, passes: int, timeout: float) -> Tuple[int, int]:
        """A collector that stalls loses any size, so the edge counts only if it fails twice."""
        lost = [min(self._mtu, LARGEST_ECHO)]
        while lost and self._context.remaining() > 4 * timeout + 2 * FIRST_TIMEOUT:
            size = (passes + lost[-1]) // 2
            if size > passes:
                if self._echo(size, timeout) is None:
                    lost.append(size)
                else:
                    passes = size
            elif self._echo(lost[-1], 2 * timeout) is None:
                break
            else:
                passes = lost.pop()
        if lost:
            self._control(passes)
        return passes, lost[-1] if lost else 0

    def _control(self, size: int) -> float:
        """Prove that packets of this size pass, and return how long to wait for others."""
        seconds = self._echo(size, self._context.plan.dial_timeout)
        if seconds is None:
            raise OSError("small packets got no answer either")
        return max(LEAST_TIMEOUT, SLOWNESS * seconds)

    def _echo(self, size: int, timeout: float) -> Optional[float]:
        """How long a full packet each way took; None if it stalled. Size 0 is the kernel's choice."""
        return channel.retry_while_busy(self._context, lambda: self._echo_once(size, timeout))

    def _echo_once(self, size: int, timeout: float) -> Optional[float]:
        context, plan = self._context, self._context.plan
        segment = size and size - self._headers
        with channel.open_port(self._endpoint, context.timeout(plan.dial_timeout), segment) as sock:
            if not size:
                self._mtu = sock.getsockopt(*_PATH_MTU[sock.family])
            if context.timeout(timeout) < timeout:
                raise OSError("no time was left")
            began = time.monotonic()
            try:
                with channel.verified(sock, plan, timeout) as tls:
                    channel.ask(tls, plan, ECHO_PATH, Echo("." * min(size or self._mtu, LARGEST_ECHO)), Echo)
            except socket.timeout:
                return None
            return time.monotonic() - began
