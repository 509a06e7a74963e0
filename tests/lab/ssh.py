"""OpenSSH on a lab's hosts. Keys, sshd and known_hosts exist only there."""

import shutil
from pathlib import Path

from tests.lab import machine, prepare
from tests.lab.cluster import daemons, start_daemon, stop_daemons

SETTINGS = "HostKey /etc/ssh/lab_key\nUsePAM no\nKbdInteractiveAuthentication no\n"


def sshd_program():
    machine.program("ssh", "openssh-client")
    unpacked = prepare.root_of("openssh-server") / "usr/sbin/sshd"
    return unpacked if unpacked.exists() else Path(machine.program("sshd", "openssh-server"))


def start_sshd(host, config=""):
    """Or starts it again. `config` holds lines for sshd_config."""
    if not host.path("/etc/ssh/lab_key").exists():
        shutil.copy(sshd_program(), host.path("/opt/lab/sshd"))
        host.path("/run/sshd").mkdir(mode=0o755)
        if "\nsshd:" not in host.read("/etc/passwd"):
            host.write("/etc/passwd", host.read("/etc/passwd") + "sshd:x:47100:65534::/run/sshd:/bin/false\n")
        new_host_key(host)
    stop_sshd(host)
    host.write("/etc/ssh/lab_config", f"{SETTINGS}{config}\n")
    host.write("/var/log/sshd.log", "")
    start_daemon(host, "/opt/lab/sshd", "-f", "/etc/ssh/lab_config", "-E", "/var/log/sshd.log")
    machine.wait_until(lambda: "listening" in host.read("/var/log/sshd.log"), f"sshd on {host}")


def stop_sshd(host):
    """With every connection."""
    if daemons(host, "sshd"):
        stop_daemons(host, "sshd", "KILL")


def new_host_key(host):
    host.root("sh", "-c", "rm -f $0 $0.pub; ssh-keygen -q -t ed25519 -N '' -f $0", "/etc/ssh/lab_key")


def set_up_user(*servers):
    """Gives alice a key with which she logs in, and knows these hosts. All hosts must share her home."""
    first = servers[0]
    script = "rm -rf .ssh; mkdir -m 700 .ssh; ssh-keygen -q -t ed25519 -N '' -f .ssh/id_ed25519"
    first.run("sh", "-ec", script, check=True)
    first.write(".ssh/authorized_keys", first.read(".ssh/id_ed25519.pub"))
    known = (
        f"{','.join([host.name, *host.addresses])} {host.read('/etc/ssh/lab_key.pub')}" for host in servers
    )
    first.write(".ssh/known_hosts", "".join(known))


def only_ssh_open(*hosts, how="drop"):
    for host in hosts:
        host.block(ports=[range(1, 22), range(23, 65536)], how=how)
