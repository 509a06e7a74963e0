"""`--job ID` against real schedulers, as an ordinary user."""

import pytest

from tests.lab import AccountedSlurm, wait_until


def explain(cluster, job):
    return cluster.login.report("explain", "--job", job)


def first(cluster, job):
    return explain(cluster, job).findings[0]


def wait_for(cluster, text, *command):
    wait_until(lambda: text in cluster.login.run(*command).stdout)


def test_htcondor(condor):
    condor.login.write("fail.sh", "#!/bin/sh\necho 'no reference genome' >&2\nexit 3\n", mode=0o755)
    condor.login.write("pass.sh", "#!/bin/sh\n", mode=0o755)
    common = "should_transfer_files = YES\nlog = jobs.log\nerror = err.$(Cluster)\n"
    apart = 'requirements = Machine == "n1"\n'  # a failed transfer ties its slot up for a while
    held = condor.submit(f"{common}{apart}executable = fail.sh\ntransfer_output_files = result\nqueue")
    healthy = condor.submit(f"{common}executable = pass.sh\n{apart.replace('==', '!=')}queue")
    idle = condor.submit(f"{common}executable = pass.sh\nrequest_cpus = 64\nqueue")
    wait_for(condor, "5", "condor_q", held, "-af", "JobStatus")
    wait_for(condor, "4", "condor_history", healthy, "-af", "JobStatus")

    report = explain(condor, held)
    assert [finding["code"] for finding in report.findings] == ["job.exited-early", "transfer.output-missing"]
    assert "no reference genome" in report.stdout
    assert "lower request_cpus to 2" in first(condor, f"{idle}.0")["fix"]
    assert explain(condor, healthy).verdict == "ok"
    assert condor.login.coordinator("explain", "--job", "999").returncode == 2


def test_slurm(slurm):
    slurm.login.root("scontrol", "update", "NodeName=n3", "State=DRAIN", "Reason=bad fan")
    failing = slurm.submit("#!/bin/bash\nmodule load solver\nsolver\n")
    healthy = slurm.submit("#!/bin/sh\ntrue\n")
    waiting = slurm.submit("#!/bin/sh\ntrue\n", "--nodelist=n3")
    wait_until(lambda: slurm.jobs() == [waiting])

    assert first(slurm, failing)["code"] == "env.prelude-failed"
    offline = first(slurm, waiting)
    assert (offline["code"], offline["nodes"]) == ("sched.node-offline", ["n3"])
    assert "bad fan" in offline["summary"]
    assert explain(slurm, healthy).verdict == "ok"


def test_pbs(pbs):
    pbs.qmgr("set server job_history_enable = true")
    pbs.login.root("pbsnodes", "-o", "-C", "bad fan", "n3")
    failing = pbs.submit("#!/bin/sh\npython3 -c 'import absent_solver'\n")
    healthy = pbs.submit("#!/bin/sh\ntrue\n")
    waiting = pbs.submit("true\n", "-l", "select=1:host=n3")
    too_big = pbs.submit("true\n", "-l", "select=1:ncpus=64")
    wait_until(lambda: pbs.jobs() == [waiting, too_big])
    wait_for(pbs, "Never", "qstat", "-f", too_big)

    assert "absent_solver" in first(pbs, failing)["summary"]
    assert "bad fan" in first(pbs, waiting)["summary"]
    assert first(pbs, too_big)["code"] == "sched.never-matches"
    assert explain(pbs, healthy).verdict == "ok"

    pbs.stop(pbs.login)
    assert first(pbs, "999")["code"] == "sched.unreachable"


@pytest.fixture
def accounted(open_lab):
    with open_lab(AccountedSlurm) as slurm:
        yield slurm


def test_a_black_hole_in_a_slurm_array(accounted):
    slurm = accounted
    slurm.nodes[1].write("/etc/broken", "")
    script = "#!/bin/sh\n[ ! -e /etc/broken ] || exit 1\nsleep 3\n"
    array = slurm.submit(script, "--array=1-20", "--mem=10")
    wait_until(lambda: not slurm.jobs())

    hole = first(slurm, array)

    assert (hole["code"], hole["nodes"]) == ("node.black-hole", ["n2"])
    listing = slurm.login.run("sacct", "-j", array, "-o", "JobID,JobName,State,ExitCode,NodeList").stdout
    slurm.login.write("sacct.txt", listing)
    assert slurm.login.report("explain", "sacct.txt").findings[0]["nodes"] == ["n2"]
    again = slurm.submit(script.replace("\n", f"\n{hole['fix'].splitlines()[-1]}\n", 1), "--array=1-4")
    wait_until(lambda: not slurm.jobs())
    assert slurm.login.run("scontrol", "show", "job", again).stdout.count("JobState=COMPLETED") == 4


def test_a_black_hole_in_a_pbs_array(pbs):
    pbs.qmgr("set server job_history_enable = true")
    pbs.nodes[1].write("/etc/broken", "")
    script = "#!/bin/sh\n[ ! -e /etc/broken ] || exit 1\nsleep 10\n"
    array = pbs.submit(script, "-J", "1-20")
    wait_until(lambda: not pbs.jobs(), timeout=180)

    hole = first(pbs, array)

    assert (hole["code"], hole["nodes"]) == ("node.black-hole", ["n2"])
    again = pbs.submit(f"#!/bin/sh\n{hole['fix'].splitlines()[-1]}\n[ ! -e /etc/broken ]\n")
    wait_for(pbs, "Exit_status = 0", "qstat", "-xf", again)
