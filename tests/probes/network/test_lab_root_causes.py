"""Faults of addresses and routes: each is caused, named, and mended as the report asks."""

import sys

import pytest

from tests.probes.network.staging import DIALS_ONLY, said, serve

LOGIN, FABRIC = "10.1.0.1", "10.2.0.1"
ROOTS = {"net.duplicate-address", "net.wrong-netmask", "net.subnet-clash", "net.reverse-path"}
QUICK = ("--dial-timeout", "1")
SERVICE = """
import socket, sys, time
held = socket.create_server((sys.argv[1], int(sys.argv[2])))
print(flush=True)
time.sleep(600)
"""


def below(report, finding):
    children = [each for each in report.findings if each["parent"] == finding["id"]]
    return {code for child in children for code in (child["code"], *below(report, child))}


def roots(report, node=None):
    return ROOTS & report.codes(node=node)


def first_causes(report, node=None):
    found = report.matching(node=node)
    return {each["code"] for each in found if not each["parent"] and each["severity"] != "info"}


def readdress(host, interface, address):
    host.ip(f"address flush dev {interface}", f"address add {address} dev {interface}")


def hardware(host):
    return host.root("ip", "-br", "link", "show", "eth0").stdout.split()[2]


def strict(host, value=1):
    host.sysctl("net.ipv4.conf.all.rp_filter", value)


@pytest.fixture(scope="module")
def site(open_lab):
    """A node a fault, and the reports from before and after each request was carried out."""
    with open_lab() as lab:
        login = lab.host("login", eth0=f"{LOGIN}/24", ib0=f"{FABRIC}/24")
        router = lab.router(eth0="10.1.0.254/24", eth1="10.1.5.254/24", eth2="10.3.0.254/24")
        addresses = {
            "healthy": "10.1.0.11", "walled": "10.1.0.12", "narrow": "10.1.0.200", "bridged": "10.1.0.13",
            "vpn": "10.1.0.14", "misled": "10.1.0.15", "wide": "10.1.5.11", "routed": "10.1.5.12",
            "lost": "10.3.0.11", "walled-routed": "10.1.5.13",
        }  # fmt: skip
        nodes = {name: lab.host(name, eth0=f"{ip}/24", dialback=False) for name, ip in addresses.items()}
        for number, name in enumerate(("filtering", "loose", "filtered", "walled-loose"), 21):
            nodes[name] = lab.host(
                name, eth0=f"10.1.0.{number}/24", ib0=f"10.2.0.{number}/24", dialback=False
            )
        stranger = lab.host("stranger", eth0="10.1.0.99/24", dialback=False)
        n = nodes.__getitem__

        login.route("10.1.5.0/24", via=router)
        login.isolated_interface("docker0", "172.17.0.1/16")
        n("healthy").isolated_interface("docker0", "172.17.0.1/16")
        login.block(source=[n("walled"), n("walled-routed"), n("walled-loose")])
        readdress(n("narrow"), "eth0", "10.1.0.200/25")
        readdress(n("wide"), "eth0", "10.1.5.11/16")
        for name in ("wide", "routed", "lost", "walled-routed"):
            n(name).route("default", via=router)
        n("bridged").isolated_interface("docker0", "10.1.0.2/29")
        n("vpn").ip("tuntap add tun0 mode tun")
        n("vpn").ip("address add 10.1.0.2/29 dev tun0", "link set dev tun0 up")
        stranger.ip(f"address add {LOGIN}/24 dev eth0")
        stranger.sysctl("net.ipv4.conf.all.arp_ignore", 8)  # it answers one node alone, and every time
        n("misled").ip(f"neighbour replace {LOGIN} lladdr {hardware(stranger)} dev eth0")
        for name in ("filtering", "loose", "walled-loose"):  # the replies to these come by ib0
            login.route(f"{n(name).address}/32", via=n(name).addresses[1])
            strict(n(name), 1 if name == "filtering" else 2)
        n("filtered").ip(f"route add {LOGIN}/32 via {FABRIC} src {n('filtered').address}")
        login.sysctl("net.ipv4.conf.ib0.rp_filter", 1)
        before = lab.probe(login, nodes.values(), *DIALS_ONLY)

        readdress(n("narrow"), "eth0", "10.1.0.200/24")
        readdress(n("wide"), "eth0", "10.1.5.11/24")
        n("wide").route("default", via=router)
        readdress(n("bridged"), "docker0", "192.168.77.1/24")
        readdress(n("vpn"), "tun0", "192.168.78.1/24")
        stranger.ip(f"address del {LOGIN}/24 dev eth0")
        n("misled").ip(f"neighbour del {LOGIN} dev eth0")
        n("filtering").sysctl("net.ipv4.conf.ib0.rp_filter", 2)
        login.sysctl("net.ipv4.conf.ib0.rp_filter", 2)
        login.route("10.3.0.0/24", via=router)
        mended = [node for name, node in nodes.items() if not name.startswith("walled")]
        yield before, lab.probe(login, mended, *DIALS_ONLY)


@pytest.mark.parametrize(
    ("node", "code", "symptom", "summary"),
    [
        ("narrow", "net.wrong-netmask", "net.no-route", "eth0 is /25, where other hosts have /24"),
        ("wide", "net.wrong-netmask", "net.host-down", "eth0 is /16, where other hosts have /24"),
        ("bridged", "net.subnet-clash", "net.no-working-address", "the bridge docker0 takes"),
        ("vpn", "net.subnet-clash", "net.no-working-address", "the VPN tun0 takes"),
        ("misled", "net.duplicate-address", "net.refused", f"two hosts have the address {LOGIN}"),
        ("lost", "net.reverse-path", "net.dropped", "no route on the login node back to 10.3.0.0/24"),
        ("filtering", "net.reverse-path", "dns.mismatch", "rp_filter drops replies on ib0"),
        ("filtered", "net.reverse-path", "net.dropped", "on the login node drops requests on ib0"),
    ],
)
def test_the_fault_is_named_above_its_symptoms_and_mending_it_works(site, node, code, symptom, summary):
    before, after = site
    finding = before.finding(code, node=node)
    assert (finding["nodes"], first_causes(before, node)) == ([node], {code})
    assert summary in finding["summary"]
    assert symptom in below(before, finding)
    assert (after.states[node], after.outcome(node, LOGIN), roots(after, node)) == ("ok", "ok", set())


def test_the_fix_is_a_working_address_or_else_the_request(site):
    before, _ = site
    assert FABRIC in before.finding("net.reverse-path", node="filtering")["fix"]
    narrow = before.finding("net.wrong-netmask", node="narrow")
    assert narrow["severity"] == "error"
    assert "set the netmask of eth0 on these nodes to /24" in narrow["fix"]
    assert "allow TCP" not in str(before.matching(node="narrow"))


@pytest.mark.parametrize("node", ["healthy", "routed", "loose", "walled", "walled-routed", "walled-loose"])
def test_a_firewall_or_a_harmless_oddity_is_none_of_these(site, node):
    before, _ = site
    assert roots(before, node) == set()
    assert before.states[node] == ("failed" if node.startswith("walled") else "ok")


def test_redaction_keeps_the_cause_and_no_address(site):
    text = site[0].text("--redact", "--format", "json")
    assert all(code in text for code in ROOTS)
    assert not any(word in text for word in ("10.1.", "10.2.", "10.3.", "ARP is answered"))


def test_a_firewall_behind_nat_or_proxy_arp_is_a_firewall(lab):
    login = lab.host("login", eth0=f"{LOGIN}/24")
    router = lab.router(eth0="10.1.0.254/24", eth1="10.3.0.254/24", nat="eth0")
    translated = lab.host("translated", eth0="10.3.0.11/24", dialback=False)
    proxied = lab.host("proxied", eth0="10.3.0.12/24", dialback=False)
    router.sysctl("net.ipv4.conf.all.proxy_arp", 1)
    proxied.ip("route add 10.1.0.0/24 dev eth0")
    for node in (translated, proxied):
        node.route("default", via=router)
    assert proxied.dial("10.3.0.254", 9) == proxied.dial(LOGIN, 9, 3) == "ECONNREFUSED"
    strict(login)
    login.block()

    report = lab.probe(login, [translated, proxied], *DIALS_ONLY, *QUICK)

    assert (first_causes(report), roots(report)) == ({"net.no-working-address"}, set())


def test_the_login_nodes_own_netmask_and_bridge_are_blamed(lab):
    login = lab.host("login", eth0=f"{LOGIN}/24")
    router = lab.router(eth0="10.1.0.100/24", eth1="172.17.5.254/24")
    near, far = (lab.host(f"n{n}", eth0=f"10.1.0.{n}/24", dialback=False) for n in (11, 200))
    routed = lab.host("routed", eth0="172.17.5.11/24", dialback=False)
    routed.route("default", via=router)
    readdress(login, "eth0", f"{LOGIN}/25")
    login.route("172.16.0.0/12", via=router)
    login.isolated_interface("docker0", "172.17.0.1/16")

    report = lab.probe(login, [near, far, routed], *DIALS_ONLY, *QUICK)

    assert "eth0 on the login node to /24" in report.finding("net.wrong-netmask", node=far)["fix"]
    assert "docker0 on the login node" in report.finding("net.subnet-clash", node=routed)["fix"]
    assert report.states[str(near)] == "ok"


def test_faults_between_nodes_are_put_on_the_node_that_has_them(lab):
    login = lab.host("login", eth0=f"{LOGIN}/24")
    numbers = {"narrow": 11, "bridged": 12, "n1": 201, "n2": 202}
    nodes = [lab.host(name, eth0=f"10.1.0.{n}/24", dialback=False) for name, n in numbers.items()]
    readdress(nodes[0], "eth0", "10.1.0.11/25")
    nodes[1].isolated_interface("docker0", "10.1.0.206/29")

    report = lab.probe(login, nodes, "--workload", "dask")

    for code, node in (("net.wrong-netmask", "narrow"), ("net.subnet-clash", "bridged")):
        finding = report.finding(code)
        assert finding["nodes"] == [node]
        assert below(report, finding) & {"net.peer-blocked", "net.split"}
    assert first_causes(report) == {"net.wrong-netmask", "net.subnet-clash"}, report
    assert (report.states["n1"], report.states["n2"]) == ("ok", "ok")


def test_a_dial_back_from_an_address_that_the_node_cannot_answer(lab):
    login = lab.host("login", eth0=[f"{LOGIN}/24", "10.9.0.1/24"])
    node = lab.host("n1", eth0="10.1.0.11/24", dialback=False)
    login.ip("route add 10.1.0.11/32 dev eth0 src 10.9.0.1")
    options = ("--probes", "inbound", "--address", LOGIN, *QUICK)

    report = lab.probe(login, [node], *options)
    finding = report.finding("net.reverse-path")
    assert below(report, finding) == {"net.inbound-blocked"}
    assert "add a route to 10.9.0.0/24 on these nodes" in finding["fix"]

    node.route("10.9.0.0/24", via=LOGIN)
    assert lab.probe(login, [node], *options).verdict == "ok"


def test_the_address_of_the_default_route_is_recorded(lab):
    login = lab.host("login", eth0=f"{LOGIN}/24", ib0=f"{FABRIC}/24")
    ask = "import trio, coordinator.planning.login as l; print(trio.run(l.describe, ['a'], False)[0][3])"
    python = sys.executable
    assert login.run(python, "-c", ask, check=True).stdout == "\n"
    login.route("default", via="10.2.0.254")
    assert login.run(python, "-c", ask, check=True).stdout == f"{FABRIC}\n"


def test_what_a_service_on_the_login_node_is_bound_to(lab):
    login = lab.host("login", eth0=f"{LOGIN}/24", ib0=f"{FABRIC}/24")
    node = lab.host("n1", eth0="10.1.0.11/24", ib0="10.2.0.11/24", dialback=False)
    for port, address in {7001: "127.0.0.1", 7002: FABRIC, 7003: "0.0.0.0", 7005: LOGIN}.items():
        serve(login, SERVICE, address, port)
    login.block(ports=7005, how="reset")

    def probe(*targets):
        return lab.probe(login, [node], *DIALS_ONLY, *QUICK, *(f"--target={each}" for each in targets))

    report = probe("login:7001", *(f"{LOGIN}:{port}" for port in range(7002, 7006)))

    loopback, other = (
        report.finding("net.bound-elsewhere", subject=s) for s in ("login:7001", f"{LOGIN}:7002")
    )
    assert (loopback["severity"], below(report, loopback)) == ("error", {"net.refused"})
    assert "only on 127.0.0.1" in loopback["summary"]
    assert f"with {LOGIN} or 0.0.0.0 as the address" in loopback["fix"]
    assert f"give workers {FABRIC}:7002" in other["fix"]
    assert "nothing listens" in report.finding("net.refused", subject=f"{LOGIN}:7004")["summary"]
    assert "nothing listened" not in said(report.finding("net.refused", subject=f"{LOGIN}:7005"))
    assert f"{LOGIN}:7003 is on the login node, where port 7003 is bound to 0.0.0.0." in report.json["notes"]

    serve(login, SERVICE, LOGIN, 7001)
    assert probe("login:7001", f"{FABRIC}:7002").verdict == "ok"
