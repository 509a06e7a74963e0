"""A real HTCondor pool with no shared filesystem. The login host is central manager and submit host."""

import os
import sys
import sysconfig
from pathlib import Path

from tests.lab.cluster import Cluster, scheduler_address, start_daemon, stop_daemons
from tests.lab.machine import Unavailable, require_namespaces
from tests.lab.prepare import root_of

POOL_CONFIG = """
use ROLE : {roles}
CONDOR_HOST = {manager}
NETWORK_INTERFACE = {address}
NETWORK_HOSTNAME = {name}
TRUST_DOMAIN = lab
UID_DOMAIN = lab
TRUST_UID_DOMAIN = true
NUM_CPUS = 2
MEMORY = 4096

# By default both of these would alter the machine.
ENABLE_KERNEL_TUNING = false
BASE_CGROUP =

# Seconds where a real pool takes minutes.
NEGOTIATOR_INTERVAL = 2
NEGOTIATOR_MIN_INTERVAL = 1
NEGOTIATOR_CYCLE_DELAY = 1
SCHEDD_MIN_INTERVAL = 1
SCHEDD_INTERVAL = 5
UPDATE_INTERVAL = 5
PERIODIC_EXPR_INTERVAL = 2
RUNBENCHMARKS = false
"""
TEST_CONFIG = "/etc/condor/config.d/90-test"


class Condor(Cluster):
    """`config` is added to every host's configuration before the daemons start."""

    log_patterns = ("var/log/condor/*Log*",)

    def __init__(self, *, nodes=3, config="", shared_home=False):
        require_namespaces()
        root = root_of(os.environ.get("DIALBACK_LAB_CONDOR", "condor-trixie"))
        if not root.exists():
            raise Unavailable(f"no HTCondor in {root}; run `python -m tests.lab.prepare {root.name}`")
        super().__init__(nodes=nodes, config=config, shared_home=shared_home, root=root)

    def configure(self, host, config, *, restart=True, wait=True):
        """Adds to a host's configuration. Say `wait=False` if it will keep the host out of the pool."""
        host.write(TEST_CONFIG, f"{host.read(TEST_CONFIG)}{config}\n")
        if restart:
            self.restart(host, wait=wait)
        else:
            host.root("condor_reconfig")

    def add_gpus(self, host, *gpus):
        """Each is (capability, memory in MB). The startd advertises and assigns them; there is no device."""
        names = [f"GPU-{number:04x}" for number in range(len(gpus))]
        described = (
            f'{name.replace("-", "_")} = [Id="{name}"; Capability={capability}; GlobalMemoryMb={memory}]\n'
            for name, (capability, memory) in zip(names, gpus, strict=True)
        )
        host.write("/etc/condor/gpus", f'DetectedGPUs = "{", ".join(names)}"\n{"".join(described)}')
        self.configure(host, "MACHINE_RESOURCE_INVENTORY_GPUs = /bin/cat /etc/condor/gpus")

    def start(self, host, *, wait=True):
        start_daemon(host, "condor_master")
        if wait:
            self._await(self._joining_with(host, "condor_startd"))

    def stop(self, host):
        """Shuts a host's daemons down. A node takes its slots out of the pool as it goes."""
        stop_daemons(host, "condor_master", "QUIT")
        stop_daemons(host, "condor_", "KILL")

    def machines(self):
        """The names of the nodes that the pool knows now."""
        return set(self._ask("condor_status", "-af", "Machine"))

    def jobs(self):
        """The ids of the jobs in the queue."""
        return self.login.root("condor_q", "-allusers", "-af:j", "Owner").stdout.split()[::2]

    def submit(self, description):
        """Submits as alice, from her home, and returns the cluster's number."""
        done = self.login.run("condor_submit", "-terse", "-", input=description, check=True)
        return done.stdout.split(".")[0]

    def _bring_up(self, config):
        lend_system_python(self.login)
        key, token = os.urandom(64), None
        for host in self.members:
            roles = "CentralManager, Submit" if host is self.login else "Execute"
            places = {"manager": scheduler_address(self.login), "address": scheduler_address(host)}
            host.write("/etc/condor/config.d/10-lab", POOL_CONFIG.format(roles=roles, name=host, **places))
            host.write(TEST_CONFIG, f"{config}\n")
            host.write("/etc/condor/passwords.d/POOL", key, mode=0o600)
            token = token or host.root("condor_token_create", "-identity", "condor@lab").stdout
            host.write("/etc/condor/tokens.d/pool", token, mode=0o600)
            host.root("install", "-d", "-o", "condor", "-g", "condor", "/run/condor", "/run/lock/condor")
        for host in self.members:
            self.start(host, wait=False)
        self._await(self.nodes)

    def _await(self, nodes):
        self._wait_until(lambda: self._ask("condor_status", "-schedd", "-af", "Name"), "the schedd")
        names = {node.name for node in nodes}
        self._wait_until(lambda: names <= self.machines(), f"{sorted(names)} to join the pool")

    def _ask(self, *command):
        return self.login.root(*command, check=False).stdout.split()


def lend_system_python(host):
    """A virtual environment made from the machine's own Python needs that one, not Debian 13's."""
    if sys.base_prefix == "/usr":
        host.expose(Path(sys.executable).resolve())
        host.expose(sysconfig.get_path("stdlib"))
        host.use_python(sys.executable)
