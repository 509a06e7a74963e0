"""The printed lines, applied as printed, to real schedulers. The trials do the same to real workloads."""

import re

from tests.lab import machine


def pasted(advice, start):
    """The line that the advice offers for a job script."""
    (line,) = re.findall(rf"^#   ({start}.*)$", advice, re.MULTILINE)
    return line


def test_the_agent_starts_under_open_mpi(lab):
    login, n1 = lab.host("login", eth0="10.1.0.1/24"), lab.host("n1", eth0="10.1.0.11/24")
    if not n1.path("/usr/bin/mpiexec").exists():
        machine.skip_or_fail("Debian's openmpi-bin is not installed")

    wrapped = lab.probe(login, [n1], "--wrap", "mpiexec -n 1", "--env", "A=1")

    assert wrapped.verdict == "ok", wrapped


def test_slurm_takes_the_exclusion(slurm):
    login = slurm.login
    login.block(source=slurm.nodes[0], ports=50000)
    login.report(
        "run", "--nodes", "n[1-2]", "--port", "50000", "--dial-timeout", "2", "--probes", "addresses"
    )
    exclusion = pasted(login.coordinator("report", "--for", "env").stdout, "#SBATCH")

    def host_of_job(directive):
        login.run("sbatch", "--wait", "-o", "where", input=f"#!/bin/sh\n{directive}\nhostname\n", check=True)
        return login.read("where").strip()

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
