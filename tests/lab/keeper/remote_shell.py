"""What stands for sshd on a host: runs a launcher's command on the launcher's own three streams."""

import array  # noqa: F401 (socket.recv_fds would import it late)
import contextlib
import os
import select
import signal
import socket
import subprocess
from pathlib import Path

LONGEST_COMMAND = 1 << 17
SECONDS_TO_CLEAN_UP = 2


def listen(path):
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    listener.bind(str(path))
    path.chmod(0o666)
    listener.listen(socket.SOMAXCONN)
    return listener


def serve(listener, uid, home):
    while True:
        connection, _ = listener.accept()
        with connection:
            if os.fork() == 0:
                try:
                    listener.close()
                    attend(connection, uid, home)
                finally:
                    os._exit(0)


def attend(connection, uid, home):
    for number in (signal.SIGCHLD, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        signal.signal(number, signal.SIG_DFL)
    message, (stdin, stdout, stderr), _, _ = socket.recv_fds(connection, LONGEST_COMMAND, 3)
    lines = Path("/etc/environment").read_text().splitlines()
    command = subprocess.Popen(
        ["/bin/sh", "-c", message],
        stdin=stdin,
        stdout=stdout,
        stderr=stderr,
        cwd=home if os.path.isdir(home) else "/",
        env=dict(line.split("=", 1) for line in lines),
        user=uid,
        group=uid,
        extra_groups=[],
        start_new_session=True,
    )
    for stream in (stdin, stdout, stderr):
        os.close(stream)
    ended = os.pidfd_open(command.pid)
    if ended in select.select([ended, connection], [], [])[0]:
        status = command.wait()
        connection.send(bytes([status if status >= 0 else 255]))
    else:
        hang_up(command, ended)


def hang_up(command, ended):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(command.pid, signal.SIGHUP)
        select.select([ended], [], [], SECONDS_TO_CLEAN_UP)
        os.killpg(command.pid, signal.SIGKILL)
