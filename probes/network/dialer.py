"""Dials many addresses and names at once, and keeps every outcome."""

import os
import time
from typing import Callable, Dict, Generator, Iterator, List, Optional, Sequence, Tuple, Union

from probes.network import local
from probes.network.attempt import attempt
from probes.network.busy import Busy
from probes.network.loop import Loop, Wait
from probes.network.records import BUSY, NO_TLS, NOTHING, PORT, TIMEOUT, WRONG_PEER, Attempt, Dial, Lookup
from probes.network.resolver import look_up
from probes.platform import native

Outcome = Union[Dial, Lookup]
Postpone = Callable[[float], bool]

FIRST_BACKOFF = 0.1
LONGEST_BACKOFF = 2.0
# Hosts send about six ICMP errors at once and then one a second. Quick retries would use them up,
# and make the other dials' rejections look like drops.
ICMP_BACKOFF = 2.0
# Once something works, a failure needs only one quick retry: the collector is plainly up.
QUICK_RETRY = 0.3
MOST_ADDRESSES_A_NAME = 16
LOOKUP_ALLOWANCE = 5.0  # what one mute name server costs, by default


def dial_all(
    targets: Sequence[Tuple[str, int]],
    timeout: float,
    digest: str = "",
    pace: float = 0.0,
    postpone: Optional[Postpone] = None,
    patient: bool = False,
) -> Iterator[Outcome]:
    """Yield each look-up and dial of these (host, port) pairs as it ends; all end within `timeout`.

    Given the `digest` of a certificate, a dial works only if the peer shows it; else an open port will do.
    With a `pace`, each further port starts, and may end, that many seconds after the one before.
    A dial that a busy collector turns away starts afresh after a wait, if `postpone` grants those seconds.
    If `patient`, a dial may end later by what its look-up took, as a dial cut short looks like a drop.
    """
    delays = {port: turn * pace for turn, port in enumerate(dict.fromkeys(port for _, port in targets))}
    with native.enough_files(4 * len(targets)):
        yield from _Dialer(timeout, digest, delays, postpone).run(targets, LOOKUP_ALLOWANCE * patient)


def jittered(seconds: float) -> float:
    """So that nodes that started together do not retry together."""
    return seconds * (0.5 + os.urandom(1)[0] / 255)


class _Dialer:
    def __init__(
        self, timeout: float, digest: str, delays: Dict[int, float], postpone: Optional[Postpone]
    ) -> None:
        self._timeout = timeout
        self._postpone = postpone
        self._delays = delays
        self._epoch = time.monotonic()
        self._deadline = self._epoch + timeout
        self._digest = digest
        self._local = native.local_addresses()
        self._loop: Loop[Outcome] = Loop()
        self._tasks: Dict[Tuple[str, int], List[Generator[Wait, bool, Outcome]]] = {}
        self._any_worked = False
        self._opened = 0.0  # when a port that had failed was last seen to work

    def run(self, targets: Sequence[Tuple[str, int]], lookup_allowance: float) -> Iterator[Outcome]:
        ports_by_name: Dict[str, List[int]] = {}
        for host, port in targets:
            address = local.as_address(host)
            if address:
                self._start(address, port, host.partition("%")[2])
            else:
                ports_by_name.setdefault(host, []).append(port)
        for name in ports_by_name:
            self._loop.spawn(look_up(name, self._deadline))
        for outcome in self._loop.run():
            if isinstance(outcome, Lookup):
                late = min(time.monotonic() - self._epoch, lookup_allowance)
                for address in outcome.addresses[:MOST_ADDRESSES_A_NAME]:
                    for port in ports_by_name[outcome.name]:
                        self._start(address, port, "", late)
            elif outcome.worked:
                self._any_worked = self._any_worked or not outcome.own or bool(self._digest)
                if len(outcome.attempts) > 1:
                    self._opened = time.monotonic()
                for other_scope in self._tasks[outcome.host, outcome.port]:
                    self._loop.cancel(other_scope)
            yield outcome

    def _start(self, address: str, port: int, scope: str, late: float = 0.0) -> None:
        if (address, port) not in self._tasks:
            delay = late + self._delays[port]
            tasks = [self._dial(address, port, each, delay) for each in self._scopes(address, scope)]
            self._tasks[address, port] = tasks
            for task in tasks:
                self._loop.spawn(task)

    def _scopes(self, address: str, asked: str) -> List[str]:
        """The login node's name for a link means nothing here, so try each link unless ours is named."""
        if not local.needs_scope(address):
            return [""]
        links = sorted({own.interface for own in self._local if local.needs_scope(own.address)} - {"lo"})
        return [asked] if asked in links else links or [""]

    def _dial(self, address: str, port: int, scope: str, delay: float) -> Generator[Wait, bool, Outcome]:
        host = f"{address}%{scope}" if scope else address
        source = local.source_for(host)
        attempts = yield from self._retry_while_busy(host, port, delay)
        interface = scope or next((own.interface for own in self._local if own.address == source), "")
        own = source == address or local.is_loopback(address)
        hardware = local.neighbour(address) if attempts[-1].error else None
        no_neighbour = attempts[0].error == TIMEOUT and hardware == ""
        return Dial(address, port, attempts, source, interface, own, no_neighbour, neighbour=hardware or "")

    def _retry_while_busy(self, host: str, port: int, delay: float) -> Generator[Wait, bool, List[Attempt]]:
        epoch, deadline = self._epoch + delay, self._deadline + delay
        if delay:
            yield Wait(epoch)
        asked = 0.0
        while True:
            try:
                attempts = yield from self._attempts(host, port, epoch, deadline)
                # Where the collector has said that it is busy, a stall or a hang-up is due to overload too.
                if not (asked and attempts[-1].error and attempts[-1].reached == PORT):
                    return attempts
            except Busy as busy:
                asked = busy.seconds
            pause = jittered(asked)
            epoch = time.monotonic() + pause
            if self._postpone and self._postpone(pause):
                deadline = epoch + self._timeout
            elif epoch + QUICK_RETRY > deadline:
                return [Attempt(0.0, 0.0, NOTHING, BUSY)]
            yield Wait(epoch)

    def _attempts(
        self, host: str, port: int, epoch: float, deadline: float
    ) -> Generator[Wait, bool, List[Attempt]]:
        attempts = [(yield from attempt(host, port, self._digest, epoch, deadline))]
        while (yield from self._back_off(attempts, deadline)):
            until = min(deadline, time.monotonic() + QUICK_RETRY) if self._any_worked else deadline
            attempts.append((yield from attempt(host, port, self._digest, epoch, until, deadline)))
        return attempts

    def _back_off(self, attempts: List[Attempt], deadline: float) -> Generator[Wait, bool, bool]:
        """Wait before another attempt, and say whether to make one."""
        last = attempts[-1]
        if last.error in ("", NO_TLS) or last.reached == WRONG_PEER:
            return False
        pause = ICMP_BACKOFF if last.icmp else min(FIRST_BACKOFF * 2 ** (len(attempts) - 1), LONGEST_BACKOFF)
        failed = time.monotonic()
        wake = failed + jittered(pause)
        settled = len(attempts) > 1 or last.icmp is not None or last.seconds > QUICK_RETRY
        while time.monotonic() < deadline:
            if self._opened > failed:  # whatever let that port through may have opened this one too
                return True
            if settled and self._any_worked:
                break
            if time.monotonic() >= wake:
                return True
            yield Wait(min(wake, deadline, time.monotonic() + FIRST_BACKOFF))
        return False
