"""One site, judged for each workload, and the one remedy that every part of its report gives."""

import json
import re

import pytest

from tests.lab.report import Report
from tests.probes.network.staging import holds_back

ETH, IB = "10.1.0.1", "10.2.0.1"


def cluster(lab, size=3):
    names = ["login", *(f"n{number}" for number in range(1, size + 1))]
    login, *nodes = (
        lab.host(name, eth0=f"10.1.0.{last}/24", ib0=f"10.2.0.{last}/24")
        for name, last in zip(names, [1, *range(11, 11 + size)], strict=True)
    )
    return login, nodes


def judged(report, workload):
    return Report(report.host.coordinator("report", report.dir, "--workload", workload, "--format", "json"))


@pytest.fixture(scope="module")
def host_firewalls(open_lab):
    with open_lab() as lab:
        login, nodes = cluster(lab, 2)
        for node in nodes:
            node.block()
        yield lab.probe(login, nodes)


@pytest.mark.parametrize(
    ("workload", "verdict", "first"),
    [
        ("parsl", "ok", None),
        ("dask", "failed", "net.inbound-blocked"),
        ("openmpi", "failed", "net.peer-blocked"),
        ("condor", "warning", "net.inbound-blocked"),
    ],
)
def test_a_firewall_on_every_node_fails_only_the_workloads_that_connect_to_nodes(
    host_firewalls, workload, verdict, first
):
    report = judged(host_firewalls, workload)
    alarms = [finding["code"] for finding in report.findings if finding["severity"] != "info"]

    assert (report.verdict, next(iter(alarms), None)) == (verdict, first), report
    assert bool(report.json["remedy"]["ask_site"]) == (verdict == "failed")


def test_with_no_workload_one_line_says_which_would_work(host_firewalls):
    (line,) = (note for note in host_firewalls.json["notes"] if note.startswith("Workloads"))

    assert host_firewalls.verdict == "ok"
    assert "parsl and swift would work" in line
    assert "dask, openmpi, nccl, torch and ray would not work" in line


def test_the_message_to_the_site_has_hosts_direction_and_evidence(host_firewalls):
    text = judged(host_firewalls, "dask").json["remedy"]["ask_site"]

    for part in ("user alice", "n[1-2]", "10.1.0.[11-12]", "allow TCP from", "no reply"):
        assert part in text, text


def test_the_site_is_offered_a_range_only_for_a_workload_that_can_keep_to_one(host_firewalls):
    asked = {name: judged(host_firewalls, name).json["remedy"]["ask_site"] for name in ("openmpi", "torch")}

    assert "a range of their choice" in asked["openmpi"]
    assert "on ports 1024-65535." in asked["torch"]


def test_blocks_on_two_networks_can_be_told_apart(host_firewalls):
    summaries = [each["summary"] for each in host_firewalls.matching("net.inbound-blocked")]

    assert sorted(summary.rpartition(" over ")[2] for summary in summaries) == ["eth0", "ib0"]


def test_every_fix_gives_the_address_that_serves_all_nodes(lab):
    """Alone, n2 and n3 would each take eth0."""
    login, (n1, n2, n3) = cluster(lab)
    login.block(source=n1, address=ETH)
    n2.forgets(login)
    n3.setenv(http_proxy="http://login:3128", no_proxy=None)

    report = lab.probe(login, [n1, n2, n3])
    remedy, alarms = report.json["remedy"], [f for f in report.findings if f["severity"] != "info"]
    script = f"set -u\n{report.text('--for', 'env')}\necho $DIALBACK_ADDRESS $no_proxy"

    assert {"net.dropped", "dns.unresolved", "net.proxy"} <= {finding["code"] for finding in alarms}
    assert set(re.findall(r"10\.\d\.0\.1\b", " ".join(finding["fix"] for finding in alarms))) == {IB}
    assert (remedy["address"], remedy["node_interface"], remedy["exclude"]) == (IB, "ib0", [])
    assert report.recommended[0]["address"] == IB
    assert n3.run("sh", "-c", script).stdout == f"{IB} localhost,{IB}\n"
    assert judged(report, "parsl").verdict == "ok"


def test_parsl_is_given_no_address_where_each_node_needs_another(lab):
    login, (n1, n2) = cluster(lab, 2)
    login.block(source=n1, address=ETH, how="reset")
    login.block(source=n2, address=IB, how="reset")

    report = lab.probe(login, [n1, n2], "--workload", "parsl", "--probes", "addresses")
    given = {}
    exec(report.text("--for", "parsl"), given)

    assert (report.verdict, report.json["remedy"]["exclude"]) == ("ok", [])
    assert given["settings"] == {"worker_port_range": (54000, 55000)}


def test_a_connection_that_the_workload_needs_is_not_ok_untested(lab):
    login, nodes = cluster(lab, 2)

    report = lab.probe(login, nodes, "--probes", "addresses")

    assert [judged(report, name).verdict for name in ("parsl", "dask")] == ["ok", "incomplete"]
    assert login.coordinator("report", "--for", "dask").returncode == 0
    assert "NOT TESTED" in report.text("--for", "openmpi")


def test_the_users_own_service_decides_the_verdict(lab):
    login, (n1, n2) = cluster(lab, 2)
    login.listen(8786)
    login.block(ports=[range(1, 8786), range(8787, 65536)], how="reset")
    login.block(source=n2, ports=8786, how="prohibit")

    report = lab.probe(login, [n1, n2], "--target", f"{ETH}:8786")
    remedy = report.json["remedy"]

    assert report.states == {"n1": "ok", "n2": "failed"}, report
    assert (report.findings[0]["code"], report.findings[0]["subject"]) == ("net.prohibited", f"{ETH}:8786")
    assert {finding["severity"] for finding in report.matching("net.no-working-address")} == {"info"}
    assert (remedy["address"], remedy["port_range"], remedy["exclude"]) == (ETH, [8786, 8786], ["n2"])
    assert f"{ETH}:8786" in remedy["ask_site"]
    assert "a free --port" in judged(report, "dask").matching("probe.failed")[0]["fix"]


def test_a_service_elsewhere_leaves_out_only_the_nodes_that_cannot_reach_it(lab):
    login, (n1, n2, n3, broker) = cluster(lab, 4)
    broker.listen(5672)
    broker.block(source=n3, how="prohibit")
    login.block(source=n1, address=ETH, how="reset")
    login.block(source=n2, address=IB, how="reset")

    report = lab.probe(login, [n1, n2, n3], "--target", "10.1.0.14:5672", "--probes", "addresses")
    remedy = report.json["remedy"]

    assert report.states == {"n1": "ok", "n2": "ok", "n3": "failed"}, report
    assert (remedy["address"], remedy["port_range"], remedy["exclude"]) == (None, None, ["n3"])
    assert "Works from" not in report.text()


def test_a_redacted_remedy_holds_no_name_or_address(host_firewalls):
    text = host_firewalls.text("--workload", "dask", "--redact", "--format", "json")

    assert "remedy" in json.loads(text)
    assert not re.search(r"10\.[12]\.0|alice", text)


def test_an_address_that_is_slow_to_connect_is_tested_like_the_others(lab):
    login, (n1,) = cluster(lab, 1)
    holds_back(login, n1, 2.5)
    n1.block(source=login, address="10.1.0.11")

    report = lab.probe(login, [n1], "--workload", "dask", "--dial-timeout", "7")

    assert report.finding("net.inbound-blocked")["severity"] == "warning"
    assert report.json["remedy"]["address"] == IB


def test_connections_that_are_slow_to_open_concern_only_the_workload_that_gives_up(lab):
    login, nodes = cluster(lab, 2)
    holds_back(login, nodes[0], 2.5)

    report = lab.probe(login, nodes, "--dial-timeout", "10")

    (line,) = (note for note in report.json["notes"] if note.startswith("Workloads"))
    assert re.search(r"; [^;]*ray would need settings", line), line
    for workload, verdict, severity in (("parsl", "ok", "info"), ("ray", "warning", "warning")):
        seen = judged(report, workload)
        finding = seen.finding("net.slow-connect")
        assert (seen.verdict, finding["severity"], finding["nodes"]) == (verdict, severity, ["n1"])
        assert seen.json["remedy"]["address"] == IB


def test_a_lossy_node_that_the_settings_leave_out_is_left_out_in_the_json_too(lab):
    login = lab.host("login", eth0=f"{ETH}/24")
    nodes = [lab.host(f"n{number}", eth0=f"10.1.0.1{number}/24") for number in (1, 2, 3)]
    rule = "ip saddr { 10.1.0.11, 10.1.0.12 } meta length > 200 numgen inc mod 10 0 drop"
    nodes[2].nft(f"table inet loss {{ chain input {{ type filter hook input priority 0; {rule}; }}; }}")

    report = lab.probe(login, nodes, "--workload", "openmpi")

    assert (report.verdict, report.findings[0]["code"]) == ("warning", "net.loss"), report
    assert "hosts:\n#   n3\n" in report.text("--for", "openmpi")
    assert report.json["remedy"]["exclude"] == ["n3"]
