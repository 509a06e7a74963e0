"""`coordinator run` on a real Torque cluster, where one is installed."""

from tests.lab import Torque, wait_until
from tests.support import QUICK, alarms, events, evidence_of, route_table


def test_a_healthy_cluster_needs_no_option_and_publishes_no_secret(torque):
    login = torque.login

    report = login.report("run", env={"PLANTED": "s3cr3t"})
    typed = login.report("run", "--nodes", "n1", "--env", "A=x y", "--env", "B=x,y", "--env", "C=")
    staged = login.report("run", "--nodes", "n1", "--probes", "transfer", "--transfer-size", "2M")

    assert (report.verdict, alarms(report), len(report.nodes)) == ("ok", set(), 3), report
    spoiled = {kind for kind, outcome in route_table(report)["-v"].items() if outcome != "ok"}
    assert spoiled == {"comma", "backslash", "newline", "unicode"}
    assert (typed.verdict, staged.verdict) == ("ok", "ok"), (typed, staged)
    assert len(events(login, staged.dir, "FileReturned")) == 2
    assert "s3cr3t" not in login.run("qstat", "-f1").stdout
    assert (torque.jobs(), login.processes()) == ([], {})


def test_every_silent_node_gets_its_own_cause(open_lab):
    with open_lab(Torque, nodes=7) as torque:
        _, busy, offline, no_user, no_home, stranded, bare = torque.nodes
        hog = torque.submit("sleep 300\n", "-l", f"nodes={busy}:ppn=2")
        torque.login.root("pbsnodes", "-o", "-N", "bad NIC", offline.name)
        no_user.root("sed", "-i", "/alice/d", "/etc/passwd")
        no_home.hide("/home")
        stranded.write("/var/spool/torque/mom_priv/config", "$status_update_time 2\n")
        torque.restart(stranded)
        bare.remove_python()
        wait_until(lambda: "job_state = R" in torque.login.run("qstat", "-f", hog).stdout, "n2 to fill")

        report = torque.login.report("run", "--nodes", "n[1-8]", "--timeout", "40", *QUICK, timeout=100)

        causes = {name: report.codes(node=name) for name in report.nodes}
        # Torque names a bad user only between two tries, which a poll can miss.
        assert causes.pop("n4") in ({"node.user-unknown"}, {"sched.start-failed"}), report
        assert causes == {
            "n1": set(),
            "n2": {"sched.busy"},
            "n3": {"sched.node-offline"},
            "n5": {"node.user-unknown"},
            "n6": {"transfer.stageout-failed"},
            "n7": {"node.no-python"},
            "n8": {"sched.node-absent"},
        }, report
        assert "bad NIC" in evidence_of(report.finding("sched.node-offline"))
        assert report.finding("transfer.stageout-failed")["certainty"] == "confirmed"
        assert torque.jobs() == [hog]


def test_refusals_limits_walltime_and_one_job(torque):
    login = torque.login
    torque.nodes[0].write("/usr/local/bin/slow-python", "#!/bin/sh\nsleep 100\n", mode=0o755)
    slow = ("--walltime", "2", "--python", "/usr/local/bin/slow-python")

    bad_queue = login.report("run", "--queue", "nope")
    too_big = login.report("run", "--nodes", "n1", "--directive", "-l nodes=1:ppn=99", *QUICK)
    killed = login.report("run", "--nodes", "n1", *slow, *QUICK)
    one_job = login.report("run", "--one-job", "--nodes", "all", *QUICK)
    torque.qmgr("set queue batch max_user_queuable = 1")
    limited = login.report("run", "--nodes", "all", *QUICK)

    assert "--queue" in bad_queue.finding("sched.rejected")["fix"]
    assert "no more than the node has" in too_big.finding("sched.rejected")["fix"]
    assert killed.finding("job.killed")["subject"] == "walltime"
    assert one_job.states == limited.states == {"n1": "ok", "n2": "ok", "n3": "ok"}, (one_job, limited)
    assert events(login, limited.dir, "Limited")
