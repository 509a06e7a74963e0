"""Settings that do not fit the node. The real tool fails with each, and works after the printed line."""

import sys

import pytest

from coordinator.diagnosis.job.bad_settings import _SELECTORS
from probes.network.records import LocalAddress

ONLY = ("--probes", "job_settings")
GLOO = "from torch.distributed import ProcessGroupGloo as G, HashStore; G(HashStore(), 0, 1)"
LOCAL = [LocalAddress("lo", "127.0.0.1", 8), LocalAddress("eth0", "10.1.0.2", 24)]
LOCAL += [LocalAddress("eth1", "10.3.0.2", 24), LocalAddress("ib0", "10.2.0.2", 24)]


@pytest.mark.parametrize(
    ("variable", "value", "selected"),
    [
        ("NCCL_SOCKET_IFNAME", "eth", "eth0 eth1"),
        ("NCCL_SOCKET_IFNAME", "=eth", ""),
        ("NCCL_SOCKET_IFNAME", "=eth1,hsn0", "eth1"),
        ("NCCL_SOCKET_IFNAME", "^eth,lo", "ib0"),
        ("NCCL_SOCKET_IFNAME", "^=eth,lo", "eth0 eth1 ib0"),
        ("GLOO_SOCKET_IFNAME", "eth0,ib0", "eth0 ib0"),
        ("GLOO_SOCKET_IFNAME", "eth0,hsn0", ""),
        ("GLOO_SOCKET_IFNAME", "eth", ""),
        ("GLOO_SOCKET_IFNAME", "^lo", ""),
        ("TP_SOCKET_IFNAME", "eth0,ib0", ""),
        ("OMPI_MCA_btl_tcp_if_include", "hsn0,10.2.0.0/16,9/x", "ib0"),
        ("OMPI_MCA_oob_tcp_if_exclude", "lo,10.0.0.0/8", ""),
    ],
)
def test_each_tool_has_its_own_rules(variable, value, selected):
    assert [each.interface for each in _SELECTORS[variable](value, LOCAL)] == selected.split()


def bad(report):
    return {finding["subject"]: finding["nodes"] for finding in report.matching("env.bad-setting")}


def two_nodes(lab):
    login = lab.host("login", eth0="10.1.0.1/24")
    return login, lab.host("n1", eth0="10.1.0.11/24"), lab.host("n2", eth0="10.1.0.12/24")


def probe_with(lab, login, nodes, prelude):
    login.write("prelude.sh", prelude)
    return lab.probe(login, nodes, *ONLY, "--prelude", "prelude.sh")


def test_interfaces_and_the_master_are_checked_and_corrected(lab):
    login, n1, n2 = two_nodes(lab)
    n1.isolated_interface("docker0", "172.17.0.1/16")
    wrong = "export GLOO_SOCKET_IFNAME=eth NCCL_SOCKET_IFNAME=docker TP_SOCKET_IFNAME=ib0\n"

    report = probe_with(lab, login, [n1, n2], wrong + "export MASTER_ADDR=gone\n")
    mended = wrong + report.json["remedy"]["prelude"] + "\nexport MASTER_ADDR=n1\n"

    assert set(bad(report)) == {"GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME", "TP_SOCKET_IFNAME", "MASTER_ADDR"}
    assert (
        "other nodes" in report.finding("env.bad-setting", subject="NCCL_SOCKET_IFNAME", node=n1)["summary"]
    )
    assert report.verdict == "warning"
    assert bad(probe_with(lab, login, [n1, n2], mended)) == {}
    redacted = report.text("--redact", "--format", "json")
    assert "MASTER_ADDR" in redacted
    assert "gone" not in redacted
    if n1.run(sys.executable, "-c", "import importlib.util as u; u.find_spec('torch').name").returncode == 0:
        runs = [n1.run("sh", "-c", f"{lines}{sys.executable} -c '{GLOO}'") for lines in (wrong, mended)]
        assert [each.returncode for each in runs] == [1, 0], runs


@pytest.mark.parametrize(("include", "site"), [("ib0", ""), ("eth0", "btl_tcp_if_exclude = lo,docker0\n")])
def test_open_mpi_runs_after_the_printed_line(lab, include, site):
    login, n1, n2 = two_nodes(lab)
    if n1.run("sh", "-c", "command -v mpirun && python3 -c 'import mpi4py'").returncode:
        pytest.skip("needs Open MPI and mpi4py")
    for node in (n1, n2):
        node.write("/etc/openmpi/openmpi-mca-params.conf", f"pml = ob1\nbtl = self,tcp\n{site}")
        node.write("send.py", "from mpi4py import MPI\nMPI.COMM_WORLD.bcast(1)\n")
    wrong = f"export OMPI_MCA_btl_tcp_if_include={include}\n"

    report = probe_with(lab, login, [n1, n2], wrong)
    mended = f"{wrong}{report.json['remedy']['prelude']}\n"

    launch = f"mpirun --mca plm_rsh_agent {lab.launcher.split()[0]} -H n1,n2 python3 send.py"
    runs = [n1.run("sh", "-c", lines + launch) for lines in (wrong + "timeout -k 1 8 ", mended)]
    assert bad(report) == {"OMPI_MCA_btl_tcp_if_include": ["n1", "n2"]}
    assert [each.returncode == 0 for each in runs] == [False, True], runs
    assert bad(probe_with(lab, login, [n1, n2], mended)) == {}


@pytest.mark.parametrize("options", [(), ("--one-job",)])
def test_what_a_slurm_job_inherits_from_an_outer_one(slurm, options):
    outer = {
        "SLURM_MEM_PER_CPU": "100",
        "SLURM_CPU_BIND": "quiet,mask_cpu:0xF" + "0" * 300,
        "MASTER_ADDR": "gone",
    }
    run = ("run", "--nodes", "n1,n2", *ONLY, "--directive=--mem=500", *options)

    report = slurm.login.report(*run, env=outer)
    lines = report.json["remedy"]["prelude"]

    assert bad(report) == {name: ["n1", "n2"] for name in outer}, report
    assert bad(slurm.login.report(*run)) == {}
    for name, script in {"plain": "", "mended": lines}.items():
        job = f'#!/bin/sh\n{script}\nsrun echo "ran $MASTER_ADDR"\n'
        slurm.login.run("sbatch", "--wait", "--mem=500", "-w", "n1", "-o", name, input=job, env=outer)
    assert "mutually exclusive" in slurm.login.read("plain")
    assert slurm.login.read("mended") == "ran n1\n"
