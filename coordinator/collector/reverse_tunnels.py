"""Opens ssh tunnels from the login node to the nodes that ask for one in a folder of the user's own."""

import contextlib
import json
import os
import random
import shutil
import stat
import threading
from collections.abc import Callable
from pathlib import Path

import trio

from coordinator.errors import BadInput
from probes.codec import CodecError, decode, encode
from probes.network import ssh
from probes.network.reverse_tunnel import REPLY_SUFFIX, REQUEST_SUFFIX, Reply, Request

POLL_INTERVAL = 0.2
MAX_REQUEST = 1024
MAX_LOGINS = 8  # under way at once
BUSY_PATIENCE = 20.0
NODE_PORTS = range(20000, 30000)  # below those that the kernel hands out

Admit = Callable[[Request], str]  # the host to ssh to; empty to refuse


def make_private(folder: Path) -> None:
    """Whoever can write there can have the user's ssh dial any host."""
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.stat()
    except OSError as error:
        raise BadInput(f"cannot make {folder}: {error.strerror}") from error
    if status.st_uid != os.getuid() or status.st_mode & (stat.S_IRWXG | stat.S_IRWXO):
        raise BadInput(f"{folder} must be yours, and closed to other users: chmod 700 {folder}")


class ReverseTunnels:
    """A thread for each tunnel, as its ssh dies with the thread that started it."""

    def __init__(self, folder: Path, timeout: float, admit: Admit, say: Callable[[str], None]) -> None:
        self._folder = folder
        self._timeout = timeout
        self._admit = admit
        self._say = say
        self._logins = threading.Semaphore(MAX_LOGINS)
        self.stop = threading.Event()

    def serve(self) -> None:
        threads: list[threading.Thread] = []
        try:
            while not self.stop.wait(POLL_INTERVAL):
                threads = [thread for thread in threads if thread.is_alive()]
                for path in self._requests():
                    with contextlib.suppress(OSError, ValueError, CodecError), path.open("rb") as file:
                        path.unlink()
                        request = decode(Request, json.loads(file.read(MAX_REQUEST)))
                        reply = path.with_suffix(REPLY_SUFFIX)
                        thread = threading.Thread(target=self._answer, args=(request, reply), daemon=True)
                        thread.start()
                        threads.append(thread)
        finally:
            self.stop.set()
            for thread in threads:
                thread.join(2)

    def _requests(self) -> list[Path]:
        try:
            return list(self._folder.glob(f"*{REQUEST_SUFFIX}"))
        except OSError:
            return []

    def _answer(self, request: Request, reply: Path) -> None:
        def choose() -> list[ssh.Forward]:
            return [ssh.Forward(ssh.REMOTE, random.choice(NODE_PORTS), request.to_port)]

        def wanted() -> bool:
            return not self.stop.is_set() and (not is_open or os.path.exists(reply))

        is_open = False
        until_worker_ends = ("tail", f"--pid={abs(request.pid)}", "-f", "/dev/null")
        try:
            tunnel = ssh.Tunnel(self._admit(request), self._timeout, wanted, until_worker_ends)
        except ValueError:
            _write(reply, Reply(0, ssh.NO_HELPER, "the login node does not know this node's name"))
            return
        with contextlib.closing(tunnel):
            try:
                with self._logins:
                    tunnel.open(choose, BUSY_PATIENCE)
            except ssh.Failure as failure:
                self._say(f"no tunnel to {tunnel.host}: {failure}")
                _write(reply, Reply(0, failure.kind, failure.words))
                return
            _write(reply, Reply(tunnel.forwards[0].port))
            is_open = True
            self._say(f"opened a tunnel from {tunnel.host} to port {request.to_port}")
            tunnel.keep_open(self._say)
        with contextlib.suppress(OSError):
            reply.unlink()


async def serve_run(folder: Path, timeout: float, admit: Admit) -> None:
    """The folder exists only meanwhile, so that no agent waits for a collector that is not there."""
    try:
        make_private(folder)
    except BadInput:
        return
    tunnels = ReverseTunnels(folder, timeout, admit, lambda _: None)
    thread = threading.Thread(target=tunnels.serve, daemon=True)
    thread.start()
    try:
        await trio.sleep_forever()
    finally:
        tunnels.stop.set()
        thread.join(3)
        shutil.rmtree(folder, ignore_errors=True)


def _write(path: Path, reply: Reply) -> None:
    with contextlib.suppress(OSError):
        draft = path.with_suffix("")
        draft.write_text(json.dumps(encode(reply)), encoding="ascii")
        draft.rename(path)
