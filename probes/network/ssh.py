"""Port forwards through the user's own OpenSSH: opening them, keeping them open, and why that fails."""

import contextlib
import os
import re
import select
import signal
import socket
import subprocess
import time
from typing import Callable, NamedTuple, Optional, Sequence

from probes.network.dialer import jittered

LOOPBACK = "127.0.0.1"
OTHER_LOOPBACK = "127.0.0.2"  # leads to a listener only if that is on every address
LOCAL, REMOTE = "-L", "-R"

POLL = 0.2
LONGEST_PAUSE = 30.0
MOST_PORT_TRIES = 20
SILENT_SERVICE = 2.0  # how long to wait for a service that neither speaks nor hangs up
SSH_FAILED = 255
LOGINS_A_SECOND = 5  # by default sshd turns logins away once 10 are under way
_RANKS = ("SLURM_PROCID", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "PBS_NODENUM")

# Kinds of failure. Run folders hold these words.
NO_SSH = "no-ssh"
BAD_CONFIG = "bad-config"
UNRESOLVED = "unresolved"
UNREACHABLE = "unreachable"
BUSY = "busy"
UNKNOWN_KEY = "unknown-key"
CHANGED_KEY = "changed-key"
NO_LOGIN = "no-login"
FORWARDING_OFF = "forwarding-off"
NOT_LOOPBACK = "not-loopback"
PORT_TAKEN = "port-taken"
NOTHING_THERE = "nothing-there"
NO_HELPER = "no-helper"
OTHER = "other"

_SIGNS = (  # the first to match decides
    (CHANGED_KEY, r"Host key for .* has changed|host key for .* was revoked|IDENTIFICATION HAS CHANGED"),
    (UNKNOWN_KEY, r"host key is known for|Host key verification failed"),
    (BAD_CONFIG, r"Bad owner or permissions|Bad configuration option|Permissions .* too open|No user exists"),
    (NO_LOGIN, r"Permission denied \(|Too many authentication failures|Access denied"),
    (FORWARDING_OFF, r"administratively prohibited|has disabled port forwarding|port forwarding refused"),
    (NOTHING_THERE, r"open failed: "),
    (UNRESOLVED, r"Could not resolve hostname"),
    (UNREACHABLE, r"ssh: connect to host "),
    (BUSY, r"Exceeded MaxStartups|exchange_identification: (read|Connection)|during banner exchange"),
)
# Another try would only add to the site's count of refused logins.
_FINAL = (NO_SSH, BAD_CONFIG, UNKNOWN_KEY, CHANGED_KEY, NO_LOGIN, FORWARDING_OFF)

# These outrank the user's configuration, which still supplies names, keys, ports and jump hosts.
_OPTIONS = (
    "BatchMode=yes",
    # ssh writes to known_hosts unless it has all three. The key is checked under the host's name.
    *("StrictHostKeyChecking=yes", "UpdateHostKeys=no", "CheckHostIP=no"),
    "ControlPath=none",  # a shared connection would keep the forwards after we end
    *("ForwardAgent=no", "ForwardX11=no", "PermitLocalCommand=no", "ClearAllForwardings=no"),
    "ExitOnForwardFailure=no",  # the user's own forwards to this host may fail; ours are checked
    *("ServerAliveInterval=15", "ServerAliveCountMax=3"),
    "LogLevel=DEBUG1",  # only this level says when the forwards are ready
)
_CHATTER = ("debug", "OpenSSH_", "Authenticated to", "Transferred:", "Bytes per second")
_HOST = re.compile(r"(\w[\w.-]{0,63}@)?\w[\w.:-]{0,252}", re.ASCII)


class Failure(Exception):
    def __init__(self, kind: str, words: str = "") -> None:
        super().__init__(words or kind)
        self.kind = kind
        self.words = words  # ssh's own


class Forward(NamedTuple):
    side: str  # LOCAL listens on this host's loopback, and REMOTE on the other's
    port: int
    to_port: int
    to_host: str = LOOPBACK  # as the opposite side sees it

    @property
    def words(self) -> Sequence[str]:
        return self.side, f"{LOOPBACK}:{self.port}:[{self.to_host}]:{self.to_port}"


def checked_host(text: str) -> str:
    if not _HOST.fullmatch(text):
        raise ValueError(f"{text!r} is not HOST or USER@HOST; other options for ssh go in ~/.ssh/config")
    return text


def rank() -> int:
    """Among the processes that a launcher has started together. They log in in this order."""
    return next((int(os.environ[name]) for name in _RANKS if os.environ.get(name, "").isdecimal()), 0)


def free_port() -> int:
    with socket.socket() as sock:
        sock.bind((LOOPBACK, 0))
        return int(sock.getsockname()[1])


class Tunnel:
    """One ssh at a time. It dies with the thread that opened it, and when `wanted` turns false."""

    def __init__(
        self, host: str, timeout: float, wanted: Callable[[], bool], command: Sequence[str] = ()
    ) -> None:
        self.host = checked_host(host)
        self.forwards: Sequence[Forward] = ()
        self._timeout = timeout
        self._wanted = wanted
        self._command = command  # on the other host; the tunnel ends with it
        self._process: Optional[subprocess.Popen[bytes]] = None
        self._log = ""

    def open(self, choose: Callable[[], Sequence[Forward]], patience: float) -> None:
        """Chooses again if a port is taken, and gives way to a busy sshd for `patience` seconds."""
        give_up, pause, tries = time.monotonic() + patience, 0.5, 0
        while True:
            self.forwards = choose()
            try:
                self._start()
                return
            except Failure as failure:
                tries += failure.kind == PORT_TAKEN
                left = give_up - time.monotonic()
                if failure.kind not in (BUSY, PORT_TAKEN) or tries >= MOST_PORT_TRIES or left <= 0:
                    raise
                if failure.kind == BUSY:
                    if not self._sleep(min(jittered(pause), left)):
                        raise
                    pause = min(2 * pause, LONGEST_PAUSE)

    def check(self, port: int) -> None:
        """Raises Failure unless something accepts at the far end of this local port. Sends no data."""
        self._read(0)
        self._log = ""
        with contextlib.suppress(OSError), socket.create_connection((LOOPBACK, port), SILENT_SERVICE) as sock:
            sock.shutdown(socket.SHUT_WR)
            sock.recv(1)  # ssh logs a failure before it hangs up
        if not self._read(0) or "open failed: " in self._log:
            raise self._failure()

    def keep_open(self, say: Callable[[str], None]) -> None:
        """For as long as it is wanted, on the same ports."""
        while self._wanted():
            self._log = self._log[-2000:]
            if self._read(POLL):
                continue
            words, status = self._failure().words, self.close()
            if self._command and 0 <= status < SSH_FAILED:
                return
            say(f"the ssh tunnel to {self.host} dropped, and is being reopened" + f": {words}" * bool(words))
            if not self._reopen(say):
                return

    def close(self) -> int:
        process, self._process = self._process, None
        if process is None:
            return 0
        with process, contextlib.suppress(OSError):
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)  # with a jump host's ssh
        return process.returncode

    def _reopen(self, say: Callable[[str], None]) -> bool:
        pause = 0.5
        while self._sleep(jittered(pause)):
            try:
                self._start()
                return True
            except Failure as failure:
                if failure.kind in _FINAL:
                    say(f"the ssh tunnel to {self.host} cannot be reopened: {failure}")
                    break
            pause = min(2 * pause, LONGEST_PAUSE)
        return False

    def _start(self) -> None:
        self.close()
        options = (*_OPTIONS, f"ConnectTimeout={max(1, round(self._timeout))}")
        words = ["ssh", "-T" if self._command else "-N", *(f"-o{option}" for option in options)]
        words += [word for forward in self.forwards for word in forward.words]
        self._log = ""
        try:
            self._process = subprocess.Popen(
                [*words, "--", self.host, *self._command],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                # A jump host's ssh gets none of our options, so it must find no way to prompt.
                env=dict(os.environ, SSH_ASKPASS_REQUIRE="never", DISPLAY=""),
                start_new_session=True,
                preexec_fn=_dying_with_parent(),
            )
        except OSError as error:
            is_missing = isinstance(error, (FileNotFoundError, PermissionError))
            raise Failure(NO_SSH if is_missing else OTHER, f"cannot run ssh: {error.strerror}") from None
        deadline = time.monotonic() + 2 * self._timeout + 5  # to connect, and then to log in
        try:
            while not self._is_ready():
                if not self._read(POLL):
                    raise self._failure()
                if time.monotonic() > deadline or not self._wanted():
                    raise Failure(OTHER, "ssh did not log in in time")
        except Failure:
            self.close()
            raise

    def _is_ready(self) -> bool:
        # The first part keeps out the same line from a jump host's ssh.
        _, _, log = self._log.partition("forwarded to ")
        if "Entering interactive session" not in log:
            return False
        for side, port, *_ in self.forwards:
            refusal = "cannot listen to port: " if side == LOCAL else "forwarding failed for listen port "
            if f"{refusal}{port}\n" in log:
                failure = self._failure()
                is_off = failure.kind == FORWARDING_OFF
                raise failure if is_off else Failure(PORT_TAKEN, f"port {port} is in use, or not allowed")
        remote = (each.port for each in self.forwards if each.side == REMOTE)
        return all(f"forward success for: listen {LOOPBACK}:{port}," in log for port in remote)

    def _read(self, timeout: float) -> bool:
        """Takes in what ssh has logged. False once it has ended."""
        if self._process is None or self._process.stderr is None:
            return False
        poll = select.poll()
        poll.register(self._process.stderr, select.POLLIN)
        while poll.poll(1000 * timeout):
            data, timeout = os.read(self._process.stderr.fileno(), 1 << 16), 0
            if not data:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self._process.wait(POLL)  # for its own exit status
                return False
            self._log += data.decode("utf-8", "replace").replace("\r", "")
        return self._process.poll() is None

    def _failure(self) -> Failure:
        lines = [line.strip("@ ") for line in self._log.splitlines()]
        for kind, sign in _SIGNS:
            for line in reversed(lines):
                if re.search(sign, line):
                    return Failure(kind, re.sub(r"^(debug1|channel \d+): ", "", line)[:300])
        said = [line for line in lines if line and not line.startswith(_CHATTER)]
        return Failure(OTHER, said[-1][:300] if said else "")

    def _sleep(self, seconds: float) -> bool:
        until = time.monotonic() + seconds
        while self._wanted() and time.monotonic() < until:
            time.sleep(max(0.0, min(POLL, until - time.monotonic())))
        return self._wanted()


def refuse_if_exposed(tunnel: Tunnel, port: int) -> None:
    """`port` is forwarded to a REMOTE port at OTHER_LOOPBACK. With `GatewayPorts yes`, that answers."""
    try:
        tunnel.check(port)
    except Failure as failure:
        if failure.kind in (NOTHING_THERE, FORWARDING_OFF):
            return
        raise
    raise Failure(NOT_LOOPBACK)


def _dying_with_parent() -> Optional[Callable[[], object]]:
    """Linux then kills ssh even if we get SIGKILL."""
    try:
        import ctypes

        prctl = ctypes.CDLL(None).prctl
    except (ImportError, OSError, AttributeError):
        return None
    set_parent_death_signal = 1
    return lambda: prctl(set_parent_death_signal, int(signal.SIGKILL))
