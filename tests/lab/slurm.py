"""A real Slurm cluster with a shared /home. The login host runs the controller."""

import os
from pathlib import Path

from tests.lab.cluster import Cluster, scheduler_address, start_daemon, stop_daemons
from tests.lab.condor import lend_system_python
from tests.lab.machine import Unavailable, program, require_namespaces
from tests.lab.prepare import root_of
from tests.lab.system import PBS_COMMANDS, SLURM_COMMANDS

CONFIG = """
ClusterName=lab
SlurmctldHost=login({controller})
SlurmUser=root
StateSaveLocation=/var/spool/slurmctld
SlurmdSpoolDir=/var/spool/slurmd
SlurmctldLogFile=/var/log/slurmctld.log
SlurmdLogFile=/var/log/slurmd.log
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
ReturnToService=2
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides

# No cgroups: they are the machine's.
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none

{nodes}
PartitionName=short Nodes=ALL Default=YES MaxTime=60 State=UP
"""
CONFIG_FILE = "/etc/slurm/slurm.conf"
ACCOUNTING = """
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost={host}
AccountingStorageEnforce=associations,limits,qos
"""
DATABASE_CONFIG = """
DbdHost=login
SlurmUser=root
LogFile=/var/log/slurmdbd.log
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=root
"""
DATABASE = """
mkdir -p /run/mysqld
set -- --no-defaults --user=root --datadir=/run/database --innodb-log-file-size=8M --innodb-use-native-aio=0
mariadb-install-db "$@" --skip-test-db
mariadbd "$@" --skip-grant-tables --bind-address=127.0.0.1 &
"""


class Slurm(Cluster):
    """`config` is added to slurm.conf before the daemons start. Each node has two CPUs."""

    log_patterns = ("var/log/slurm*.log",)
    cgroup_plugin = "cgroup/v1"  # Detection would find none.

    def __init__(self, *, nodes=3, config="", shared_home=True):
        for name, package in {"slurmctld": "slurm-wlm", "slurmd": "slurm-wlm", "munged": "munge"}.items():
            program(name, package)
        super().__init__(nodes=nodes, config=config, shared_home=shared_home, commands=SLURM_COMMANDS)

    def configure(self, config):
        """Adds to slurm.conf, which Slurm wants the same everywhere, and restarts every daemon."""
        for host in [*self.nodes, self.login]:
            self.stop(host)
            host.write(CONFIG_FILE, f"{host.read(CONFIG_FILE)}{config}\n")
        self._start_all()

    def start(self, host, *, wait=True):
        start_daemon(host, "slurmctld" if host is self.login else "slurmd")
        if wait:
            self._await(self._joining_with(host, "slurmd"))

    def stop(self, host):
        """Stops the controller or a node's daemon. Slurm takes minutes to notice that a node has gone."""
        stop_daemons(host, ("slurmctld", "slurmscriptd", "slurmd"), "TERM")

    def install_qsub_wrappers(self):
        """Gives the login host the qsub, qstat and pbsnodes that Slurm ships."""
        program("qsub", "slurm-wlm-torque")
        for name in PBS_COMMANDS:
            self.login.write(f"/usr/bin/{name}", Path("/usr/bin", name).read_bytes(), mode=0o755)

    def jobs(self):
        """The ids of the jobs that wait or run."""
        return self.login.root("squeue", "--noheader", "--format=%i").stdout.split()

    def submit(self, script, *options):
        """Submits as alice, from her home, and returns the job's id."""
        return self.login.run("sbatch", "--parsable", *options, input=script, check=True).stdout.strip()

    def _bring_up(self, config):
        nodes = [f"NodeName={n} NodeAddr={scheduler_address(n)} CPUs=2 RealMemory=4096" for n in self.nodes]
        settings = CONFIG.format(controller=scheduler_address(self.login), nodes="\n".join(nodes))
        key = os.urandom(128)
        for host in self.members:
            host.write(CONFIG_FILE, f"{settings}{config}\n")
            host.write("/etc/slurm/cgroup.conf", f"CgroupPlugin={self.cgroup_plugin}\n")
            host.write("/run/munge/key", key, mode=0o600)
            for folder in ("slurmctld", "slurmd"):
                host.path(f"/var/spool/{folder}").mkdir()
            files = [f"--{kind}-file=/run/munge/{kind}" for kind in ("key", "log", "seed")]
            start_daemon(host, "munged", *files)
        self._start_database()
        self._start_all()

    def _start_database(self):
        pass

    def _start_all(self):
        self.start(self.login)
        for node in self.nodes:
            self.start(node, wait=False)
        self._await(self.nodes)

    def _await(self, nodes):
        def answering():
            done = self.login.root("sinfo", "--noheader", "--Node", "--format=%N %t", check=False)
            states = dict(line.split() for line in done.stdout.splitlines())
            silent = {name for name, state in states.items() if state.startswith("unk") or "*" in state}
            return states and silent.isdisjoint(map(str, nodes))

        self._wait_until(answering, f"the controller and {nodes}")


class AccountedSlurm(Slurm):
    """Debian 13's Slurm, with accounts, QOS and their limits. alice belongs to the account `lab`."""

    cgroup_plugin = "disabled"

    def __init__(self, *, nodes=3, config="", shared_home=True):
        require_namespaces()
        name = os.environ.get("DIALBACK_LAB_SLURM", "slurm-trixie")
        if not root_of(name).exists():
            raise Unavailable(f"no Slurm in {root_of(name)}; run `python -m tests.lab.prepare {name}`")
        Cluster.__init__(self, nodes=nodes, config=config, shared_home=shared_home, root=root_of(name))

    def sacctmgr(self, *commands):
        for command in commands:
            self.login.root("sacctmgr", "--immediate", *command.split())

    def _bring_up(self, config):
        lend_system_python(self.login)
        for host in self.members:
            host.path("/run/munge").mkdir(exist_ok=True)
        super()._bring_up(ACCOUNTING.format(host=scheduler_address(self.login)) + config)

    def _start_database(self):
        login = self.login
        start_daemon(login, "sh", "-c", DATABASE)
        self._wait_until(lambda: login.path("/run/mysqld/mysqld.sock").exists(), "MariaDB")
        login.write("/etc/slurm/slurmdbd.conf", DATABASE_CONFIG, mode=0o600)
        (older_client,) = login.path("/usr/lib/debian12/usr/lib").iterdir()
        start_daemon(
            login, "env", f"LD_LIBRARY_PATH=/usr/lib/debian12/usr/lib/{older_client.name}", "slurmdbd"
        )
        self._wait_until(
            lambda: not login.root("sacctmgr", "list", "qos", check=False).returncode, "slurmdbd"
        )
        self.sacctmgr("add cluster lab", "add account lab", "add user alice account=lab")
