"""Port ranges and the services that nodes must reach."""

import json

import pytest

from tests.lab import Condor
from tests.probes.network.staging import DIALS_ONLY, alarms, said, serve

LOGIN = "10.1.0.1"
HOLDER = """
import socket, sys, time
held = [socket.create_server(("", port)) for port in range(int(sys.argv[1]), int(sys.argv[2]) + 1)]
print(flush=True)
time.sleep(600)
"""


@pytest.fixture(scope="module")
def ranged(open_lab):
    with open_lab() as lab:
        login = lab.host("login", eth0=f"{LOGIN}/24")
        names = ("healthy", "half", "rejected", "shut", "full", "shared")
        nodes = {
            name: lab.host(name, eth0=f"10.1.0.{number}/24", dialback=False)
            for number, name in enumerate(names, 11)
        }
        login.block(source=nodes["half"], ports=range(20050, 20100))
        login.block(source=nodes["rejected"], ports=range(20001, 20100), how="prohibit")
        login.block(source=nodes["shut"], ports=range(20000, 20100))
        serve(login, HOLDER, 20006, 20007)
        serve(nodes["full"], HOLDER, 20000, 20099)
        serve(nodes["shared"], HOLDER, 20000, 20002)
        nodes["healthy"].block(ports=range(30000, 65536))  # a site that opens the range alone
        options = ("--port-range", "20000-20099", "--probes", "inbound", "--dial-timeout", "4")
        yield lab.probe(login, nodes.values(), *options)


def test_a_range_is_sampled_with_both_ends_and_the_report_says_how(ranged):
    tried = sorted({dial["port"] for dial in ranged.nodes["healthy"]["addresses"]})
    assert (len(tried), tried[0], tried[-1]) == (16, 20000, 20099)
    (note,) = [note for note in ranged.json["notes"] if note.startswith("Sampled 16 of the 100 ports")]
    assert all(str(port) in note for port in tried)
    assert ranged.states["healthy"] == "ok"


def test_the_part_that_passes_is_named(ranged):
    finding = ranged.finding("net.port-range", node="half")
    assert (finding["severity"], finding["nodes"]) == ("warning", ["half", "rejected"])
    assert "half: ports 20000-20049 (11 sampled): passed" in said(finding)
    assert "half: ports 20050-20099 (10 sampled): no reply in 4 s" in said(finding)


def test_rejections_lost_to_a_rate_limit_are_not_called_drops(ranged):
    outcomes = [dial["outcome"] for dial in ranged.nodes["rejected"]["addresses"] if dial["host"] == LOGIN]
    assert outcomes == ["ok"] + (15 + 5) * ["net.prohibited"]  # the samples, and 20001-20005
    assert "use port 20000," in ranged.finding("net.port-range", node="rejected")["fix"]


def test_a_range_that_is_shut_is_what_to_ask_for(ranged):
    assert "ports 20000-20099" in ranged.finding("net.no-working-address", node="shut")["fix"]


def test_ports_that_are_taken_matter_only_when_none_is_left(ranged):
    assert ranged.finding("port.cannot-bind", severity="error")["nodes"] == ["full"]
    assert "20000, 20001 and 20002" in said(ranged.finding("port.cannot-bind", node="shared"))
    assert ranged.states["shared"] == "ok"
    assert "port 20006 is in use" in ranged.finding("port.cannot-bind", subject="login")["summary"]
    assert ranged.outcome("healthy", LOGIN, 20008) == "ok"


def test_fewer_ports_at_a_name_or_a_named_address_than_at_the_best(lab):
    login = lab.host("login", eth0=f"{LOGIN}/24", ib0="10.2.0.1/24")
    n1, n2 = (lab.host(f"n{n}", eth0=f"10.1.0.1{n}/24", ib0=f"10.2.0.1{n}/24") for n in (1, 2))
    login.block(source=n1, address=LOGIN, ports=20001)
    options = (*DIALS_ONLY, "--port", "20000", "--port", "20001")

    by_name = lab.probe(login, [n1, n2], *options)
    named = lab.probe(login, [n1, n2], *options, "--address", LOGIN, "--address", "10.2.0.1")
    only = lab.probe(login, [n1], *DIALS_ONLY, "--port", "20001", "--address", LOGIN)

    assert by_name.states == {"n1": "warning", "n2": "ok"}, by_name
    assert "Give workers 10.2.0.1 (ib0)" in by_name.finding("net.port-range", subject=LOGIN)["fix"]
    assert named.finding("net.port-range", subject=LOGIN, severity="error")["nodes"] == ["n1"]
    assert only.finding("net.no-working-address")["fix"].startswith("Leave out --address")


def test_a_run_leaves_the_ports_of_its_range_free_for_the_next(lab):
    login, n1 = lab.host("login", eth0=f"{LOGIN}/24"), lab.host("n1", eth0="10.1.0.11/24")
    n2 = lab.host("n2", eth0="10.1.0.12/24")

    reports = [lab.probe(login, [n1, n2], "--port-range", "20000-20003") for _ in range(2)]

    assert [report.matching("port.cannot-bind") for report in reports] == [[], []]


def test_a_range_that_needs_root(lab):
    login = lab.host("login", eth0=f"{LOGIN}/24")
    n1 = lab.host("n1", eth0="10.1.0.11/24", dialback=False)
    refused = login.coordinator("run", *lab.shell_options([n1]), "--port-range", "600-609")
    assert refused.returncode == 2
    assert "600-609: they are not allowed" in refused.stderr

    login.sysctl("net.ipv4.ip_unprivileged_port_start", 0)
    report = lab.probe(login, [n1], *DIALS_ONLY, "--port-range", "600-609")
    assert "not allowed (EACCES): 10 of 10" in said(report.finding("port.cannot-bind", severity="error"))


def test_each_target_gets_its_own_outcome(lab):
    login = lab.host("login", eth0=f"{LOGIN}/24")
    db = lab.host("db", eth0=["10.1.0.5/24", "fd01::5/64"], dialback=False)
    names = ("healthy", "walled", "unknown", "sixless", "astray")
    healthy, walled, unknown, sixless, astray = nodes = [
        lab.host(name, eth0=[f"10.1.0.{number}/24", f"fd01::{number}/64"], dialback=False)
        for number, name in enumerate(names, 11)
    ]
    db.listen(5432)
    db.listen(6379)
    db.block(source=walled, ports=5432)
    db.block(source=walled, ports=6379, how="reset")
    unknown.forgets(db)
    astray.resolves(db, "127.0.1.1")
    astray.listen(5432)
    sixless.resolves(db, "fd01::5", "10.1.0.5")
    sixless.write("/etc/host.conf", "multi on\n")
    sixless.write("/etc/gai.conf", "precedence ::/0 40\nprecedence ::ffff:0:0/96 10\n")
    db.block(source=sixless, address="fd01::5", ports=5432)

    report = lab.probe(login, nodes, *DIALS_ONLY, "--target", "db:5432", "--target", "[fd01::5]:6379")

    found = {
        (f["code"], f["subject"], f["severity"], *f["nodes"]) for f in report.findings if not f["parent"]
    }
    assert found == {
        ("net.dropped", "db:5432", "error", "walled"),
        ("net.refused", "[fd01::5]:6379", "error", "walled"),
        ("dns.unresolved", "db:5432", "error", "unknown"),
        ("net.ipv6-broken", "db:5432", "warning", "sixless"),
        ("dns.loopback", "db:5432", "error", "astray"),
    }
    assert "2 other nodes connect in" in said(report.finding("net.dropped", subject="db:5432"))
    assert list(report.checked("targets", "passed")) == ["healthy"]
    assert not alarms(report, healthy)


def test_a_pool_s_daemons_are_dialled_and_ccb_needs_no_inbound_port(open_lab):
    with open_lab(Condor) as pool:
        n1, n2, n3 = pool.nodes
        pool.configure(n2, "CCB_ADDRESS = $(COLLECTOR_HOST)\nPRIVATE_NETWORK_NAME = behind")
        n2.block()
        # The daemons talk over ib0, and the user's configuration names the collector by eth0.
        pool.login.setenv(_CONDOR_COLLECTOR_HOST=LOGIN)
        pool.login.block(source=n3, address=LOGIN, ports=9618)

        options = ("--nodes", "all", "--probes", "inbound,targets", "--dial-timeout", "3", "--timeout", "90")
        report = pool.login.report("run", *options)
        plan = json.loads(pool.login.read(f"{report.dir}/run.json"))["plan"]

    targets = {each["role"]: (each["host"], each["port"]) for each in plan["settings"]["targets"]["targets"]}
    assert targets["schedd"] == ("10.2.0.1", 9618)
    finding = report.finding("net.dropped", subject=f"{LOGIN}:9618")
    assert (finding["nodes"], finding["severity"]) == (["n3"], "warning")
    assert "the pool's collector" in finding["summary"]
    assert "net.inbound-blocked" not in report.codes()
    assert "behind CCB" in report.checked("inbound", "skipped")["n2"]
    assert not alarms(report, n1)
