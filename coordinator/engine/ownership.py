"""One coordinator's time as the owner of a run, from taking the folder to letting it go."""

import contextlib
import signal
import socket
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence

import trio

from coordinator.collector import client, further_ports, sockets
from coordinator.collector.routes import STATUS_PATH, Routes
from coordinator.collector.server import Collector
from coordinator.engine.overload import OverloadMonitor
from coordinator.engine.progress import say
from coordinator.errors import BadInput, StorageFailed
from coordinator.runs.events import CANCELLED, DEADLINE, DONE, INTERRUPTED
from coordinator.runs.folder import RunFolder
from coordinator.runs.keys import CERTIFICATE_FILE, KEYS_FILE, Keys
from coordinator.runs.owner import HEARTBEAT, Ownership
from coordinator.runs.recorder import Recorder
from coordinator.runs.records import Run
from probes.network.ports import Settings

SUSPENDED = "suspended"  # it stops here, and its jobs stay for `resume`
TICK = 0.5


class OwnedRun:
    def __init__(self, folder: RunFolder, run: Run, ownership: Ownership, nursery: trio.Nursery) -> None:
        self.folder = folder
        self.run = run
        self.recorder = Recorder(folder, run)
        self.on_storage_failure: Callable[[StorageFailed], None] = self._fail
        self.failure: StorageFailed | None = None
        self._ownership = ownership
        self._nursery = nursery
        self._overload_monitor: OverloadMonitor | None = None
        self._stop = trio.Event()
        self._reason = DONE

    async def listen(self, *, every_port: bool) -> None:
        """Start the collector, and prove that it answers on each port."""
        keys = self.folder.read_private(KEYS_FILE, Keys)
        hosts = sockets.hosts_to_bind(self.run.plan.addresses)
        bound = {}
        for port in self.run.plan.ports:
            try:
                bound[port] = sockets.bind(hosts, port)
            except BadInput as error:
                if every_port:
                    raise
                say(f"{error}; connections to that port will be reported as untested.")
        routes = Routes(
            self.recorder, keys, lambda: self.stop(CANCELLED), lambda e: self.on_storage_failure(e)
        )
        collector = Collector(self.folder.private / CERTIFICATE_FILE, self.run.plan.certificate, routes)
        self._overload_monitor = OverloadMonitor(collector, self._ownership, self.recorder)
        listeners = [sock for group in bound.values() for sock in group] + self._spare_listeners(hosts)
        self._nursery.start_soon(collector.serve, listeners)
        self._ownership.listening(await self._reachable(list(bound)))

    def _spare_listeners(self, hosts: Sequence[str]) -> list[socket.socket]:
        """After the collector has taken its share of the open files, as these come on top."""
        spares, listeners = self.run.plan.settings_of(Settings).spares, []
        if spares and sockets.reserve_files(len(hosts) * (len(spares) + further_ports.MAX_OPEN)):
            for port in spares:
                with contextlib.suppress(sockets.CannotListen):
                    listeners += sockets.bind(hosts, port)
        return listeners

    async def until_stopped(self, work: Callable[[], Awaitable[None]], deadline: float) -> str:
        """Do the work until it is done or something stops it, and say which."""

        async def then_stop() -> None:
            try:
                await work()
            except StorageFailed as error:
                self._fail(error)
            self.stop(DONE)

        async with trio.open_nursery() as nursery:
            nursery.start_soon(then_stop)
            with trio.move_on_after(max(0.0, deadline - time.time())):
                await self._stop.wait()
            self.stop(DEADLINE)
            nursery.cancel_scope.cancel()
        return self._reason

    def stop(self, reason: str) -> None:
        if not self._stop.is_set():
            self._reason = reason
            self._stop.set()

    async def keep_alive(self) -> None:
        next_beat = 0.0
        while True:
            await trio.sleep(TICK)
            if time.time() >= next_beat:
                next_beat = time.time() + HEARTBEAT
                await trio.to_thread.run_sync(self._ownership.beat)
                if self.folder.cancel_request.exists() or not self.folder.manifest.exists():
                    self.stop(CANCELLED)
            await self.check_overload()

    async def check_overload(self) -> None:
        if self._overload_monitor:
            await self._overload_monitor.poll()

    def _fail(self, error: StorageFailed) -> None:
        self.failure = self.failure or error
        self.stop(INTERRUPTED)

    async def _reachable(self, ports: Sequence[int]) -> list[int]:
        """Those on which the collector answers this machine."""
        errors: dict[int, client.NoAnswer] = {}

        async def check(port: int) -> None:
            try:
                await client.call(self.folder, self.run, port, STATUS_PATH)
            except client.NoAnswer as error:
                errors[port] = error

        async with trio.open_nursery() as nursery:  # side by side, as each may time out
            for port in ports:
                nursery.start_soon(check, port)
        for port, error in sorted(errors.items()):
            problem = f"the collector cannot be reached on port {port} even from this machine ({error})"
            if len(errors) == len(ports):
                raise BadInput(problem)
            say(f"{problem}; unless a node reaches it, that port will be reported as untested.")
        return [port for port in ports if port not in errors]


@contextlib.asynccontextmanager
async def owning(folder: RunFolder, run: Run, detached: bool = False) -> AsyncIterator[OwnedRun]:
    ownership = Ownership(folder)
    try:
        with trio.open_signal_receiver(*_ending_signals()) as received:
            async with trio.open_nursery() as nursery:
                owned = OwnedRun(folder, run, ownership, nursery)
                nursery.start_soon(owned.keep_alive)
                nursery.start_soon(_stop_on_signal, received, owned, detached)
                yield owned
                await owned.check_overload()
                nursery.cancel_scope.cancel()
    except BaseExceptionGroup as group:
        raise _only(group) from None
    finally:
        ownership.release()
    if failure := owned.failure or owned.recorder.failure:
        raise failure


def _ending_signals() -> list[signal.Signals]:
    # Under nohup SIGHUP is ignored, and should stay so.
    hangs_up = signal.getsignal(signal.SIGHUP) != signal.SIG_IGN
    return [signal.SIGINT, signal.SIGTERM, *([signal.SIGHUP] if hangs_up else [])]


async def _stop_on_signal(received: AsyncIterator[int], owned: OwnedRun, detached: bool) -> None:
    """A detached run gets SIGTERM from systemd at logout, when nobody means to end it."""
    async for number in received:
        owned.stop(SUSPENDED if detached and number != signal.SIGINT else INTERRUPTED)


def _only(error: BaseException) -> BaseException:
    """Trio wraps even a lone exception in a group, which would hide BadInput from its handler."""
    while isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:
        error = error.exceptions[0]
    return error
