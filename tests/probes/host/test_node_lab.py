"""Faults of folders, mounts, limits and the user: each on a node of its own, beside healthy nodes."""

import signal
from types import SimpleNamespace

import pytest

from tests.lab import Pbs, pythons
from tests.lab.machine import wait_until
from tests.probes.host.staging import PROBES, about_node, cpu, fuse, hide_other_users, hosts, limit, proof

EXPECTED = {
    "healthy": set(),
    "hidepid": set(),
    "livefuse": set(),
    "full": {("fs.full", "error")},
    "inodes": {("fs.full", "warning")},
    "tight": {("fs.full", "warning")},
    "readonly": {("fs.not-writable", "warning")},
    "rohome": {("fs.not-writable", "warning")},
    "notours": {("fs.not-writable", "warning")},
    "notmpdir": {("fs.not-writable", "warning")},
    "noexec": {("fs.noexec", "warning")},
    "hardened": {("fs.noexec", "info")},
    "longest": set(),
    "toolong": {("fs.tmpdir-too-long", "warning")},
    "otherhome": {("fs.not-shared", "warning")},
    "nohome": {("node.user-unknown", "error")},
    "nouser": {("node.user-unknown", "error")},
    "noproc": {("procd.process-info", "error")},
    "nofork": {("procd.fork-limit", "error")},
    "fewfiles": {("node.limit", "warning")},
    "stopped": {("fs.hung", "warning")},
    "frozen": {("fs.hung", "error")},
    "stoppedrun": {("fs.hung", "error")},
    "frozenrun": {("fs.hung", "error")},
    "deadfuse": {("fs.hung", "warning")},
    "otheros": {("node.differs", "warning")},
    "nodata": {("node.differs", "warning")},
}
BIND = "import os, socket; socket.socket(socket.AF_UNIX).bind(os.environ['TMPDIR'] + '/' + 'x' * 31)"


def stage(n):
    hide_other_users(n.hidepid)
    fuse(n.livefuse, "/mnt/project")
    n.full.tmpfs("/tmp", "size=4k,mode=1777")
    n.full.write("/tmp/filler", "x" * 4096)
    n.full.tmpfs("/var/tmp", "ro")
    n.inodes.tmpfs("/tmp", "nr_inodes=1,mode=1777")
    n.tight.tmpfs("/tmp", "size=1m,mode=1777")
    n.readonly.tmpfs("/tmp", "ro")
    n.rohome.root("mount", "--bind", "/home/alice", "/home/alice")
    n.rohome.root("mount", "-o", "remount,bind,ro", "/home/alice")
    n.notours.tmpfs("/tmp", "mode=755")
    n.notmpdir.setenv(TMPDIR="/var/tmp/gone")
    n.noexec.tmpfs("/tmp", "noexec,mode=1777")
    n.hardened.tmpfs("/tmp", "noexec,mode=1777")
    n.hardened.setenv(TMPDIR="/var/tmp")
    for node, length in ((n.longest, 75), (n.toolong, 76)):
        node.setenv(TMPDIR="/tmp/".ljust(length, "t"))
        node.run("mkdir", node.environment["TMPDIR"], check=True)
    n.otherhome.tmpfs("/home/alice")
    n.nohome.hide("/home")
    n.nouser.root("sed", "-i", "/^alice:/d", "/etc/passwd")
    n.noproc.hide("/proc")
    limit(n.nofork, "--nproc=1")
    limit(n.fewfiles, "--nofile=256:")
    fuse(n.stopped, "/mnt/project").send_signal(signal.SIGSTOP)
    fuse(n.frozen, "/mnt/scratch", swallows=True)
    n.frozen.setenv(TMPDIR="/mnt/scratch/job")
    fuse(n.stoppedrun, "/home/alice/runs").send_signal(signal.SIGSTOP)
    fuse(n.frozenrun, "/home/alice/runs", swallows=True)
    dead = fuse(n.deadfuse, "/mnt/dead")
    dead.kill()
    dead.wait()
    n.otheros.write("/etc/os-release", 'ID="rocky"\nVERSION_ID="8.9"\n')


@pytest.fixture(scope="module")
def cluster(open_lab):
    with open_lab(shared_home=True) as lab:
        login, nodes = hosts(lab, EXPECTED)
        for name, node in nodes.items():
            if name != "nodata":
                node.tmpfs("/data")
        login.run("mkdir", "runs", check=True)
        stage(SimpleNamespace(**nodes))
        yield SimpleNamespace(
            report=lab.probe(login, nodes, *PROBES, "--dir", "runs/all"), login=login, **nodes
        )


@pytest.mark.parametrize("name", EXPECTED)
def test_each_node_has_its_own_fault_and_no_other(cluster, name):
    assert about_node(cluster.report, name) == EXPECTED[name], cluster.report.text()


@pytest.mark.parametrize(
    ("name", "code", "words"),
    [
        ("full", "fs.full", "No space left on device"),
        ("inodes", "fs.full", "0 inodes free"),
        ("readonly", "fs.not-writable", "Read-only file system"),
        ("notours", "fs.not-writable", "Permission denied"),
        ("nofork", "procd.fork-limit", "ulimit -u is 1,"),
        ("stopped", "fs.hung", "no answer in 5 s"),
        ("frozen", "fs.hung", "it holds scratch, /mnt/scratch/job"),
        ("stoppedrun", "fs.hung", "it holds the run folder"),
        ("deadfuse", "fs.hung", "not connected"),
        ("nodata", "node.differs", "/data"),
        ("fewfiles", "node.limit", "256"),
    ],
)
def test_the_evidence_says_what_was_seen(cluster, name, code, words):
    assert words in proof(cluster.report.finding(code, node=name))


def test_a_limit_that_the_job_may_raise_comes_with_the_command(cluster):
    fix = cluster.report.finding("node.limit", node="fewfiles")["fix"]
    script = f"ulimit -S -n 256 && {fix.split('`')[1]} && ulimit -n"

    assert int(cluster.fewfiles.run("sh", "-c", script, check=True).stdout) >= 1024


@pytest.mark.parametrize("name", ["inodes", "readonly", "notmpdir", "toolong", "healthy", "hardened"])
def test_the_one_prelude_gives_each_node_a_tmpdir_that_works(cluster, name):
    script = (
        f'set -eu\n{cluster.report.json["remedy"]["prelude"]}\ncd "${{TMPDIR:-/tmp}}"; rm "$(mktemp)"; pwd'
    )

    place = getattr(cluster, name).run("sh", "-c", script, check=True).stdout.strip()

    assert place == ("/var/tmp" if name in ("inodes", "readonly", "hardened") else "/tmp")


def test_a_read_only_run_folder_is_not_blamed_on_tmpdir(cluster):
    assert "--dir" in cluster.report.finding("fs.not-writable", node="rohome")["fix"]


def test_a_pilot_in_a_batch_job_ignores_an_htcondor_that_it_merely_sees(lab):
    node = lab.host("n1", eth0="10.1.0.11/24")
    config = "echo DAEMON_LIST = STARTD; echo USE_PROCD = true; echo PROCD = /gone; echo LOCK = /tmp"
    node.write("/usr/local/bin/condor_config_val", f"#!/bin/sh\n{config}\n", mode=0o755)

    def blames_procd(**env):
        return "procd.binary" in node.run("probe-agent", "check", "--format", "json", env=env).stdout

    assert [blames_procd(), blames_procd(SLURM_JOB_ID="5"), blames_procd(PBS_JOBID="5.a")] == [
        True,
        False,
        False,
    ]


def test_the_limit_on_tmpdir_is_the_kernels(cluster):
    assert cluster.longest.run("python3", "-c", BIND).returncode == 0
    assert "too long" in cluster.toolong.run("python3", "-c", BIND).stderr


@pytest.mark.parametrize("name", ["stopped", "stoppedrun", "frozen", "frozenrun", "nofork", "noproc"])
def test_the_job_reports_and_ends_all_the_same(cluster, name):
    assert "network" in cluster.report.nodes[name]["via"]
    outputs = cluster.login.path(cluster.report.dir).glob("output/*.out")
    (output,) = [text for path in outputs if f"started {name}\n" in (text := path.read_text())]
    assert "@dialback-note exit 0" in output


def test_nothing_is_left_behind(cluster):
    for node in (cluster.healthy, cluster.full, cluster.noexec, cluster.stopped):
        assert not list(node.path("/tmp").glob(".dialback*"))
        wait_until(lambda node=node: not node.processes(), "the agent's processes to end", timeout=20)
    assert not list(cluster.login.path(".").rglob(".dialback*"))


def test_a_healthy_cluster_of_two_generations_stays_quiet(lab):
    login, nodes = hosts(lab, ["old1", "new1", "new2", "new3"])
    cpu(login, "Newer", "avx avx2 avx512f")
    for name, node in nodes.items():
        cpu(node, *(("Older", "avx") if name == "old1" else ("Newer", "avx avx2 avx512f")))
        hide_other_users(node)
    fuse(login, "/archive")
    nodes["old1"].use_python(pythons.oldest())
    limit(nodes["old1"], "--nofile=256")

    report = lab.probe(login, nodes, *PROBES)

    assert report.verdict == "ok", report.text()
    assert "avx2 and avx512f" in proof(report.finding("node.differs", node="old1", subject="CPU flags"))
    assert "/archive" in report.finding("node.differs", subject="mounts", severity="info")["summary"]
    assert report.finding("node.limit", severity="info")["nodes"] == ["old1"]
    assert "2 CPU models" in report.text()


def test_outliers_and_what_they_have_in_common(lab):
    login = lab.host("login", eth0="10.1.0.1/16")
    racks = {"r1n1": "1.1", "r1n2": "1.2", "r1n3": "1.3", "r12n1": "4.1", "r12n2": "4.2"}
    nodes = {name: lab.host(name, eth0=f"10.1.{end}/16", dialback=False) for name, end in racks.items()}
    for name, node in nodes.items():
        cpu(node, "Same", "avx" if name == "r1n2" else "avx avx2")
    for name in ("r12n1", "r12n2"):
        nodes[name].tmpfs("/tmp", "ro")
    nodes["r1n3"].use_python(pythons.oldest())

    report = lab.probe(login, nodes, *PROBES)

    common = proof(report.finding("fs.not-writable"))
    assert "all in 10.1.4.0/24" in common
    assert "begin with r12n," in common
    assert "kernel" not in common
    assert report.finding("node.differs", subject="CPU flags", severity="warning")["nodes"] == ["r1n2"]
    assert report.finding("node.differs", subject="Python", severity="warning")["nodes"] == ["r1n3"]


def test_homes_that_no_node_has_are_a_warning_and_a_full_run_folder_an_error(lab):
    login, nodes = hosts(lab, ["n1"])
    nodes["n1"].hide("/home")
    login.tmpfs("/work-area")
    folder = "/work-area/run"
    login.coordinator("generate", *lab.shell_options(nodes), *PROBES, "--dir", folder, check=True)
    nodes["n1"].tmpfs(folder, "size=4k")
    for marker in login.path(folder).glob("inbox/*"):  # the node's view of the same folder, with no room
        nodes["n1"].write(f"{folder}/inbox/{marker.name}", "x" * 4096)
    nodes["n1"].root("chown", "-R", "alice", folder)

    report = login.report("resume", folder)

    assert about_node(report) == {("node.user-unknown", "warning"), ("fs.full", "error")}, report
    assert report.finding("fs.full")["subject"] == folder


def test_another_folder_at_the_working_path_is_noticed_without_a_marker(lab):
    login, nodes = hosts(lab, ["n1"])
    login.tmpfs("/project")
    nodes["n1"].root("mkdir", "/project")

    report = lab.probe(login, nodes, "--probes", "folders", cwd="/project")

    assert report.finding("fs.not-shared", subject="/project")["certainty"] == "likely"
    assert report.finding("fs.not-shared", subject="/home/alice")["certainty"] == "confirmed"
    assert report.verdict == "ok"


def test_a_scratch_that_takes_no_pipe(lab):
    login, nodes = hosts(lab, ["n1"])
    fuse(nodes["n1"], "/mnt/share")
    nodes["n1"].setenv(TMPDIR="/mnt/share")

    report = lab.probe(login, nodes, "--probes", "procd")

    assert "not permitted" in proof(report.finding("procd.address", subject="scratch"))


@pytest.mark.parametrize("root", [False, True])
def test_an_ordinary_machine_is_ok(lab, root):
    machine = lab.host("desk", eth0="10.1.0.1/24")

    report = machine.report("run", "--scheduler", "local", *PROBES, root=root)

    assert (report.verdict, about_node(report)) == ("ok", set()), report


def test_slurm_without_htcondor_or_kvm_names_only_a_lost_home(slurm):
    hide_other_users(slurm.nodes[0])
    slurm.nodes[2].tmpfs("/home/alice", "uid=47101,mode=755")

    report = slurm.login.report("run", "--nodes", "all", "--dial-timeout", "2", *PROBES)

    assert about_node(report, "n1") == about_node(report, "n2") == set(), report
    assert about_node(report, "n3") == {("fs.not-shared", "error")}, report
    assert list(report.checked("procd", "passed")) == ["n1", "n2", "n3"]


def test_pbs_without_htcondor_or_kvm_stays_quiet(open_lab):
    with open_lab(Pbs, nodes=1) as pbs:
        report = pbs.login.report("run", "--nodes", "all", "--dial-timeout", "2", *PROBES)

    assert (report.verdict, about_node(report)) == ("ok", set()), report
