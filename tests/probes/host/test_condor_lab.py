"""The ProcD and VM probes, in a real HTCondor pool."""

import json
from types import SimpleNamespace

import pytest

from probes.host import procd
from tests.lab import Condor
from tests.lab.prepare import condor_root
from tests.probes.host.staging import PROBES, about_node, hide_other_users, proof

PROCD = "/usr/sbin/condor_procd"
VM_CONFIG = """
VM_TYPE = kvm
VM_MEMORY = 2000
VM_NETWORKING = true
VM_NETWORKING_TYPE = bridge
VM_NETWORKING_BRIDGE_INTERFACE = {}
"""
# Debian has no vm-gahp. This answers the startd's test as one does, so that the startd itself makes the ad.
GAHP = """#!/bin/sh
echo 'VM_GAHP_VERSION = "0.1"'; echo 'VM_Type = "kvm"'; echo 'VM_Memory = 2000'
echo 'VM_Networking = true'; echo 'VM_Networking_Types = "bridge"'
"""


def equip_for_vms(node):
    node.write("/usr/sbin/condor_vm-gahp", GAHP, mode=0o755)
    node.root("mknod", "--mode=600", "/dev/kvm", "c", "1", "3")  # a harmless device, closed to the job
    node.write("/run/libvirt/libvirt-sock", "")
    node.isolated_interface("br0", "192.168.122.1/24")


def reconfigure(node, config):
    """For the next start of the daemons."""
    node.write("/etc/condor/config.d/95-later", config + "\n")


@pytest.fixture(scope="module")
def pool(open_lab):
    with open_lab(Condor, nodes=5) as pool:
        good, nobody, claims, bridgeless, broken = pool.nodes
        for node in (good, bridgeless):
            equip_for_vms(node)
        changes = {
            good: VM_CONFIG.format("br0"),
            nobody: "UID_DOMAIN = elsewhere\nTRUST_UID_DOMAIN = false",
            claims: VM_CONFIG.format("eth0"),
            bridgeless: VM_CONFIG.format("eth0"),
        }
        for node, config in changes.items():
            pool.configure(node, config)
        claims.root("condor_update_machine_ad", claims.write("/tmp/claim.ad", "HasVM = true\n"))
        hide_other_users(nobody)
        broken.root("mv", PROCD, f"{PROCD}.gone")
        report = pool.login.report("run", "--nodes", "all", "--dial-timeout", "2")
        yield SimpleNamespace(lab=pool, report=report)


def test_jobs_with_no_path_to_the_login_node_or_shared_files_stay_quiet(pool):
    assert about_node(pool.report, "n1") == about_node(pool.report, "n2") == set(), pool.report.text()
    assert "as user nobody" in pool.lab.nodes[1].read("/var/log/condor/StarterLog.slot1_1")


def test_a_private_procd_is_started_and_stopped(pool):
    lines = map(json.loads, pool.report.host.read(f"{pool.report.dir}/results.jsonl").splitlines())
    results = [line["result"] for line in lines if line["result"]]
    started = {
        each["node"] for each in results if each["observations"]["procd"]["checks"]["trial"] == procd.STARTED
    }
    assert len(started) >= 4
    assert {"n1", "n2"} <= pool.report.checked("procd", "passed").keys()
    assert not any("condor_procd" in command for command in pool.lab.nodes[0].processes().values())


def test_a_binary_that_vanished_under_running_daemons_is_a_warning(pool):
    assert about_node(pool.report, "n5") == {("procd.binary", "warning")}
    assert f"{PROCD}: No such file" in proof(pool.report.finding("procd.binary"))


def test_a_slot_that_claims_vms_without_the_attributes(pool):
    finding = pool.report.finding("vm.not-advertised")
    lacking = {each["subject"] for each in pool.report.matching("vm.prerequisite", node="n3")}

    assert (finding["nodes"], finding["severity"]) == (["n3"], "error")
    assert lacking == {"/dev/kvm", "vm-gahp", "libvirt", "bridge"}


def test_a_bridge_interface_that_is_no_bridge(pool):
    finding = pool.report.finding("vm.prerequisite", node="n4")

    assert "eth0, which is not a bridge" in proof(finding)
    assert "HasVM = true" in proof(finding)


def test_naming_the_vm_probe_checks_nodes_that_are_not_set_up_for_vms(pool):
    report = pool.lab.login.report("run", "--nodes", "n1,n2", "--dial-timeout", "2", "--probes", "vm")

    assert about_node(report, "n1") == set()
    assert report.finding("vm.prerequisite", subject="VM_TYPE", severity="error")["nodes"] == ["n2"]


def test_nodes_whose_htcondor_cannot_start_are_diagnosed_through_a_launcher(open_lab):
    expected = {
        "stopped": set(),
        "mode": {("procd.binary", "error")},
        "library": {("procd.binary", "error")},
        "address": {("procd.address", "error")},
        "lock": {("procd.address", "error")},
        "log": {("fs.not-writable", "error")},
        "noproc": {("procd.process-info", "error")},
        "unused": set(),
        "cgroup": {("cgroup.unusable", "warning")},
        "delegated": set(),
    }
    with open_lab(Condor, nodes=0) as pool:
        nodes = {
            name: pool.host(name, root=condor_root(), eth0=f"10.1.0.{number}/24", dialback=False)
            for number, name in enumerate(expected, 11)
        }
        for node in nodes.values():
            node.write("/etc/condor/config.d/10-role", "use ROLE : Execute\nBASE_CGROUP =\n")
        n = SimpleNamespace(**nodes)
        n.mode.root("chmod", "644", PROCD)
        n.library.root("sed", "-i", "s/libc.so.6/libq.so.6/", PROCD)
        reconfigure(n.address, "PROCD_ADDRESS = /no/such/pipe")
        n.lock.tmpfs("/run/lock/condor", "ro")
        reconfigure(n.log, "PROCD_LOG = /no/such/ProcLog")
        n.noproc.hide("/proc")
        n.unused.root("rm", PROCD)
        reconfigure(n.unused, "USE_PROCD = false")
        for node, controllers in ((n.cgroup, "cpu io pids"), (n.delegated, "cpu io memory pids")):
            reconfigure(node, "BASE_CGROUP = htcondor")
            node.tmpfs("/sys/fs/cgroup")
            node.write("/sys/fs/cgroup/cgroup.controllers", controllers)

        report = pool.probe(pool.login, nodes, *PROBES)

        ordinary = {("fs.not-shared", "info")}
        assert {name: about_node(report, name) - ordinary for name in nodes} == expected, report.text()
        assert "libq.so.6" in proof(report.finding("procd.binary", node="library"))
        assert "getProcInfo failed on own PID" in proof(report.finding("procd.process-info"))
        assert not list(n.stopped.path("/tmp").iterdir())
