"""A real OpenPBS cluster with a shared /home, from an OpenPBS that is installed on the machine."""

import os
from pathlib import Path

from tests.lab.cluster import Cluster, scheduler_address, start_daemon, stop_daemons
from tests.lab.machine import Unavailable

PBS_HOME = "/var/spool/pbs"
MOM_CONFIG = f"{PBS_HOME}/mom_priv/config"


class Pbs(Cluster):
    """`config` holds qmgr commands, one a line. The queue is workq, and each node has two CPUs."""

    needed_in_ci = False
    log_patterns = ("var/spool/pbs/*_logs/*",)

    def __init__(self, *, nodes=3, config="", shared_home=True):
        self.prefix = Path(os.environ.get("DIALBACK_LAB_PBS", "/opt/pbs"))
        if not (self.prefix / "sbin/pbs_server").exists():
            raise Unavailable(f"no OpenPBS in {self.prefix}; DIALBACK_LAB_PBS names another place")
        if not any(Path("/usr/lib/postgresql").glob("*/bin/initdb")):
            raise Unavailable("OpenPBS needs PostgreSQL (Debian package postgresql)")
        super().__init__(nodes=nodes, config=config, shared_home=shared_home)

    def qmgr(self, commands):
        return self.login.root("qmgr", input=f"{commands}\n").stdout

    def configure(self, node, config, *, wait=True):
        """Adds to a node's mom_priv/config and restarts its daemon. For the server, see `qmgr`."""
        node.write(MOM_CONFIG, f"{node.read(MOM_CONFIG)}{config}\n")
        self.restart(node, wait=wait)

    def start(self, host, *, wait=True):
        if host is self.login:
            start_daemon(host, self.prefix / "libexec/pbs_init.d", "start")
        else:
            start_daemon(host, self.prefix / "sbin/pbs_mom")
        if wait:
            self._await(self._joining_with(host, "pbs_mom"))

    def stop(self, host):
        """Stops the server, or a node's daemon."""
        if host is self.login:
            host.root("qterm", "-t", "quick")
            stop_daemons(host, "pbs_server", "TERM")
        else:
            stop_daemons(host, "pbs_mom", "TERM")
            self._wait_until(lambda: "down" in self._state(host), f"the server to miss {host}")

    def jobs(self):
        """The ids of the jobs that have not finished."""
        return self.login.root("qselect").stdout.split()

    def submit(self, script, *options):
        """Submits as alice, from her home, and returns the job's id."""
        return self.login.run("qsub", *options, input=script, check=True).stdout.strip()

    def _bring_up(self, config):
        for host in self.members:
            self._install(host)
        self.start(self.login, wait=False)
        for node in self.nodes:
            node.write(MOM_CONFIG, "$clienthost login\n$usecp *:/home/ /home/\n$min_check_poll 1\n")
            self.start(node, wait=False)
            self.qmgr(f"create node {node} resources_available.ncpus=2")
        self._await(self.nodes)
        self.qmgr(config)

    def _install(self, host):
        host.expose(self.prefix)
        serves = int(host is self.login)
        settings = {"EXEC": self.prefix, "HOME": PBS_HOME, "SERVER": "login", "START_MOM": 1 - serves}
        settings |= {f"START_{daemon}": serves for daemon in ("SERVER", "SCHED", "COMM")}
        settings |= {"LEAF_ROUTERS": scheduler_address(self.login), "CORE_LIMIT": 0}
        host.write("/etc/pbs.conf", "".join(f"PBS_{name}={value}\n" for name, value in settings.items()))
        for command in (self.prefix / "bin").iterdir():
            host.path(f"/usr/local/bin/{command.name}").symlink_to(command)
        if serves:
            host.root("install", "-d", "-o", "postgres", "/run/postgresql", "/var/lib/postgresql")
        host.root(self.prefix / "libexec/pbs_postinstall")

    def _state(self, node):
        lines = self.login.root("pbsnodes", node, check=False).stdout.splitlines()
        return next((line.split("=")[1] for line in lines if line.strip().startswith("state =")), "unknown")

    def _await(self, nodes):
        def answering():
            return not any(word in state for state in map(self._state, nodes) for word in ("down", "unknown"))

        self._wait_until(answering, f"{nodes} to answer")
