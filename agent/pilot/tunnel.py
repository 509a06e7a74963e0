"""`exec --tunnel`: a keeper process opens the tunnel, and holds it open until the worker has ended."""

import contextlib
import json
import os
import random
import re
import signal
import socket
import threading
import time
from typing import Any, Callable, Dict, List, NamedTuple, Optional, Sequence, Tuple

from probes.network import ssh
from probes.network.local import is_loopback
from probes.network.ssh import LOCAL, REMOTE, Failure, Forward
from probes.pilot import service
from probes.platform import native

BUSY_PATIENCE = 300.0
REVERSE_WAIT = 120.0  # NFS may hide a new file for a minute

Say = Callable[[str], None]


class Wish(NamedTuple):
    addresses: Sequence[service.Typed]
    timeout: float
    host: str  # for ssh from here
    folder: str  # or else, in which to ask the login node for its ssh
    contact_ports: Sequence[int]


class Opened(NamedTuple):
    given: str  # the address that answered, as it was typed
    port: int = 0  # on this node's loopback; 0 if no tunnel is needed
    listen_port: int = 0
    contact_port: int = 0


def addresses_for_worker(wish: Wish, say: Say) -> Tuple[Sequence[service.Typed], Dict[str, str]]:
    """And the values of further placeholders. If the tunnel fails, those that `exec` tries without one."""
    try:
        opened = _open(wish, say)
    except Failure as failure:
        from agent.diagnosis.network.ssh import tunnel_failed

        finding = tunnel_failed(failure.kind, failure.words, "error", wish.host, "--tunnel")
        say(f"error {finding.cause.code}: {finding.summary}" + f" ({failure.words})" * bool(failure.words))
        say(f"fix: {finding.advice}")
        return _worth_dialling(wish), {}
    given = next(each for each in wish.addresses if each.text == opened.given)
    if not opened.port:
        return [given], {}
    say(f"{given.text} is reached through an ssh tunnel, whose port other users of this node can reach too")
    ports = {"{listen_port}": str(opened.listen_port), "{contact_port}": str(opened.contact_port)}
    return [through_tunnel(given, opened.port)], ports if wish.contact_ports else {}


def _worth_dialling(wish: Wish) -> List[service.Typed]:
    """A loopback address is the login node's. A contact port holds only among workers with tunnels."""
    remote = [each for each in wish.addresses if each.host != "localhost" and not is_loopback(each.host)]
    return [] if wish.contact_ports else remote


def through_tunnel(typed: service.Typed, port: int) -> service.Typed:
    """In the form in which it was typed."""
    text = re.sub(rf"\[?{re.escape(typed.host)}\]?:\d+", f"{ssh.LOOPBACK}:{port}", typed.text, count=1)
    return service.Typed(text, ssh.LOOPBACK, port)


def _open(wish: Wish, say: Say) -> Opened:
    """Raises Failure. The keeper is no child of this process, so the worker never has to wait for it."""
    worker = os.getpid()
    try:
        reading, writing = os.pipe()
        child = os.fork()
    except OSError as error:
        raise Failure(ssh.OTHER, f"cannot start a process: {error.strerror}") from None
    if not child:
        try:
            if not os.fork():
                _Keeper(wish, worker, say).run(writing)
        finally:
            os._exit(0)
    os.close(writing)
    with contextlib.suppress(ChildProcessError):
        os.waitpid(child, 0)
    with contextlib.suppress(Exception):  # the node check will meet it again, in a process of its own
        _load_node_check()
    with open(reading, encoding="utf-8") as pipe:
        answer = json.loads(pipe.readline() or "null") or {"failure": [ssh.OTHER, "its process ended early"]}
    if "failure" in answer:
        raise Failure(*answer["failure"])
    return Opened(*answer["opened"])


def _load_node_check() -> None:
    """It takes about as long as ssh does to log in, so the two overlap."""
    from agent.pilot import node_check

    node_check.load_probes()


class _Keeper:
    def __init__(self, wish: Wish, worker: int, say: Say) -> None:
        self._wish = wish
        self._worker = worker
        self._say = say
        self._status = -1
        self._tunnel: Optional[ssh.Tunnel] = None

    def run(self, pipe: int) -> None:
        # ssh inherits this. A worker that is told to end still needs its tunnel to say goodbye.
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2):
            signal.signal(number, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        while pipe <= 2:  # the pilot had closed a standard stream
            pipe = os.dup(pipe)
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in (0, 1):
            os.dup2(nowhere, stream)
        os.closerange(3, pipe)  # a launcher may wait for the worker to close one of these
        os.closerange(pipe + 1, 1024)
        answer: Dict[str, Any]
        try:
            # Held open, it cannot come to stand for a later process with the same id.
            self._status = os.open(f"/proc/{self._worker}/stat", os.O_RDONLY)
            answer = {"opened": self._directly() or self._by_ssh()}
        except Failure as failure:
            answer = {"failure": [failure.kind, failure.words]}
        except OSError as error:
            answer = {"failure": [ssh.OTHER, str(error)]}
        try:
            with open(pipe, "w", encoding="utf-8") as file:
                print(json.dumps(answer), file=file)
            if self._tunnel and "opened" in answer:
                self._keep(self._tunnel)
        finally:
            if self._tunnel:
                self._tunnel.close()

    def _worker_lives(self) -> bool:
        try:
            return os.pread(self._status, 4096, 0).rpartition(b") ")[2][:1] not in (b"Z", b"X", b"")
        except OSError:
            return False

    def _directly(self) -> Optional[Opened]:
        """What answers at one of the node's own addresses is not the manager."""
        wish = self._wish
        remote = _worth_dialling(wish)
        if not remote:
            return None
        answers = service.best_answers(service.dial_directly(remote, wish.timeout, await_all=False))
        return next((Opened(each.typed.text) for each in answers if not each.dial.own), None)

    def _by_ssh(self) -> Opened:
        wish = self._wish
        if wish.folder:
            return self._from_login()
        logins_before = ssh.rank() * (2 if wish.contact_ports else 1)
        time.sleep(logins_before / ssh.LOGINS_A_SECOND % BUSY_PATIENCE)
        self._tunnel = tunnel = ssh.Tunnel(wish.host, wish.timeout, self._worker_lives)
        tunnel.open(self._choose, BUSY_PATIENCE)
        listen = contact = 0
        if wish.contact_ports:
            back, guard = tunnel.forwards[-2:]
            ssh.refuse_if_exposed(tunnel, guard.port)
            listen, contact = back.to_port, back.port
        failures = []
        for typed, forward in zip(wish.addresses, tunnel.forwards):
            try:
                tunnel.check(forward.port)
                return Opened(typed.text, forward.port, listen, contact)
            except Failure as failure:
                failures.append(failure)
        raise failures[0]

    def _choose(self) -> List[Forward]:
        wish = self._wish
        forwards = [Forward(LOCAL, ssh.free_port(), each.port, each.host) for each in wish.addresses]
        if wish.contact_ports:  # sshd gives a port to one worker only
            contact = random.randint(*wish.contact_ports)
            forwards.append(Forward(REMOTE, contact, ssh.free_port()))
            forwards.append(Forward(LOCAL, ssh.free_port(), contact, ssh.OTHER_LOOPBACK))
        return forwards

    def _from_login(self) -> Opened:
        from probes.network import reverse_tunnel

        node, typed = os.environ.get("SLURMD_NODENAME") or socket.gethostname(), self._wish.addresses[0]
        request = reverse_tunnel.Request(node, self._worker, typed.port)
        reply = reverse_tunnel.ask(self._wish.folder, request, REVERSE_WAIT)
        if not reply.port:
            raise Failure(reply.kind, reply.words)
        return Opened(typed.text, reply.port)

    def _keep(self, tunnel: ssh.Tunnel) -> None:
        others = threading.Thread(target=self._lead_to_other_workers)
        if self._wish.contact_ports:
            others.start()
        tunnel.keep_open(self._say)
        if self._wish.contact_ports:
            others.join()

    def _lead_to_other_workers(self) -> None:
        """Makes every contact port hold on this node too. One keeper does it; another takes over."""
        wish = self._wish
        low, high = wish.contact_ports
        with socket.socket(socket.AF_UNIX) as lock:
            while not _binds(lock, f"\0dialback-{os.getuid()}-{low}"):
                if not self._worker_lives():
                    return
                time.sleep(ssh.POLL)

            def choose() -> List[Forward]:
                free = [port for port in range(low, high + 1) if _is_free(port)]
                if len(free) <= high - low:
                    self._say(f"some of ports {low}-{high} are in use here, so other workers may be cut off")
                return [Forward(LOCAL, port, port) for port in free]

            with contextlib.closing(ssh.Tunnel(wish.host, wish.timeout, self._worker_lives)) as tunnel:
                try:
                    tunnel.open(choose, BUSY_PATIENCE)
                    tunnel.keep_open(self._say)
                except Failure as failure:
                    if self._worker_lives():
                        self._say(f"cannot open the ssh tunnel to the other workers: {failure}")


def _is_free(port: int) -> bool:
    with socket.socket() as sock:
        native.reuse_port(sock)
        return _binds(sock, (ssh.LOOPBACK, port))


def _binds(sock: socket.socket, address: Any) -> bool:
    try:
        sock.bind(address)
    except OSError:
        return False
    return True
