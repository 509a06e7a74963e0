"""The keeper: process 1 of a lab, which holds its bridges and forks its hosts.

It reads one host description a line and answers with that host's process id. When its standard input
closes, however the test process ended, it exits, and the kernel ends every host with it.

This folder runs as a program, on the standard library alone. A host cannot see the interpreter's files,
so nothing here may be imported late.
"""

import json
import os
import signal
import socket
import sys
import traceback
from pathlib import Path

import filesystem
import kernel
import remote_shell


def keep():
    os.umask(0o022)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # Reaps orphans, here and in every host.
    filesystem.make_shared_folders()
    # Bridges only carry frames: they neither speak nor filter.
    tune_network({"ipv6/conf/default/disable_ipv6": 1, "bridge/bridge-nf-call-iptables": 0})
    print(json.dumps({"pid": outside_pid()}), flush=True)
    for line in sys.stdin:
        print(fork_host(json.loads(line)), flush=True)


def fork_host(description):
    reader, writer = os.pipe()
    if os.fork() == 0:
        try:
            kernel.unshare_all()
            if os.fork() == 0:
                be_host(description, writer)
        except Exception:
            os.write(writer, json.dumps({"error": traceback.format_exc()}).encode())
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader) as answer:
        return answer.read()


def be_host(description, answer):
    pid = outside_pid()
    socket.sethostname(description["name"])
    tune_network({"ipv6/conf/default/accept_dad": 0, "ipv6/conf/all/accept_dad": 0, "ipv4/ip_forward": 0})
    listener = remote_shell.listen(filesystem.SOCKETS / description["name"])
    filesystem.enter_new_root(description)
    nothing = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(nothing, stream)
    os.write(answer, json.dumps({"pid": pid}).encode())
    os.close(answer)
    remote_shell.serve(listener, **description["user"])


def outside_pid():
    """Our id as the test process knows it. True while /proc is still the machine's."""
    return int(os.readlink("/proc/self"))


def tune_network(settings):
    for name, value in settings.items():
        setting = Path("/proc/sys/net", name)
        if setting.exists():
            setting.write_text(str(value))


if sys.argv[1:2] == ["expose"]:
    filesystem.expose_to_running_host(*sys.argv[2:])
else:
    keep()
