"""What the labs with a real scheduler have in common."""

import contextlib

from tests.lab.machine import LabError, wait_until
from tests.lab.network import Lab


class Cluster(Lab):
    """A login host and nodes n1, n2... on two networks. dialback is installed on the login host alone.

    Names lead to eth0 (10.1.0.0/24). The scheduler talks over ib0 (10.2.0.0/24), so tests may firewall eth0.
    """

    log_patterns = ()

    def __init__(self, *, nodes, config, shared_home, **host_options):
        super().__init__(shared_home=shared_home)
        try:
            self.login = self.host("login", **interfaces(1), **host_options)
            self.nodes = [
                self.host(f"n{number}", **interfaces(10 + number), dialback=False, **host_options)
                for number in range(1, nodes + 1)
            ]
            self.members = [self.login, *self.nodes]
            self._bring_up(config)
        except BaseException:
            self.close()
            raise

    def restart(self, host, **options):
        self.stop(host)
        self.start(host, **options)

    def logs(self, lines=15):
        """The ends of the daemons' logs."""
        return "\n".join(
            f"== {host}: {log.name}\n" + "\n".join(log.read_text(errors="replace").splitlines()[-lines:])
            for host in self.hosts.values()
            for pattern in self.log_patterns
            for log in sorted(host.path("/").glob(pattern))
        )

    def _bring_up(self, config):
        raise NotImplementedError

    def _joining_with(self, host, daemon):
        """The nodes to await once `host` has started: itself, or for the server all that run `daemon`."""
        return [node for node in self.nodes if daemons(node, daemon)] if host is self.login else [host]

    def _wait_until(self, condition, what):
        try:
            return wait_until(condition, what)
        except LabError as error:
            error.add_note(self.logs())
            raise


def interfaces(number):
    return {"eth0": f"10.1.0.{number}/24", "ib0": f"10.2.0.{number}/24"}


def scheduler_address(host):
    return host.interfaces["ib0"][0].ip


def start_daemon(host, *command):
    """Sends its output to a file, since a daemon that kept a pipe open would never let `root` return."""
    script = '"$@" > /var/log/daemon-start 2>&1 || { cat /var/log/daemon-start; exit 1; }'
    host.root("sh", "-c", script, "sh", *command)


def daemons(host, prefix):
    """The ids of a host's processes whose names start with `prefix`."""
    found = []
    for name in host.path("/proc").glob("[0-9]*/comm"):
        with contextlib.suppress(OSError):
            if name.read_text().startswith(prefix):
                found.append(name.parent.name)
    return found


def stop_daemons(host, prefix, signal):
    if pids := daemons(host, prefix):
        host.root("sh", "-c", f'kill -s {signal} "$@"', "sh", *pids, check=False)
    wait_until(lambda: not daemons(host, prefix), f"{prefix} to stop on {host}")
