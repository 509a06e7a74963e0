"""Each scheduler runs a plain job with its first network firewalled, and survives a node's restart."""

import sys

from tests.lab import wait_until

JOB = "#!/bin/sh\necho $(hostname) $(id -un)\n"


def firewall_first_network(cluster):
    for host in cluster.hosts.values():
        host.block(address=host.address)


def submit_commands(host):
    found = host.run("bash", "-lc", "command -v condor_submit qsub sbatch").stdout.split()
    return [path.rpartition("/")[2] for path in found]


def output_of_job(cluster):
    wait_until(lambda: not cluster.jobs(), "the job to end")
    return cluster.login.read("out")


def test_condor(condor):
    login, (n1, n2, _) = condor.login, condor.nodes
    assert submit_commands(login) == ["condor_submit"]
    assert login.run(sys.executable, "-c", "import coordinator, ssl, trio").stderr == ""
    assert n1.run("coordinator", "--help").returncode == 127

    firewall_first_network(condor)
    condor.stop(n1)
    assert condor.machines() == {"n2", "n3"}
    condor.configure(n2, 'Rack = "north"\nSTARTD_ATTRS = Rack')
    login.write("job.sh", JOB, mode=0o755)
    condor.submit('executable = job.sh\noutput = out\nrequirements = Rack == "north"\nqueue\n')
    assert output_of_job(condor) == "n2 alice\n"


def test_slurm(slurm):
    assert submit_commands(slurm.login) == ["sbatch"]
    firewall_first_network(slurm)
    slurm.configure("PartitionName=north Nodes=n2")
    slurm.submit(JOB, "--partition=north", "--output=out")
    assert output_of_job(slurm) == "n2 alice\n"
    assert slurm.login.run("srun", "--nodes=3", "hostname").stdout.count("n") == 3

    slurm.install_qsub_wrappers()
    assert "n3" in slurm.login.run("pbsnodes", check=True).stdout


def test_pbs(pbs):
    assert submit_commands(pbs.login) == ["qsub"]
    firewall_first_network(pbs)
    pbs.restart(pbs.nodes[1])
    pbs.submit(JOB, "-l", "select=1:host=n2", "-o", "out")
    assert output_of_job(pbs) == "n2 alice\n"
