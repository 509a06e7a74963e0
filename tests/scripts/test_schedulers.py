"""The scripts under the real schedulers."""

from tests.lab import Condor, Pbs, Torque, wait_until
from tests.lab.torque import MOM_CONFIG as TORQUE_CONFIG
from tests.scripts.staging import NONE_WORKS, SCRIPTS, edited, install, prepare_home

PORT = 50000
ADDRESSES = f"10.1.0.1:{PORT},10.2.0.1:{PORT}"
PROLOGUE = "/var/spool/pbs/mom_priv/prologue"


def test_startd_cron_keeps_jobs_off_a_broken_node_until_it_is_fixed(open_lab):
    with open_lab(Condor, nodes=2) as pool:
        login, (n1, n2) = pool.login, pool.nodes
        login.listen(PORT)
        n1.forgets("login")
        settings = f"DIALBACK_ADDRESSES = gone:{PORT} login:{PORT}\nDIALBACK_FAIL_ON = fs.hung, {NONE_WORKS}"
        for node in pool.nodes:
            install(node, "condor/startd-cron.sh")
            pool.configure(node, (SCRIPTS / "condor/dialback.config").read_text() + settings, restart=False)

        def published(*wanted):
            query = ("condor_status", "-af", "Machine", "DialbackHealthy", "DialbackVerdict")
            return set(wanted) <= set(login.run(*query).stdout.splitlines())

        wait_until(lambda: published("n1 false failed", "n2 true ok"), "the attributes in the slot ads")
        assert NONE_WORKS in login.run("condor_status", "-af", "DialbackCodes").stdout
        login.write("job.sh", "#!/bin/sh\nhostname\n", mode=0o755)
        job = 'executable = job.sh\noutput = {0}.out\nrequirements = Machine == "{0}"\nqueue\n'
        waiting = pool.submit(job.format(n1))
        pool.submit(job.format(n2))
        wait_until(lambda: len(pool.jobs()) == 1, "the later job to pass the earlier one")
        assert login.read("n2.out") == "n2\n"
        assert login.run("condor_q", waiting, "-af", "JobStatus", "NumJobStarts").stdout == "1 0\n"

        n1.resolves("login", login.address)
        n1.root("condor_reconfig")
        wait_until(lambda: not pool.jobs(), "the job to run on the fixed node")
        assert login.read("n1.out") == "n1\n"

        config = (SCRIPTS / "condor/dialback.config").read_text()
        pool.configure(n2, config + "DIALBACK_FAIL_ON = fs.ful", restart=False)
        wait_until(lambda: published("n2 undefined misconfigured"), "the bad setting to show in the ad")
        pool.configure(n2, config, restart=False)
        wait_until(lambda: published("n2 true ok"), "a check with no settings")


def test_the_slurm_pilot_gives_each_node_its_own_address(slurm):
    login, (n1, n2, n3) = slurm.login, slurm.nodes
    login.listen(PORT)
    login.block(source=n1, address="10.1.0.1", ports=PORT)
    login.block(source=n2, address="10.2.0.1", ports=PORT)
    n3.forgets("login")
    n3.forgets("fast")
    for node in (n1, n2):
        node.resolves("fast", "10.2.0.1")
    prepare_home(login)

    script = edited("slurm/pilot.sh", addresses=f"login:{PORT},fast:{PORT}")
    slurm.submit(script, "--nodes=3", "--output=out", "--error=err", "--export=NONE")

    wait_until(lambda: not slurm.jobs(), "the pilot to end")
    assert sorted(login.read("out").splitlines()) == [f"n1 fast:{PORT} true", f"n2 login:{PORT} true"]
    assert "n3: task 2: Exited with exit code 125" in login.read("err")


def test_the_pbs_prologue_requeues_a_pilot_that_then_runs(open_lab):
    with open_lab(Pbs, nodes=1, config="set server job_history_enable = true") as pbs:
        login, (n1,) = pbs.login, pbs.nodes
        login.listen(PORT)
        login.block(address="10.1.0.1", ports=PORT)
        prepare_home(login)
        prologue = install(n1, "pbs/prologue.sh", addresses=f"service:{PORT}", fail_on=NONE_WORKS)
        n1.root("install", "-o", "root", "-m", "500", prologue, PROLOGUE)

        job = pbs.submit(edited("pbs/pilot.sh", addresses=ADDRESSES), "-o", "out")

        def attribute(name):
            lines = login.run("qstat", "-xf", job).stdout.splitlines()
            return next((line.split(" = ")[1] for line in lines if f" {name} = " in line), "0")

        wait_until(lambda: int(attribute("run_count")) > 1, "the job to be requeued")
        assert attribute("job_state") != "F"
        n1.resolves("service", "10.2.0.1")
        wait_until(lambda: attribute("job_state") == "F", "the pilot to end")
        assert attribute("Exit_status") == "7"
        assert login.read("out") == f"n1 10.2.0.1:{PORT} true\n"


def test_torque_marks_a_node_down_by_the_health_check_until_it_is_fixed(open_lab):
    with open_lab(Torque, nodes=2) as torque:
        login, (n1, n2) = torque.login, torque.nodes
        login.listen(PORT)
        n2.resolves("service", login.address)
        for node in torque.nodes:
            script = install(node, "pbs/torque-health.sh", addresses=f"service:{PORT}", fail_on=NONE_WORKS)
            settings = f"$node_check_script {script}\n$node_check_interval 1\n$down_on_error true\n"
            node.write(TORQUE_CONFIG, node.read(TORQUE_CONFIG) + settings)
            torque.restart(node, wait=False)

        def down():
            return login.run("pbsnodes", "-l", "down").stdout.split()[::2]

        wait_until(lambda: NONE_WORKS in login.run("pbsnodes", "n1").stdout, "the check's message")
        wait_until(lambda: down() == ["n1"], "n1 alone to be down")
        n1.resolves("service", login.address)
        wait_until(lambda: not down(), "n1 to return")
