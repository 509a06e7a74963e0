"""Every outcome of an advertised address, caused for real."""

import json

import pytest

from coordinator.runs.keys import new_certificate
from tests.lab import pythons
from tests.probes.network.staging import DIALS_ONLY, alarms, diverts, holds_back, said, serve

V4, V6, SPARE = "10.1.0.1", "fd01::1", "10.2.0.1"
FIREWALLS = {
    "drop": "net.dropped",
    "reset": "net.refused",
    "reject": "net.refused",
    "prohibit": "net.prohibited",
}


@pytest.fixture(scope="module")
def firewalled(open_lab):
    """Every default probe, on nodes that have the oldest and the newest Python by turns."""
    with open_lab() as lab:
        login = lab.host("login", ib0=f"{SPARE}/24", eth0=[f"{V4}/24", f"{V6}/64"])
        nodes = {}
        for number, name in enumerate(["healthy", "cut", *FIREWALLS], 11):
            eth0 = [f"10.1.0.{number}/24", f"fd01::{number}/64"]
            nodes[name] = lab.host(name, ib0=f"10.2.0.{number}/24", eth0=eth0, dialback=False)
            nodes[name].use_python(pythons.newest() if number % 2 else pythons.oldest())
        for how in FIREWALLS:
            login.block(source=nodes[how], address=[V4, V6], how=how)
        login.block(source=nodes["cut"])
        yield lab.probe(login, nodes.values(), "--dial-timeout", "4", "--port", "40000")


@pytest.mark.parametrize("address", [V4, V6])
@pytest.mark.parametrize(("how", "code"), FIREWALLS.items())
def test_each_kind_of_firewall_is_told_apart(firewalled, how, code, address):
    assert firewalled.outcome(how, address) == code
    finding = firewalled.finding(code, node=how, subject=address)
    assert (finding["severity"], finding["certainty"]) == ("info", "confirmed")
    assert "healthy connects in" in said(finding)
    assert firewalled.outcome("healthy", address) == "ok"


def test_a_reset_may_be_either_of_two_things(firewalled):
    refused = firewalled.finding("net.refused", subject=V4)
    assert "reset: nothing listens, or a firewall resets" in said(refused)
    assert "reject: rejected by a firewall (ICMP 3/3 from 10.1.0.1)" in said(refused)


def test_a_node_with_no_working_address_comes_first_and_still_reports(firewalled):
    first = firewalled.findings[0]
    assert (first["code"], first["nodes"]) == ("net.no-working-address", ["cut"])
    assert "port 40000" in said(first)
    children = {f["subject"]: f for f in firewalled.findings if f["parent"] == first["id"]}
    assert set(children) == {V4, V6, SPARE}
    assert "the other 5 nodes connect in" in said(children[SPARE])
    assert firewalled.nodes["cut"]["via"] == ["output"]
    assert firewalled.exit == 1


def test_every_network_probe_finishes_and_the_other_nodes_raise_no_alarm(firewalled):
    assert not firewalled.matching("probe.failed")
    assert not {code for name in FIREWALLS for code in alarms(firewalled, name) if code.startswith("net.")}
    assert [group["address"] for group in firewalled.recommended] == [SPARE]


@pytest.fixture(scope="module")
def routed(open_lab):
    """Each node sits behind the router, and each advertised address meets another end."""
    with open_lab() as lab:
        login = lab.host("login", eth0=[f"{V4}/24", f"{V6}/64"])
        router = lab.router(up=["10.1.0.254/24", "fd01::fe/64"], down=["10.3.0.254/24", "fd03::fe/64"])
        names = ("far", "lost", "walled", "barred")
        nodes = {
            name: lab.host(name, eth0=[f"10.3.0.{number}/24", f"fd03::{number}/64"], dialback=False)
            for number, name in enumerate(names, 11)
        }
        for host in (login, nodes["far"], nodes["walled"], nodes["barred"]):
            host.route("0.0.0.0/0", via=router)
            host.route("::/0", via=router)
        router.block_forwarded(source=nodes["walled"], address=[V4, V6], how="prohibit")
        nodes["barred"].route("10.1.0.0/24", kind="prohibit")
        nodes["barred"].block_outbound(address=V6)
        hosts = (V4, V6, "10.9.0.1", "fd09::1", "10.1.0.77", "10.3.0.77", "fd03::77")
        options = [word for host in hosts for word in ("--address", host)]
        yield lab.probe(
            login, nodes.values(), *DIALS_ONLY, *options, "--port", "40000", "--dial-timeout", "6"
        )


@pytest.mark.parametrize(
    ("node", "address", "outcome", "words"),
    [
        ("far", V4, "ok", None),
        ("far", V6, "ok", None),
        ("far", "10.9.0.1", "net.no-route", "a router has no route to it (ICMP 3/0 from 10.3.0.254)"),
        ("far", "fd09::1", "net.no-route", "a router has no route to it (ICMP 1/0 from fd03::fe)"),
        ("far", "10.1.0.77", "net.host-down", "nobody behind the router"),
        ("far", "10.3.0.77", "net.host-down", "the node's link"),
        ("far", "fd03::77", "net.host-down", "the node's link"),
        ("lost", V4, "net.no-route", "the node has no route"),
        ("lost", V6, "net.no-route", "the node has no route"),
        ("walled", V4, "net.prohibited", "ICMP 3/13 from 10.3.0.254"),
        ("walled", V6, "net.prohibited", "ICMP 1/1 from fd03::fe"),
        ("barred", V4, "net.prohibited", "EACCES"),
        ("barred", V6, "net.dropped", "no reply in 6 s"),
    ],
)
def test_outcomes_beyond_a_router(routed, node, address, outcome, words):
    assert routed.outcome(node, address) == outcome
    if words:
        assert words in said(routed.finding(outcome, node=node, subject=address))


def test_a_named_address_that_fails_is_an_error(routed):
    assert routed.finding("net.no-route", node="far", subject="10.9.0.1")["severity"] == "error"


@pytest.fixture(scope="module")
def misnamed(open_lab):
    with open_lab() as lab:
        login = lab.host("login", eth0=[f"{V4}/24", f"{V6}/64"], ib0=f"{SPARE}/24")
        names = ("healthy", "unknown", "loopback", "mismatch", "sixless", "slow", "selfish")
        nodes = {
            name: lab.host(name, eth0=[f"10.1.0.{number}/24", f"fd01::{number}/64"], dialback=False)
            for number, name in enumerate(names, 11)
        }
        nodes["unknown"].forgets(login)
        nodes["loopback"].resolves(login, "127.0.1.1")
        nodes["mismatch"].resolves(login, SPARE)
        nodes["sixless"].resolves(login, V6, V4)
        nodes["sixless"].write("/etc/host.conf", "multi on\n")
        nodes["sixless"].write("/etc/gai.conf", "precedence ::/0 40\nprecedence ::ffff:0:0/96 10\n")
        login.block(source=nodes["sixless"], address=V6)
        nodes["selfish"].resolves("selfish", "127.0.1.1")
        resolves_slowly(nodes["slow"], login, V4, seconds=2)
        yield lab.probe(login, nodes.values(), *DIALS_ONLY, "--dial-timeout", "5")


def resolves_slowly(node, login, address, seconds):
    """Its first name server is mute."""
    login.nft("table ip mute { chain input { type filter hook input priority 0; udp dport 53 drop; }; }")
    node.forgets(login)
    node.uses_dns(V4, "127.0.0.1", timeout=seconds)
    node.sysctl("net.ipv4.ip_unprivileged_port_start", 0)
    serve(node, RESOLVER, address)


RESOLVER = r"""
import socket, sys
server = socket.socket(type=socket.SOCK_DGRAM)
server.bind(("127.0.0.1", 53))
print(flush=True)
record = b"\xc0\x0c\0\1\0\1\0\0\0\0\0\4" + socket.inet_aton(sys.argv[1])
while True:
    query, asker = server.recvfrom(512)
    answers = int(query[-4:-2] == b"\0\1")
    head = query[:2] + bytes([129, 128, 0, 1, 0, answers, 0, 0, 0, 0])
    server.sendto(head + query[12:] + record * answers, asker)
"""


@pytest.mark.parametrize(
    ("node", "code"),
    [
        ("unknown", "dns.unresolved"),
        ("loopback", "dns.loopback"),
        ("sixless", "net.ipv6-broken"),
        ("slow", "dns.slow"),
    ],
)
def test_a_name_that_misleads_is_one_warning(misnamed, node, code):
    assert alarms(misnamed, node) == {code}
    assert misnamed.finding(code, severity="warning")["nodes"] == [node]
    assert misnamed.states[node] == "warning"


def test_a_name_that_leads_to_a_blocked_address_hangs_under_the_block(misnamed):
    name = misnamed.finding("dns.mismatch", node="mismatch", severity="warning")
    (block,) = (each for each in misnamed.findings if each["id"] == name["parent"])

    assert (block["code"], block["nodes"], block["parent"]) == ("net.no-route", ["mismatch"], None)
    assert misnamed.states["mismatch"] == "warning"


def test_names_that_work_raise_no_alarm(misnamed):
    assert misnamed.states["healthy"] == misnamed.states["selfish"] == "ok"
    assert misnamed.finding("dns.loopback", node="selfish")["severity"] == "info"
    assert V4 in misnamed.finding("dns.mismatch")["fix"]
    assert misnamed.exit == 0


@pytest.fixture(scope="module")
def stale(open_lab):
    """On each node the login node's name leads to an address behind the router that nobody holds."""
    with open_lab() as lab:
        login = lab.host("login", eth0=f"{V4}/24")
        router = lab.router(up="10.1.0.254/24", down="10.3.0.254/24")
        nodes = {
            name: lab.host(name, eth0=f"10.3.0.{number}/24", dialback=False)
            for number, name in enumerate(("slow", "late", "barred"), 11)
        }
        for host in (login, *nodes.values()):
            host.route("0.0.0.0/0", via=router)
        resolves_slowly(nodes["slow"], login, "10.1.0.7", seconds=1)
        # A packet that comes just as ARP gives up is answered at once, as a rule's would be.
        for name, address, seconds in (("late", "10.1.0.8", 0.9), ("barred", "10.1.0.9", 60)):
            nodes[name].resolves(login, address)
            verdict = f"ip daddr {address} reject with icmp type host-unreachable"
            holds_back(router, nodes[name], seconds, verdict, each="ip daddr", hook="forward")
        yield lab.probe(login, nodes.values(), *DIALS_ONLY, "--dial-timeout", "4")


@pytest.mark.parametrize(
    ("node", "code"), [("slow", "net.host-down"), ("late", "net.host-down"), ("barred", "net.no-route")]
)
def test_an_absent_host_behind_a_router_is_told_from_a_rule_whenever_the_dial_starts(stale, node, code):
    assert stale.outcome(node, "login") == code


def test_a_router_with_no_route_is_not_taken_for_a_firewall_once_its_errors_run_out(lab):
    """Linux charges each such error twice to its rate limit, so only two come."""
    login = lab.host("login", eth0=f"{V4}/24", ib0=f"{SPARE}/24", eth1="10.4.0.1/24")
    router = lab.router(down="10.3.0.254/24")
    node = lab.host("n1", eth0="10.3.0.11/24", dialback=False)
    node.route(via=router)

    report = lab.probe(login, [node], *DIALS_ONLY, "--dial-timeout", "3")

    assert {dial["outcome"] for dial in report.nodes["n1"]["addresses"]} == {"net.no-route"}
    assert report.findings[0]["code"] == "net.no-route"


def test_an_ordinary_cluster_stays_quiet(lab):
    """docker0, a public address, link-local addresses, no IPv6, a 3 s connect, a port that opens late."""
    login = lab.host("login", eth0=f"{V4}/24", eth1="198.51.100.7/24", link_local=True)
    names = ("docker", "sixless", "slow", "late")
    docker, sixless, slow, late = nodes = [
        lab.host(name, eth0=f"10.1.0.{number}/24", link_local=name == "docker", dialback=False)
        for number, name in enumerate(names, 11)
    ]
    for host in (login, docker):
        host.isolated_interface("docker0", "172.17.0.1/16")
    sixless.sysctl("net.ipv6.conf.all.disable_ipv6", 1)
    holds_back(login, slow, 2.5)
    holds_back(login, late, 1.5, "reject with tcp reset", each="ip saddr")

    report = lab.probe(login, nodes, "--dial-timeout", "10", "--probes", "hello,inbound,mtu,proxy")

    assert (report.verdict, alarms(report)) == ("ok", set())
    assert report.outcome(docker, "172.17.0.1") == "net.own-address"
    assert report.outcome(sixless, "198.51.100.7") == "net.no-route"
    assert min(dial["seconds"] for dial in report.nodes["slow"]["addresses"] if dial["host"] == V4) > 2.5
    assert [(group["address"], len(group["nodes"])) for group in report.recommended] == [(V4, 4)]
    assert not report.checked("addresses", "skipped")


def test_a_link_local_address_carries_the_result_and_is_no_working_address(lab):
    login = lab.host("login", ib0=[f"{SPARE}/24", "fe80::1/64"])
    near = lab.host("near", a0=["10.7.0.1/24", "fe80::7/64"], b0=["10.2.0.11/24", "fe80::11/64"])
    twin = lab.host("twin", a0=["10.8.0.1/24", "fe80::1/64"])
    login.resolves(login, "127.0.1.1")
    login.block(address=SPARE)

    report = lab.probe(login, [near, twin], "--probes", "hello,inbound,mtu", "--dial-timeout", "3")

    assert report.outcome(near, "fe80::1") == "ok"
    assert "network" in report.nodes["near"]["via"]
    assert (report.recommended, report.json["remedy"]["address"], report.exit) == ([], None, 1)
    assert "link-local" in str(report.finding("net.no-working-address", node=near)["evidence"])
    assert report.outcome(twin, "fe80::1") == "net.own-address"
    assert report.finding("dns.loopback", subject="login")["severity"] == "warning"
    assert not report.codes() & {"net.nat", "net.inbound-blocked", "probe.failed"}


STRANGER = """
import socket, ssl, sys
kind, log = sys.argv[1], open("heard", "ab", buffering=0)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("stranger.pem")
server = socket.create_server(("", 40000))
print(flush=True)
kept = [server.accept()] if kind == "sly" else []
while True:
    connection = server.accept()[0]
    try:
        if kind == "banner":
            connection.sendall(b"SSH-2.0-stranger\\r\\n")
        else:
            connection = context.wrap_socket(connection, server_side=True)
            log.write(b"[handshake]")
        while data := connection.recv(65536):
            log.write(data)
    except OSError:
        log.write(b"[left]")
"""


def test_wrong_peers_are_named_and_never_see_the_token(lab):
    """The sly one is mute to the probe, as a busy collector is, and then answers the delivery."""
    login = lab.host("login", eth0=f"{V4}/24")
    nodes, strangers = [], {}
    for number, kind in enumerate(("tls", "banner", "sly"), 11):
        strangers[kind] = stranger = lab.host(f"{kind}-host", eth0=f"10.1.0.1{number}/24", dialback=False)
        stranger.write("stranger.pem", new_certificate().pem)
        serve(stranger, STRANGER, kind)
        nodes.append(lab.host(kind, eth0=f"10.1.0.{number}/24", dialback=False))
        diverts(nodes[-1], V4, stranger.address)

    report = lab.probe(login, nodes, "--port", "40000", "--probes", "hello,inbound,peers,mtu")

    token = json.loads(login.read(f"{report.dir}/private/pilot.json"))["token"]
    for kind, stranger in strangers.items():
        assert report.outcome(kind, V4) == "net.wrong-peer"
        heard = stranger.read("heard")
        assert heard
        assert token not in heard
        assert "POST" not in heard
    assert report.finding("net.wrong-peer", node="sly")["certainty"] == "likely"
    assert report.finding("net.wrong-peer", node="tls")["certainty"] == "confirmed"
    assert not report.recommended


def test_a_collector_that_is_down_shows_no_firewall(lab):
    login = lab.host("login", eth0=f"{V4}/24")
    n1 = lab.host("n1", eth0="10.1.0.11/24", dialback=False)
    options = (
        "--probes",
        "hello,inbound,peers,mtu",
        "--idle-hold",
        "1",
        "--dial-timeout",
        "0.5",
        "--dir",
        "run",
    )
    login.coordinator("generate", *lab.shell_options([n1]), *options, check=True)
    job = json.loads(login.read("run/run.json"))["jobs"][0]["name"]
    output = n1.run("sh", "-s", job, "n1", input=login.read("run/private/job.sh")).stdout
    login.write(f"run/output/{job}.out", output)

    report = login.report("report", "run")

    assert (report.verdict, report.codes()) == ("incomplete", {"run.collector-down"})
    assert report.outcome(n1, V4) == "untested"
