"""A real Torque cluster with a shared /home, from a Torque that is installed on the machine."""

import os
from pathlib import Path

from tests.lab.cluster import Cluster, start_daemon, stop_daemons
from tests.lab.machine import Unavailable

HOME = "/var/spool/torque"
MOM_CONFIG = f"{HOME}/mom_priv/config"
_FOLDERS = {
    "755": ("aux", "job_logs", "mom_logs", "sched_logs", "server_logs", "server_priv/accounting"),
    "751": ("mom_priv/jobs",),
    "1777": ("spool", "undelivered", "checkpoint"),
    "750": (
        "sched_priv",
        *(f"server_priv/{name}" for name in ("jobs", "queues", "arrays", "credentials", "hostlist")),
        *(f"server_priv/acl_{name}" for name in ("groups", "svr", "hosts", "users")),
    ),
}
_SET_UP = """create queue batch queue_type = execution, started = true, enabled = true
set server default_queue = batch, scheduling = true, scheduler_iteration = 2, node_check_rate = 10
"""


class Torque(Cluster):
    """`config` holds qmgr commands, one a line. The queue is batch, and each node has two CPUs.

    Its daemons find one another by name, and so talk over eth0.
    """

    needed_in_ci = False
    log_patterns = ("var/spool/torque/*_logs/*",)

    def __init__(self, *, nodes=3, config="", shared_home=True):
        self.prefix = Path(os.environ.get("DIALBACK_LAB_TORQUE", "/opt/torque"))
        if not (self.prefix / "sbin/trqauthd").exists():
            raise Unavailable(f"no Torque in {self.prefix}; DIALBACK_LAB_TORQUE names another place")
        super().__init__(nodes=nodes, config=config, shared_home=shared_home)

    def qmgr(self, commands):
        return self.login.root("qmgr", input=f"{commands}\n").stdout

    def start(self, host, *, wait=True):
        start_daemon(host, self.prefix / "sbin" / self._daemon(host))
        if wait:
            self._await(self._joining_with(host, "pbs_mom"))

    def stop(self, host):
        """Stops the server, or a node's daemon."""
        stop_daemons(host, self._daemon(host), "TERM")

    def jobs(self):
        """The ids of the jobs that have not finished."""
        return self.login.root("qselect", "-s", "EHQRTW").stdout.split()

    def submit(self, script, *options):
        """Submits as alice, from her home, and returns the job's id."""
        return self.login.run("qsub", *options, input=script, check=True).stdout.strip()

    def _daemon(self, host):
        return "pbs_server" if host is self.login else "pbs_mom"

    def _bring_up(self, config):
        for host in self.members:
            self._install(host)
        self.login.write(f"{HOME}/sched_priv/sched_config", "strict_fifo: false ALL\n")
        self.login.write(f"{HOME}/sched_priv/holidays", "")
        self.login.write(f"{HOME}/sched_priv/resource_group", "")
        start_daemon(self.login, self.prefix / "sbin/trqauthd")
        start_daemon(self.login, self.prefix / "sbin/pbs_server", "-f", "-t", "create")
        self._wait_until(lambda: not self.login.root("qstat", "-B", check=False).returncode, "the server")
        self.qmgr(_SET_UP + "".join(f"create node {node} np=2\n" for node in self.nodes) + config)
        start_daemon(self.login, self.prefix / "sbin/pbs_sched")
        for node in self.nodes:
            node.write(MOM_CONFIG, "$usecp *:/home /home\n$status_update_time 2\n$check_poll_time 2\n")
            self.start(node, wait=False)
        self._await(self.nodes)

    def _install(self, host):
        host.expose(self.prefix)
        for mode, folders in _FOLDERS.items():
            host.root("install", "-d", "-m", mode, *(f"{HOME}/{folder}" for folder in folders))
        host.write(f"{HOME}/server_name", "login\n")
        host.write(f"{HOME}/pbs_environment", "PATH=/bin:/usr/bin\nLANG=C\n")
        for command in (self.prefix / "bin").iterdir():
            host.path(f"/usr/local/bin/{command.name}").symlink_to(command)

    def _await(self, nodes):
        def answering():
            listed = self.login.root("pbsnodes", "-l", "up", check=False).stdout.split()
            return all(node.name in listed for node in nodes)

        self._wait_until(answering, f"{nodes} to answer")
