"""A real Grid Engine cluster with a shared /home, from Debian's packages. The login host runs the qmaster."""

import re

from tests.lab.cluster import Cluster, start_daemon, stop_daemons
from tests.lab.machine import Unavailable, require_namespaces
from tests.lab.prepare import GRID_ENGINE, root_of

ROOT, SPOOL, PROGRAMS = "/var/lib/gridengine", "/var/spool/gridengine", "/usr/lib/gridengine"
VARIABLES = {"SGE_ROOT": ROOT, "SGE_CELL": "default"}
_ADMIN = ("env", *(f"{name}={value}" for name, value in VARIABLES.items()))
_INSTALL = f"""
cp -a /opt/packages/var/lib/gridengine /var/lib
cp -a /opt/packages/etc/csh* /etc
cp /opt/packages/usr/lib/*/libjemalloc.so.2 /usr/lib
ln -sf /opt/packages/bin/tcsh /bin/csh
ln -sf /opt/packages/bin/tcsh /bin/tcsh
ln -s {PROGRAMS}/q* {PROGRAMS}/sge_* /usr/local/bin
mkdir -p {ROOT}/default/common {SPOOL}/qmaster/job_scripts {SPOOL}/spooldb {SPOOL}/execd
echo login > {ROOT}/default/common/act_qmaster
sed 's/sgeadmin/none/; s,/usr/sbin,{PROGRAMS},' /usr/share/gridengine/default-bootstrap \\
    > {ROOT}/default/common/bootstrap
printf 'sge_qmaster 6444/tcp\\nsge_execd 6445/tcp\\n' >> /etc/services
"""
_GLOBAL = {
    "load_report_time": "00:00:02",
    "mailer": "/bin/true",
    "reporting_params": "accounting=true reporting=false flush_time=00:00:01 accounting_flush_time=00:00:00",
}
_SCHEDULER = {
    "schedd_job_info": "true",
    "schedule_interval": "0:0:2",
    "flush_submit_sec": "1",
    "flush_finish_sec": "1",
    "job_load_adjustments": "NONE",
}


class GridEngine(Cluster):
    """The queue all.q has two slots on each node, and Grid Engine's defaults: csh, whatever `#!` says.

    The parallel environments are mpi (fills nodes up), smp (one node) and spread (round robin).
    Its daemons find one another by name, and so talk over eth0.
    """

    log_patterns = ("var/spool/gridengine/qmaster/messages", "var/spool/gridengine/execd/*/messages")

    def __init__(self, *, nodes=3, shared_home=True):
        require_namespaces()
        if not root_of(GRID_ENGINE).exists():
            raise Unavailable(f"no Grid Engine in {root_of(GRID_ENGINE)}; run `python -m tests.lab.prepare`")
        super().__init__(nodes=nodes, config="", shared_home=shared_home)

    def admin(self, *command, **options):
        """Runs qconf, qmod or the like as the manager."""
        return self.login.root(*_ADMIN, *command, **options).stdout

    def load(self, option, text="", **settings):
        """`qconf OPTION FILE`, where the file is `text` with these settings changed or added."""
        for name, value in settings.items():
            text = re.sub(rf"(?m)^{name}\s.*\n", "", text.replace("\\\n", "")) + f"{name} {value}\n"
        self.admin("qconf", option, self.login.write("/tmp/global", text))

    def configure(self, **settings):
        self.load("-Mconf", self.admin("qconf", "-sconf"), **settings)

    def configure_scheduler(self, **settings):
        self.load("-Msconf", self.admin("qconf", "-ssconf"), **settings)

    def configure_queue(self, name="all.q", **settings):
        self.load("-Mq", self.admin("qconf", "-sq", name), **settings)

    def add_queue(self, name, **settings):
        plain = {"hostlist": "@allhosts", "slots": 2, "load_thresholds": "NONE", "pe_list": "mpi smp spread"}
        plain["shell"] = "/bin/csh"  # Debian alone has changed the default
        self.load("-Aq", self.admin("qconf", "-sq"), qname=name, **plain | settings)

    def add_resource(self, line):
        """A line of `qconf -sc`."""
        self.load("-Mc", f"{self.admin('qconf', '-sc')}{line}\n")

    def start(self, host, *, wait=True):
        start_daemon(host, *_ADMIN, self._daemon(host))
        if wait:
            self._await(self._joining_with(host, "sge_execd"))

    def stop(self, host):
        """Stops the qmaster, or a node's daemon."""
        stop_daemons(host, self._daemon(host), "KILL")

    def jobs(self):
        """The ids of the jobs that have not finished."""
        return list(dict.fromkeys(re.findall(r"(?m)^ *(\d+) ", self.admin("qstat", "-u", "*"))))

    def submit(self, script, *options):
        """Submits as alice, from her home, and returns the job's id."""
        return self.login.run("qsub", "-terse", *options, input=script, check=True).stdout.strip()

    def _daemon(self, host):
        return "sge_qmaster" if host is self.login else "sge_execd"

    def _bring_up(self, config):
        packages = root_of(GRID_ENGINE)
        for host in self.members:
            host.expose(packages, "/opt/packages")
            host.root("ln", "-s", f"/opt/packages{PROGRAMS}", "/usr/lib")
            host.root("ln", "-s", "/opt/packages/usr/share/gridengine", "/usr/share")
            host.root("sh", "-ec", _INSTALL)
            host.setenv(**VARIABLES)
        self.admin("/usr/share/gridengine/scripts/init_cluster", ROOT, "default", f"{SPOOL}/spooldb", "root")
        self.start(self.login, wait=False)
        self._wait_until(lambda: self.admin("qconf", "-sh", check=False), "the qmaster")
        names = ",".join(map(str, self.nodes))
        self.admin("qconf", "-as", "login", "-ah", names)
        self.configure(**_GLOBAL)
        self.configure_scheduler(**_SCHEDULER)
        self.load("-Ahgrp", group_name="@allhosts", hostlist=names.replace(",", " "))
        example = self.login.read("/usr/share/gridengine/util/resources/pe/mpi")
        for name, rule in {"mpi": "$fill_up", "smp": "$pe_slots", "spread": "$round_robin"}.items():
            self.load("-Ap", example, pe_name=name, allocation_rule=rule)
        self.add_queue("all.q")
        for node in self.nodes:
            self.start(node, wait=False)
        self._await(self.nodes)

    def _await(self, nodes):
        def answering():
            unknown = self.admin("qselect", "-qs", "u", check=False).split()
            return self.admin("qselect", check=False) and not {f"all.q@{n}" for n in nodes} & {*unknown}

        self._wait_until(answering, f"{nodes} to answer")
