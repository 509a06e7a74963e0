"""Any one means of delivery is enough, and every ending leaves a correct report and nothing behind."""

import pytest

from tests.lab import Lab, wait_until
from tests.support import QUICK, alarms, evidence_of


@pytest.fixture
def hosts(lab):
    return [
        lab.host(name, eth0=f"10.1.0.{number}/24") for number, name in enumerate(("login", "n1", "n2"), 1)
    ]


def test_each_way_alone(open_lab):
    with open_lab(Lab, shared_home=True) as lab:
        login = lab.host("login", eth0="10.1.0.1/24")
        nodes = {
            way: lab.host(way, eth0=f"10.1.0.{n}/24")
            for n, way in enumerate(("network", "output", "shared"), 2)
        }
        for way in ("output", "shared"):
            login.block(source=nodes[way], how="reset")
        for way in ("network", "output"):
            nodes[way].hide("/home")
        ssh = lab.launcher.replace("{node}", '"$1"')
        login.write("via", f'#!/bin/sh\n[ "$1" = output ] || exec >/dev/null\nexec {ssh} sh -s\n', mode=0o755)

        report = login.report("run", "--launcher", "./via {node}", "--nodes", ",".join(nodes), *QUICK)

        assert {name: node["via"] for name, node in report.nodes.items()} == {way: [way] for way in nodes}, (
            report
        )
        assert report.states == {"network": "ok", "output": "failed", "shared": "failed"}


def test_a_node_with_nothing_writable_and_one_that_the_launcher_cannot_reach(lab, hosts):
    login, n1, _ = hosts
    for folder in ("/tmp", "/var/tmp", "/dev/shm", "/home"):
        n1.tmpfs(folder, "ro")

    report = login.report("run", "--launcher", lab.launcher, "--nodes", "n1,gone", *QUICK)

    assert report.states == {"n1": "ok", "gone": "failed"}, report
    assert "exit status 255" in evidence_of(report.finding("sched.start-failed"))


def test_an_agent_killed_at_walltime_is_reported_so_and_blames_no_firewall(lab, hosts):
    login, n1, n2 = hosts
    login.block(source=n2)

    report = lab.probe(login, [n1, n2], "--probes", "addresses", "--dial-timeout", "60", "--walltime", "5")

    assert (report.states["n1"], report.finding("job.killed")["nodes"]) == ("ok", ["n2"])
    assert not any(code.startswith("net.") for code in alarms(report))
    assert login.processes() == {}


def test_the_deadline_reports_what_came(lab, hosts):
    login, n1, n2 = hosts
    login.block(source=n2)

    report = lab.probe(login, [n1, n2], "--probes", "addresses", "--dial-timeout", "60", "--timeout", "5")

    assert (report.exit, report.states) == (3, {"n1": "ok", "n2": "untested"}), report
    assert login.processes() == {}


def test_generate_then_submit_and_a_script_that_is_run_by_hand(lab, hosts):
    login, n1, n2 = hosts
    for folder in ("submitted", "by-hand"):
        assert (
            login.coordinator("generate", *lab.shell_options([n1, n2]), "--dir", folder, *QUICK).returncode
            == 0
        )
    assert not list(login.path("submitted/output").iterdir())

    assert login.coordinator("submit", "submitted").returncode == 0
    again = login.coordinator("submit", "submitted")
    server = login.start("coordinator", "serve", "by-hand")
    wait_until(lambda: "listening" in login.coordinator("status", "by-hand").stdout, "the collector")
    n1.run("sh", "-s", input=login.read("by-hand/private/job.sh"))
    login.coordinator("cancel", "by-hand")

    wait_until(lambda: not login.processes(), "both coordinators to end")
    assert (again.returncode, server.wait()) == (2, 0)
    assert login.report("report", "submitted").states == {"n1": "ok", "n2": "ok"}
    assert login.report("report", "by-hand").states == {"n1": "ok", "n2": "untested"}
