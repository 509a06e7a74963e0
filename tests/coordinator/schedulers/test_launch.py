"""A launcher that hangs between two nodes, and srun's PMI. The judge is a real srun."""

import re
from pathlib import Path

import pytest

from coordinator.diagnosis.job.pmi import misfit
from coordinator.diagnosis.reporting import report_of
from coordinator.diagnosis.survey import Survey
from coordinator.runs import events
from coordinator.runs.contents import Contents
from coordinator.runs.history import History
from coordinator.runs.records import Job, Login, Node, Run
from probes.job import pmi
from probes.plan import Plan
from tests.lab import Slurm, machine
from tests.support import QUICK, alarms, evidence_of

ONE_JOB = ("run", "--one-job", "--nodes", "all")
PMIX = "/usr/lib/x86_64-linux-gnu/pmix2/lib/libpmix.so"  # Slurm's plugin needs it, and Debian splits it off
RANKS = "/usr/bin/python3 -c 'from mpi4py.MPI import COMM_WORLD as w; print(\"ranks\", w.allreduce(1))'"


@pytest.fixture(scope="module")
def cluster(open_lab):
    with open_lab(Slurm) as slurm:
        yield slurm


def output_of(slurm, script, *options):
    slurm.login.run("sbatch", "--wait", "-o", "own.out", *options, input=f"#!/bin/sh\n{script}\n")
    return slurm.login.read("own.out")


def test_nodes_that_cannot_reach_the_collector_are_paired_and_the_launch_is_not_blamed(cluster):
    login, (n1, n2, n3) = cluster.login, cluster.nodes
    login.block(ports=20000, how="reset")
    n2.block(source=[n1, n3], address="10.1.0.12", how="reset")
    try:
        report = login.report(*ONE_JOB, "--port", "20000", "--probes", "peers", "--dial-timeout", "3")
    finally:
        login.unblock()
        n2.unblock()

    assert all("network" not in node["via"] for node in report.nodes.values()), report
    assert report.finding("net.peer-blocked", subject="10.1.0.0/24")["nodes"] == ["n2"]
    assert "2 of 6 dials" in evidence_of(report.finding("net.peer-blocked"))
    assert "sched.launch-hung" not in report.codes()


def test_a_hung_srun_names_the_pair_and_the_remedy_lets_srun_run(cluster):
    login, (n1, _, n3) = cluster.login, cluster.nodes
    n1.block(source=n3, address="10.2.0.11")
    try:
        report = login.report(*ONE_JOB, *QUICK)
        (line,) = re.findall(r"#SBATCH --exclude=\S+", report.text())
        mended = output_of(cluster, f"{line}\nsrun hostname", "--nodes=2-3")
    finally:
        n1.unblock()

    assert report.states == {"n1": "ok", "n2": "ok", "n3": "failed"}, report
    assert alarms(report) == {"sched.launch-hung"}
    assert "n1 and n3: no task started in 3" in evidence_of(report.finding("sched.launch-hung"))
    assert sorted(mended.split()) == ["n1", "n2"]
    assert cluster.jobs() == []


def test_srun_s_pmi_is_checked_only_for_a_job_that_loads_an_mpi(cluster):
    if not Path("/usr/lib/python3/dist-packages/mpi4py").exists():
        machine.skip_or_fail("Debian's python3-mpi4py is not installed")
    login = cluster.login

    def check(prelude):
        login.write("prelude", prelude + "\n")
        return login.report("run", "--one-job", "--nodes", "n[1-2]", "--prelude", "prelude", *QUICK)

    def install_pmix(content):
        for node in cluster.nodes:
            node.root("rm", "-f", PMIX)
            node.write(PMIX, content)

    loads = "export MPI_HOME=/usr"
    install_pmix("")
    unloadable = check(loads)
    assert unloadable.finding("env.bad-setting")["fix"] == "Start the program with mpirun in place of srun."
    assert "ranks 2" not in output_of(cluster, f"srun --mpi=pmix {RANKS}", "--nodes=2")
    assert output_of(cluster, f"mpirun --bind-to none {RANKS}", "--nodes=2").count("ranks 2") == 2

    install_pmix(Path(f"{PMIX}.2").read_bytes())
    cluster.configure("")
    plain = check(loads)
    line = plain.json["remedy"]["prelude"]
    assert "--mpi=none (MpiDefault)" in evidence_of(plain.finding("env.bad-setting", severity="warning"))
    assert "ranks 2" not in output_of(cluster, f"srun {RANKS}", "--nodes=2")
    assert output_of(cluster, f"{line}\nsrun {RANKS}", "--nodes=2").count("ranks 2") == 2

    mended, no_mpi = check(f"{loads}\n{line}"), check("export COMPILER=gcc")
    assert (mended.verdict, mended.checked("pmi", "skipped")) == ("ok", {}), mended
    assert (no_mpi.verdict, list(no_mpi.checked("pmi", "skipped"))) == ("ok", ["n1", "n2"]), no_mpi


@pytest.mark.parametrize(
    ("library", "default", "line"),
    [
        (pmi.open_mpi("ompi:version:full:5.0.3"), "pmi2", "export SLURM_MPI_TYPE=pmix"),
        (pmi.open_mpi("ompi:version:full:5.0.3"), "pmix_v4", None),
        (pmi.open_mpi("ompi:version:full:5.0.3"), "cray_shasta", None),
        (pmi.open_mpi("ompi:version:full:4.0.5\nmca:pmix:s1:version:"), "none", None),
        (pmi.open_mpi("ompi:version:full:4.0.5\nmca:pmix:s2:version:"), "none", "export SLURM_MPI_TYPE=pmi2"),
        (pmi.mpich("MPICH Version:\t4.0.2\n--with-slurm=/usr"), "pmix", "export SLURM_MPI_TYPE=pmi2"),
        (pmi.mpich("MPICH Version:\t4.0.2"), "pmi2", None),
    ],
)
def test_which_plugin_suits_a_library(library, default, line):
    found = misfit(library._replace(offered=["none", "pmi2", "pmix", "cray_shasta"], default=default))
    assert (found and found.prelude) == line


@pytest.mark.parametrize(
    ("reached", "facts", "failed", "hung"),
    [
        ("n1 n2", {"launch_waited": "40"}, ["n3"], True),
        ("n1 n2", {"state": "TIMEOUT"}, ["n3"], True),
        ("n1", {"launch_waited": "40"}, ["n1"], True),
        ("", {"launch_waited": "40"}, [], True),
        ("n1 n2", {"state": "CANCELLED"}, [], False),
        ("n1 n2 n3", {"state": "TIMEOUT"}, ["n1", "n2", "n3"], False),
    ],
)
def test_whom_a_hung_launch_is_laid_on(reached, facts, failed, hung):
    names = ["n1", "n2", "n3"]
    nodes, plan = [Node(name, name) for name in names], Plan("run", (), (), "", (), 10.0, 30.0)
    run = Run(1, 0.0, 1e12, "slurm", Login("login", "alice"), plan, nodes, [Job("job", names, size=3)], 300)
    notes = [("launching", "srun n1.example"), *(("reached", name) for name in reached.split())]
    history = History(run)
    history.apply(events.Began(0.0, 600.0))
    history.apply(events.Submitted(1.0, {"job": "7"}))
    history.apply(events.JobSeen(2.0, "job", "ended", "", facts))
    history.apply(events.OutputRead(3.0, "job.out", 1, 0, notes, []))

    report = report_of(Survey(Contents(run, history, [], [], [])))

    assert [name for name, node in report.nodes.items() if node.state == "failed"] == failed
    assert {each.cause.code == "sched.launch-hung" for each in report.findings} == {hung}


def test_a_hung_pbs_tmrsh_names_the_pair(pbs):
    """A stand-in hangs for n3: were the moms cut off from each other, the job would not start."""
    stand_in = '#!/bin/sh\ncase $1 in n3*) exec sleep 300 ;; esac\nPATH=${PATH#*:} exec pbs_tmrsh "$@"\n'
    pbs.login.write("hangs/pbs_tmrsh", stand_in, mode=0o755)
    for name in (".profile", ".bash_profile"):
        pbs.login.write(name, "PATH=$HOME/hangs:$PATH\n")

    report = pbs.login.report(*ONE_JOB, *QUICK)

    assert report.states == {"n1": "ok", "n2": "ok", "n3": "failed"}, report
    assert report.finding("sched.launch-hung")["summary"] == "pbs_tmrsh hangs between n1 and this node"
    assert pbs.jobs() == []
