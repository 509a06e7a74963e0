"""Faults between nodes, each on a network of its own, beside networks that stay quiet."""

import json
import re

import pytest

from tests.lab import pythons
from tests.probes.network.staging import alarms, said

ASKED = ("--probes", "peers,inbound")
NETWORKS = {"eth0": 1, "split": 2, "jumbo": 3, "lossy": 4, "slow": 5, "fabric": 6, "oneway": 7}


def subnet(interface):
    return f"10.{NETWORKS[interface]}.0.0/24"


def site(lab, size, interfaces, on_login=("eth0",)):
    login = lab.host("login", **{name: f"10.{NETWORKS[name]}.0.1/24" for name in on_login})
    return login, [
        lab.host(
            f"n{n}", dialback=False, **{name: f"10.{NETWORKS[name]}.0.{10 + n}/24" for name in interfaces}
        )
        for n in range(1, size + 1)
    ]


def on_input(host, rule):
    host.nft(f"table inet staged {{ chain input {{ type filter hook input priority 0; {rule}; }}; }}")


def slow_down(host, interface, queue):
    """To 2.5 MB a second."""
    host.root(*f"tc qdisc add dev {interface} root tbf rate 20mbit burst 16k latency {queue}".split())


def observations(report):
    lines = map(json.loads, report.host.read(f"{report.dir}/results.jsonl").splitlines())
    return {line["result"]["node"]: line["result"]["observations"] for line in lines if line["result"]}


def about(report, interface):
    return [(each["code"], each["nodes"]) for each in report.matching(subject=subnet(interface))]


@pytest.fixture(scope="module")
def faulty(open_lab):
    """The login node is on eth0 alone."""
    with open_lab() as lab:
        login, nodes = site(lab, 5, NETWORKS)
        n1, n2, n3, n4, n5 = nodes
        n1.use_python(pythons.oldest())
        for number, node in enumerate(nodes, 1):
            node.ip("link set dev jumbo mtu 9000", f"address add fd01::{number}/64 dev eth0 nodad")
            node.isolated_interface("docker0", "172.17.0.1/16")
            others = "{ 10.2.0.13, 10.2.0.14, 10.2.0.15 }" if number < 3 else "{ 10.2.0.11, 10.2.0.12 }"
            on_input(node, f"ip saddr {others} drop")
            lab.narrow_switch_port(node, "jumbo", 1500 if node is n3 else 9000)
        on_input(n4, 'iifname "lossy" numgen random mod 100 lt 10 drop')
        slow_down(n2, "slow", queue="50ms")
        n5.ip("link set dev fabric down")
        n1.block(source="10.7.0.13", how="reset")
        n2.resolves(n4, "127.0.1.1")
        yield lab.probe(login, nodes, *ASKED, "--dial-timeout", "5")


def test_a_healthy_network_stays_quiet_in_both_families(faulty):
    assert about(faulty, "eth0") == faulty.matching(subject="fd01::/64") == []
    partners = observations(faulty)["n1"]["peers"]["partners"]
    links = [link for partner in partners for link in partner["links"] if link["source"] == "fd01::1"]
    assert sorted(link["address"] for link in links) == ["fd01::2", "fd01::3", "fd01::4", "fd01::5"]
    assert all(link["measured"]["speed"] > 0 for link in links)


def test_a_split_names_the_groups_and_blames_the_smaller(faulty):
    assert about(faulty, "split") == [("net.split", ["n1", "n2"]), ("net.peer-blocked", ["n1", "n2"])]
    split = faulty.finding("net.split", severity="warning")
    assert said(split) == "group 1: n[3-5] (3 nodes)\ngroup 2: n[1-2] (2 nodes)"
    assert "use eth0 between the nodes" in split["fix"]
    (table,) = (each for each in faulty.json["tables"] if each["title"] == "Between nodes on split")
    assert table["rows"] == [["n[3-5]", "ok", "blocked"], ["n[1-2]", "blocked", "ok"]]


def test_a_switch_port_with_a_small_mtu(faulty):
    assert about(faulty, "jumbo") == [("net.mtu-blackhole", ["n3"])]
    assert "1500 bytes pass and 9000 do not" in said(faulty.finding("net.mtu-blackhole"))


def test_loss_is_measured_on_the_node_that_loses(faulty):
    assert about(faulty, "lossy") == [("net.loss", ["n4"])]
    assert 4 <= int(said(faulty.finding("net.loss")).partition("%")[0]) <= 20


def test_a_slow_link_is_not_taken_for_loss(faulty):
    assert about(faulty, "slow") == [("net.slow-link", ["n2"])]
    assert "to other nodes" in faulty.finding("net.slow-link")["summary"]


def test_a_slow_link_whose_queue_overflows_never_measures_as_fast(lab):
    login, nodes = site(lab, 7, ("eth0", "slow"))
    for node in nodes:
        slow_down(node, "slow", queue="5ms")

    report = lab.probe(login, nodes, "--probes", "peers")

    speeds = [
        link["measured"]["speed"]
        for seen in observations(report).values()
        for partner in seen["peers"]["partners"]
        for link in partner["links"]
        if link["address"].startswith("10.5.") and link["measured"]
    ]
    assert 1e6 < max(speeds) < 5e6


def test_a_fabric_that_is_down_on_one_node(faulty):
    assert about(faulty, "fabric") == [("net.link-missing", ["n5"])]


def test_one_direction_of_one_link(faulty):
    assert about(faulty, "oneway") == [("net.peer-blocked", ["n1", "n3"])]
    block = faulty.finding("net.peer-blocked", subject=subnet("oneway"))
    assert said(block).startswith("n3 to n1 (10.7.0.11): a firewall resets (ECONNREFUSED)\n1 of 20 dials")


def test_a_bridge_with_one_address_on_all_nodes(faulty):
    assert len(faulty.finding("net.shared-bridge", subject="172.17.0.0/16")["nodes"]) == 5


def test_what_a_peer_s_name_leads_to_is_recorded(faulty):
    names = [partner["name"] for partner in observations(faulty)["n2"]["peers"]["partners"]]
    found = {name["name"]: name["addresses"] for name in names}
    assert (found["n4"], found["n3"]) == (["127.0.1.1"], ["10.1.0.13"])


def test_both_kinds_of_port_on_every_network_though_nodes_reach_different_addresses(lab):
    both = ("eth0", "fabric")
    login, nodes = site(lab, 3, both, on_login=both)
    login.block(source=nodes[0], address="10.1.0.1", how="reset")
    for node in nodes:
        node.block(address=subnet("fabric"), ports=range(30000, 65536), how="reset")

    report = lab.probe(login, nodes, *ASKED, "--port-range", "20000-20009")

    assert about(report, "eth0") == []
    block = report.finding("net.peer-blocked", subject=subnet("fabric"), severity="info")
    assert (
        block["summary"] == "nodes cannot connect to one another on fabric, to a port that the kernel chose"
    )
    inbound = report.finding("net.inbound-blocked", subject=subnet("fabric"), node="n2")
    assert (inbound["severity"], inbound["nodes"]) == ("info", ["n1", "n2", "n3"])
    assert inbound["summary"].endswith("on a port that the kernel chose over fabric")
    assert not [note for note in report.json["notes"] if note.startswith("Untested")]
    assert not report.checked("peers", "skipped")


def test_the_part_of_a_range_that_the_nodes_leave_open_is_found(lab):
    login, nodes = site(lab, 4, ["eth0"])
    for node in nodes:
        node.block(ports=[range(1, 20400), range(20500, 65536)])

    report = lab.probe(login, nodes, "--workload", "dask", "--port-range", "20000-20999")

    assert (report.verdict, alarms(report)) == ("warning", {"net.inbound-blocked", "net.peer-blocked"})
    fix = report.finding("net.peer-blocked")["fix"]
    low, high = map(int, re.search(r"workers' own ports within (\d+)-(\d+)", fix).groups())
    assert 20400 <= low < low + 50 <= high < 20500
    assert f"ports {low}-{high} does pass" in said(report.finding("net.inbound-blocked"))
    assert report.json["remedy"]["node_port_range"] == [low, high]
    assert f"{low}-{high} for the workers' own listeners" in report.text()


def test_nodes_that_cannot_reach_the_collector_are_paired_through_the_run_folder(open_lab):
    with open_lab(shared_home=True) as lab:
        login, nodes = site(lab, 3, ["eth0"])
        login.block(source=nodes[:2], how="reset")
        nodes[1].block(source=[nodes[0], nodes[2]], how="reset")

        report = lab.probe(login, nodes, "--probes", "peers")

        assert report.finding("net.peer-blocked")["nodes"] == ["n2"]
        assert "2 of 6 dials" in said(report.finding("net.peer-blocked"))
        assert "pairing" not in login.run("ls", f"{report.dir}/inbox", check=True).stdout


def test_racks_in_routed_subnets_are_one_network(lab):
    login = lab.host("login", eth0="10.1.0.1/24")
    router = lab.router(up="10.1.0.254/24", a="10.8.1.254/24", b="10.8.2.254/24")
    nodes = [lab.host(f"n{n}", eth0=f"10.8.{1 + n // 4}.{n}/24", dialback=False) for n in range(1, 6)]
    for host in (login, *nodes):
        host.route(via=router)
    router.block_forwarded(source="10.8.2.0/24", address="10.8.1.0/24", how="reset")

    report = lab.probe(login, nodes, "--probes", "peers")

    split = report.finding("net.split", severity="error")
    assert (split["nodes"], split["subject"]) == (["n4", "n5"], "10.8.1.0/24,10.8.2.0/24")
    assert alarms(report) == {"net.split", "net.peer-blocked"}


def test_a_node_that_dies_half_way_costs_only_its_own_pairs(lab):
    login, nodes = site(lab, 4, ["eth0"])
    # It is killed at the first connection from a peer, which it has no time to answer.
    on_input(nodes[3], "ip saddr != 10.1.0.1 tcp flags & syn == 0 counter drop")
    watch = "until nft list table inet staged | grep -q 'packets [1-9]'; do sleep 0.1; done"
    killer = nodes[3].start("timeout", "60", "sh", "-c", watch, root=True)
    run = login.start("coordinator", "run", *lab.shell_options(nodes), "--probes", "peers", "--dir", "run")
    assert killer.wait() == 0
    nodes[3].root(
        "kill", "-KILL", *[pid for pid, line in nodes[3].processes().items() if "from_memory" in line]
    )
    run.communicate()

    report = login.report("report", "run")

    assert [report.states[name] for name in ("n1", "n2", "n3")] == ["ok", "ok", "ok"]
    assert not [code for code in report.codes() if code.startswith("net.")]
    assert not [note for note in report.json["notes"] if note.startswith("Untested")]
    assert list(report.checked("peers", "skipped")) == ["n4"]


def test_the_page_has_a_heat_map_in_which_a_split_shows_as_blocks(faulty):
    page = faulty.text("--format", "html")
    table = (
        page.partition("Between nodes on split")[2].partition('class="matrix"')[2].partition("</table>")[0]
    )

    rows = [re.findall(r'<td class="(\w*)"', row) for row in table.split("<tr>")[2:]]

    assert ["".join(cell[:1] or "." for cell in row) for row in rows] == [
        ".ggbb",
        "g.gbb",
        "gg.bb",
        "bbb.g",
        "bbbg.",
    ]


@pytest.mark.parametrize("is_narrow", [True, False])
def test_a_full_packet_is_judged_though_tcp_is_slow_to_resend_it(lab, is_narrow):
    """As it is after a handshake that lost a packet."""
    login, nodes = site(lab, 2, ["eth0", "jumbo"])
    for node in nodes:
        node.ip(f"route replace {subnet('jumbo')} dev jumbo rto_min 3s")
    if is_narrow:
        lab.narrow_switch_port(nodes[0], "jumbo", 1400)

    report = lab.probe(login, nodes, "--probes", "peers")

    assert about(report, "jumbo") == [("net.mtu-blackhole", ["n1", "n2"])] * is_narrow, report
