"""The printed settings, applied as printed, to real Parsl, Dask, Open MPI and schedulers."""

import importlib.util
import re
import sys
from pathlib import Path

import pytest

from tests.lab import Slurm, machine

RUN_A_TASK = Path(__file__).with_name("run_a_task.py")
OPEN_PORTS = range(50000, 50100)


def pasted(advice, start):
    """The line that the advice offers for a job script."""
    (line,) = re.findall(rf"^#   ({start}.*)$", advice, re.MULTILINE)
    return line


@pytest.fixture(scope="module")
def site(open_lab):
    """The login host's name leads to a blocked address. On the other, 100 ports pass; none for n1.

    Of the high ports, n2 lets the login host reach only those that the run tests.
    """
    with open_lab(Slurm, nodes=2) as slurm:
        login = slurm.login
        all_but_slurm = [range(1, 6817), range(6819, 65536)]
        login.block(address="10.1.0.1")
        login.block(ports=[all_but_slurm[0], range(6819, OPEN_PORTS.start), range(OPEN_PORTS.stop, 65536)])
        login.block(source=slurm.nodes[0], ports=all_but_slurm)
        slurm.nodes[1].block(source=login, ports=[range(32768, OPEN_PORTS.start), range(50200, 65536)])
        for folder in machine.project_folders():
            slurm.nodes[1].expose(folder)
        options = ["--port-range", "50000-50199", "--dial-timeout", "2", "--probes", "addresses,inbound"]
        login.report("run", "--nodes", "all", *options)
        yield slurm


@pytest.mark.parametrize(
    ("tool", "package", "worker_logs", "complaint"),
    [
        ("parsl", "parsl", "runinfo/*/*/*/*/manager.log", "Unable to connect"),
        ("dask", "dask_jobqueue", "slurm-*.out", "[Tt]imed? ?out"),
    ],
)
def test_workers_fail_with_plain_settings_and_run_a_task_with_the_printed_ones(
    site, tool, package, worker_logs, complaint
):
    if importlib.util.find_spec(package) is None:
        machine.skip_or_fail(f"{package} is not installed")
    login = site.login
    advice = login.coordinator("report", "--for", tool).stdout
    exclusion = pasted(advice, "#SBATCH")
    login.write("plain.py", "settings = {}\n")
    login.write("advised.py", advice)

    path = {"PATH": f"{Path(sys.executable).parent}:{login.environment['PATH']}"}
    plain = login.run(sys.executable, RUN_A_TASK, tool, "plain.py", exclusion, env=path)
    logs = login.run("sh", "-c", f"cat {worker_logs}").stdout
    advised = login.run(sys.executable, RUN_A_TASK, tool, "advised.py", exclusion, env=path)

    assert "the worker's job ended, and no task ran" in plain.stderr
    assert re.search(complaint, logs), logs
    assert "10.1.0.1" in logs
    assert (advised.returncode, advised.stdout) == (0, "n2\n"), advice + advised.stderr
    assert '"ib0"' in advice
    assert "a sample of" in advice
    assert ('"--worker-port", "50000:50199"' in advice) == (tool == "dask")


def test_open_mpi_hangs_with_plain_settings_and_passes_a_message_with_the_printed_ones(lab):
    if not Path("/usr/lib/python3/dist-packages/mpi4py").exists():
        machine.skip_or_fail("Debian's python3-mpi4py is not installed")
    login, n1, n2 = (
        lab.host(name, eth0=f"10.1.0.{number}/24", ib0=f"10.2.0.{number}/24", shared_home=True)
        for number, name in enumerate(("login", "n1", "n2"), 1)
    )
    n1.block(source=n2, address="10.1.0.2")
    n2.block(source=n1, address="10.1.0.3")
    run = lab.probe(login, [n1, n2], "--address", "10.2.0.1", "--probes", "peers")
    login.write("advice.sh", run.text("--for", "openmpi"))
    # Large, so that it is spread over every interface.
    login.write("send.py", "from mpi4py import MPI\nprint(len(MPI.COMM_WORLD.bcast(bytes(2**23))))\n")
    launch = f"--mca plm_rsh_agent {lab.launcher.split()[0]} --mca routed direct -H n1,n2"

    plain = login.run("sh", "-c", f"timeout 8 mpirun {launch} python3 send.py")
    advised = login.run("sh", "-c", f". ./advice.sh && mpirun {launch} python3 send.py")
    wrapped = lab.probe(login, [n1], "--wrap", "mpiexec -n 1", "--env", "A=1")

    assert plain.returncode == 124, plain
    assert (advised.returncode, advised.stdout.split()) == (0, 2 * [str(2**23)]), advised
    assert wrapped.verdict == "ok", wrapped


def test_slurm_takes_the_exclusion(site):
    exclusion = pasted(site.login.coordinator("report", "--for", "env").stdout, "#SBATCH")

    def host_of_job(directive):
        site.login.run(
            "sbatch", "--wait", "-o", "where", input=f"#!/bin/sh\n{directive}\nhostname\n", check=True
        )
        return site.login.read("where").strip()

    assert (host_of_job(""), host_of_job(exclusion)) == ("n1", "n2")


def test_htcondor_takes_the_exclusion_and_the_interface(condor):
    login, (n1, n2, n3) = condor.login, condor.nodes
    login.block(address="10.1.0.1")
    login.block(source=[n1, n3], ports=50000)
    login.report("run", "--nodes", "all", "--port", "50000", "--dial-timeout", "2", "--probes", "addresses")
    advice = login.coordinator("report", "--for", "condor").stdout

    job = condor.submit(f"executable = /bin/true\nhold = true\n{pasted(advice, 'requirements')}\nqueue\n")
    requirements = login.run("condor_q", job, "-af:r", "Requirements", check=True).stdout
    clause = re.search(r"stringListIMember.*?true", requirements)[0]
    matching = login.run(
        "condor_status", "-af", "Machine", "-constraint", clause.replace("TARGET.", "")
    ).stdout
    condor.configure(login, advice)

    assert set(matching.split()) == {n2.name}
    assert login.run("condor_config_val", "NETWORK_INTERFACE").stdout.strip() == "ib0"


def test_pbs_takes_the_line_that_names_a_working_node(pbs):
    login = pbs.login
    login.block(source=pbs.nodes[0], ports=50000)
    login.report(
        "run", "--nodes", "n[1-2]", "--port", "50000", "--dial-timeout", "2", "--probes", "addresses"
    )
    advice = login.coordinator("report", "--for", "env").stdout

    pbs.submit(f"#!/bin/sh\n{pasted(advice, '#PBS')}\nhostname > part && mv part where\n")
    machine.wait_until(login.path("where").exists, "the job")

    assert "PBS has no option that excludes nodes" in advice
    assert login.read("where") == "n2\n"
