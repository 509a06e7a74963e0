"""A volclava cluster with a shared /home, from a copy that is installed on the machine.

volclava is a free relative of LSF, with the same commands. It is not IBM's LSF.
"""

import os
import re
from pathlib import Path

from tests.lab.cluster import Cluster, start_daemon, stop_daemons
from tests.lab.machine import Unavailable

WORK, LOGS = "/var/spool/lsf", "/var/log/lsf"
DAEMONS = ("lim", "res", "sbatchd")


def section(name, *lines):
    return "\n".join([f"Begin {name}", *lines, f"End {name}\n"])


def queue(name, *settings):
    return section("Queue", f"QUEUE_NAME = {name}", "PRIORITY = 30", *settings)


class Lsf(Cluster):
    """`config` holds more of lsb.queues. The queue is normal, each node has two slots, and `odd` is a group.

    Its daemons find one another by name, and so talk over eth0.
    """

    needed_in_ci = False
    log_patterns = ("var/log/lsf/*",)

    def __init__(self, *, nodes=3, config="", shared_home=True):
        self.prefix = Path(os.environ.get("DIALBACK_LAB_LSF", "/opt/volclava"))
        if not (self.prefix / "sbin/mbatchd").exists():
            raise Unavailable(f"no volclava in {self.prefix}; DIALBACK_LAB_LSF names another place")
        super().__init__(nodes=nodes, config=config, shared_home=shared_home)

    def start(self, host, *, wait=True):
        for daemon in DAEMONS:
            start_daemon(host, "env", f"LSF_ENVDIR={self.prefix}/etc", self.prefix / "sbin" / daemon)
        if wait:
            self._await(self._joining_with(host, "sbatchd"))

    def stop(self, host):
        """Stops the server, or a node's daemons."""
        for daemon in ("sbatchd", "mbatchd", "res", "lim", "pim"):
            stop_daemons(host, daemon, "KILL")

    def jobs(self):
        """The ids of the jobs that have not finished."""
        return re.findall(r"(?m)^\d+", self.login.root("bjobs", "-u", "all", check=False).stdout)

    def submit(self, script, *options):
        """Submits as alice, from her home, and returns the job's id."""
        return re.search(r"<(\d+)>", self.login.run("bsub", *options, input=script, check=True).stdout)[1]

    def story(self, job):
        """All that LSF says of a job."""
        return "".join(self.login.run(*words, job).stdout for words in (("bjobs", "-UF"), ("bhist", "-l")))

    def _bring_up(self, config):
        files = self._configuration(config)
        for host in self.members:
            host.expose(self.prefix)
            host.root("install", "-d", LOGS, f"{WORK}/logdir")
            host.tmpfs(self.prefix / "etc", "mode=755")
            host.setenv(LSF_ENVDIR=self.prefix / "etc")
            for name, text in files.items():
                host.write(self.prefix / "etc" / name, text)
            for command in (self.prefix / "bin").iterdir():
                host.path(f"/usr/local/bin/{command.name}").symlink_to(command)
        for host in self.members:
            self.start(host, wait=False)
        self._await(self.nodes)

    def _configuration(self, queues):
        settings = dict.fromkeys(("LSF_CONFDIR", "LSB_CONFDIR"), self.prefix / "etc")
        settings |= {"LSF_SERVERDIR": self.prefix / "sbin", "LSF_BINDIR": self.prefix / "bin"}
        settings |= {"LSF_LOGDIR": LOGS, "LSB_SHAREDIR": WORK, "LSF_AUTH": "eauth"}
        settings |= {"LSF_LIM_PORT": 6322, "LSF_RES_PORT": 6323, "LSB_MBD_PORT": 6324, "LSB_SBD_PORT": 6325}
        settings |= {"LSF_UNIT_FOR_LIMITS": "MB", "LSB_MAILPROG": "/bin/true"}
        hosts = (f"{host} IntelI5 linux 1 - ({'big' * (host.name == 'n2')})" for host in self.members)
        odd = " ".join(node.name for node in self.nodes[::2])
        resources = "RESOURCENAME TYPE INTERVAL INCREASING DESCRIPTION", "big Boolean () () (Only n2)"
        times = "MBD_SLEEP_TIME = 1", "SBD_SLEEP_TIME = 1", "JOB_ACCEPT_INTERVAL = 0", "FRESH_PERIOD = 1"
        return {
            "lsf.conf": "".join(f"{name}={value}\n" for name, value in settings.items()),
            "lsf.shared": section("Cluster", "ClusterName", "lab")
            + section("HostType", "TYPENAME", "linux")
            + section("HostModel", "MODELNAME CPUFACTOR ARCHITECTURE", "IntelI5 100 (x86_64)")
            + section("Resource", *resources),
            "lsf.cluster.lab": section("ClusterAdmins", "Administrators = root")
            + section("Parameters", "EXINTERVAL = 5")
            + section("Host", "HOSTNAME model type server r1m RESOURCES", *hosts),
            "lsb.params": section("Parameters", "DEFAULT_QUEUE = normal", *times),
            "lsb.hosts": section("Host", "HOST_NAME MXJ", "login 0", "default 2")
            + section("HostGroup", "GROUP_NAME GROUP_MEMBER", f"odd ({odd})"),
            "lsb.users": "",
            "lsb.queues": queue("normal") + queues,
        }

    def _await(self, nodes):
        def answering():
            listed = self.login.root("timeout", "5", "bhosts", "-w", check=False).stdout
            return all(re.search(rf"(?m)^{node} +(ok|closed_Full|closed_Adm) ", listed) for node in nodes)

        self._wait_until(answering, f"{nodes} to answer")
