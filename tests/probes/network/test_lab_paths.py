"""Faults of paths that connect: inbound, between nodes, large packets, NAT, quiet, proxies and clocks."""

import glob

import pytest

from tests.lab import pythons
from tests.lab.machine import skip_or_fail
from tests.probes.network.staging import alarms, holds_back, said, swallows_too_big

LOGIN = "10.1.0.1"


def flat(lab, size):
    login = lab.host("login", eth0=f"{LOGIN}/24")
    return login, [lab.host(f"n{n}", eth0=f"10.1.0.{10 + n}/24", dialback=False) for n in range(1, size + 1)]


def untested(report):
    skips = {probe: report.checked(probe, "skipped") for probe in ("hello", "peers", "inbound", "mtu")}
    return [(probe, *skip) for probe in skips for skip in skips[probe].items() if skip[1] != "not asked for"]


def test_blocks_that_were_asked_about_are_errors_on_the_nodes_to_blame(lab):
    login, nodes = flat(lab, 5)
    n1, n2, n3, n4, n5 = nodes
    n1.use_python(pythons.oldest())
    n1.block(source=login)
    n2.block(source=login, how="prohibit")
    n5.block(source=[n1, n2, n3, n4])
    holds_back(n3, login, 2.5)

    report = lab.probe(login, nodes, "--probes", "inbound,peers", "--dial-timeout", "5")

    inbound = report.finding("net.inbound-blocked", severity="error")
    assert inbound["nodes"] == ["n1", "n2"]
    assert "n1: a port that the kernel chose: no reply in 5 s" in said(inbound)
    assert "ICMP 3/13 from 10.1.0.12" in said(inbound)
    peers = report.finding("net.peer-blocked", severity="error")
    assert peers["nodes"] == ["n5"]
    assert "4 of 20 dials" in said(peers)
    assert (report.states["n3"], report.states["n4"], untested(report)) == ("ok", "ok", [])


def test_a_block_that_nobody_asked_about_is_a_warning_only_if_nodes_differ(lab):
    login, nodes = flat(lab, 3)
    n1, n2, n3 = nodes
    n1.block(source=login, how="reset")
    n2.block(source=n3, how="reset")
    report = lab.probe(login, nodes)
    assert report.finding("net.inbound-blocked", severity="warning")["nodes"] == ["n1"]
    assert report.finding("net.peer-blocked", severity="warning")["nodes"] == ["n2", "n3"]

    for node in nodes:
        node.block()
    report = lab.probe(login, nodes)
    assert {"net.inbound-blocked", "net.peer-blocked"} <= report.codes("info")
    assert not {code for code in alarms(report) if code.startswith("net.")}


def test_nodes_that_never_overlap_leave_the_verdict_alone(lab):
    login, nodes = flat(lab, 2)
    nodes[0].block(source=nodes[1])
    one_at_a_time = f"flock /tmp/turn {lab.launcher}"

    report = lab.probe(login, nodes, "--launcher", one_at_a_time)

    assert not {code for code in report.codes() if code.startswith(("net.", "probe."))}
    assert untested(report) == [
        ("peers", node, "no peer ran at the same time on the same network") for node in ("n1", "n2")
    ]
    assert report.verdict == "ok"


@pytest.fixture(scope="module")
def routed(open_lab):
    """A router for each node, between its own subnet and the login node's."""
    with open_lab() as lab:
        login = lab.host("login", eth0=[f"{LOGIN}/24", "fd01::1/64"], ib0="10.2.0.1/24")
        nodes, routers = {}, {}
        for n, name in enumerate(("narrow", "spare", "told", "natted"), 11):
            extra = {"ib0": "10.2.0.12/24"} if name == "spare" else {}
            node = nodes[name] = lab.host(name, ens3=f"10.{n}.0.2/24", dialback=False, **extra)
            nat = "up" if name == "natted" else None
            router = lab.router(f"to-{name}", up=f"10.1.0.{n}/24", down=f"10.{n}.0.1/24", nat=nat)
            node.route("10.1.0.0/24", via=router)
            login.route(f"10.{n}.0.0/24", via=router)
            routers[name] = router
        nodes["narrow"].use_python(pythons.oldest())
        routers["narrow"].ip("link set dev up mtu 1400")  # on the way to the login node
        routers["spare"].ip("link set dev down mtu 1280")  # on the way back
        routers["told"].ip("link set dev up mtu 1400", "link set dev down mtu 1400")
        nodes["told"].ip("link set dev ens3 mtu 1400")
        for name in ("narrow", "spare"):
            swallows_too_big(routers[name])
        routers["natted"].nft("table ip seen { chain input { type filter hook input priority 0; "
                              "tcp flags syn counter; }; }")  # fmt: skip
        report = lab.probe(login, nodes.values(), "--probes", "hello,inbound,mtu", "--dial-timeout", "10")
        report.gateway = routers["natted"].root("nft", "list", "table", "ip", "seen").stdout
        yield report


def test_a_black_hole_is_measured_and_the_result_still_arrives(routed):
    finding = routed.finding("net.mtu-blackhole", node="narrow")
    assert finding["severity"] == "error"
    assert "1400 bytes pass both ways and 1401 do not" in said(finding)
    assert "network" in routed.nodes["narrow"]["via"]
    assert not [group for group in routed.recommended if "narrow" in group["nodes"]]


def test_a_black_hole_on_the_way_back_is_avoided_by_another_address(routed):
    finding = routed.finding("net.mtu-blackhole", node="spare")
    assert finding["severity"] == "warning"
    assert "over 1280 bytes" in finding["summary"]
    assert [group["address"] for group in routed.recommended if "spare" in group["nodes"]] == ["10.2.0.1"]


def test_a_narrow_path_that_says_so_is_no_fault(routed):
    assert routed.states["told"] == "ok"


def test_nat_is_ordinary_and_nothing_is_dialled_through_it(routed):
    nat = routed.finding("net.nat", severity="info")
    assert (nat["nodes"], said(nat)) == (["natted"], "they arrive from 10.1.0.14")
    assert routed.states["natted"] == "ok"
    assert untested(routed) == [("inbound", "natted", "behind NAT")]
    assert "packets 0 " in routed.gateway


def test_interface_names_that_differ_are_ordinary(routed):
    finding = routed.finding("net.interface-differs", severity="info")
    assert "eth0 on the login node and ens3 on the node" in finding["summary"]
    assert "spare" not in finding["nodes"]


def test_an_idle_connection_that_a_firewall_forgets(lab):
    login = lab.host("login", eth0=f"{LOGIN}/24")
    router = lab.router(up="10.1.0.254/24", down="10.3.0.1/24")
    behind = lab.host("behind", eth0="10.3.0.2/24", dialback=False)
    beside = lab.host("beside", eth0="10.1.0.11/24", dialback=False)
    behind.route(via=router)
    login.route("10.3.0.0/24", via=router)
    router.nft("""table ip stateful { chain forward {
        type filter hook forward priority 0; iifname "up" ct state != established drop; }; }""")
    router.sysctl("net.netfilter.nf_conntrack_tcp_timeout_established", 1)

    report = lab.probe(login, [behind, beside], "--probes", "addresses", "--idle-hold", "3")

    finding = report.finding("net.idle-dropped", severity="error")
    assert finding["nodes"] == ["behind"]
    assert "3 s of quiet" in finding["summary"]
    assert [[*report.checked("idle", state)] for state in ("passed", "failed")] == [["beside"], ["behind"]]


def faked_clock(offset):
    libraries = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1") or skip_or_fail("no libfaketime")
    return {"LD_PRELOAD": libraries[0], "FAKETIME": offset, "FAKETIME_DONT_FAKE_MONOTONIC": "1"}


def test_proxies_and_clocks(lab):
    login, nodes = flat(lab, 5)
    proxied, exempt, ahead, behind, nearly = nodes
    proxied.setenv(http_proxy="http://alice:hunter2@10.1.0.99:3128/", no_proxy="localhost,login")
    exempt.setenv(HTTPS_PROXY="http://alice:hunter2@10.1.0.99:3128", NO_PROXY="10.1.0.0/16")
    ahead.setenv(**faked_clock("+2h"))
    behind.setenv(**faked_clock("-400d"))
    nearly.setenv(**faked_clock("+1"))

    report = lab.probe(login, nodes, "--probes", "hello,proxy")

    proxy = report.finding("net.proxy", severity="warning")
    assert proxy["nodes"] == ["n1"]
    assert "http_proxy names 10.1.0.99:3128" in said(proxy)
    assert login.run("grep", "-r", "hunter2", report.dir).returncode == 1
    assert "hunter2" not in report.stdout + report.stderr
    for node, side, by in ((ahead, "ahead", "by 2 h"), (behind, "behind", "by 400 days")):
        skew = report.finding("clock.skew", node=node, severity="warning")
        assert side in skew["summary"]
        assert said(skew) in (by, "by 120 min")
    assert report.states["n2"] == report.states["n5"] == "ok"


def test_nodes_that_agree_on_the_time_outvote_the_login_node(lab):
    login, nodes = flat(lab, 2)
    for node in nodes:
        node.setenv(**faked_clock("-10m"))

    skew = lab.probe(login, nodes, "--probes", "hello").finding("clock.skew")

    assert (skew["nodes"], skew["certainty"]) == (["n1", "n2"], "likely")
    assert "on the login node" in skew["fix"]


def test_a_collector_that_stalls_now_and_then_is_no_black_hole(lab):
    """The two first full-sized tries get no answer, and all later ones do."""
    login, (n1,) = flat(lab, 1)
    login.nft("""table ip stalling {
        set stalled { typeof tcp sport; flags dynamic; size 2; }
        chain input {
            type filter hook input priority 0;
            iifname "eth0" tcp flags syn tcp option maxseg size 1460 add @stalled { tcp sport }
            iifname "eth0" tcp sport @stalled tcp flags & syn == 0 drop
        }
    }""")

    report = lab.probe(login, [n1], "--probes", "mtu", "--dial-timeout", "10")

    assert "1500 bytes pass" in login.read(f"{report.dir}/results.jsonl")
    assert (report.verdict, report.codes(), untested(report)) == ("ok", set(), [])
