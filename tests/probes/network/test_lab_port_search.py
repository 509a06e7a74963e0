"""The open part of a wide port range."""

import pytest
import trio

from coordinator.collector import further_ports, sockets
from probes.codec import encode
from probes.network import ports
from probes.plan import Address, Plan
from tests.probes.network.staging import DIALS_ONLY, holds_back

LOGIN = "10.1.0.1"
RANGE = ("--port-range", "30000-39999")
OPEN = {"wide": (31234, 35677), "narrow": (34105, 34204), "reset": (34105, 34204), "slow": (30000, 39999)}


def dialled(report, node):
    return {
        dial["port"]: dial["outcome"] for dial in report.nodes[node]["addresses"] if dial["host"] == LOGIN
    }


@pytest.fixture(scope="module")
def searched(open_lab):
    with open_lab() as lab:
        login = lab.host("login", eth0=f"{LOGIN}/24")
        names = enumerate((*OPEN, "healthy", "shut"), 11)
        nodes = {name: lab.host(name, eth0=f"10.1.0.{number}/24", dialback=False) for number, name in names}
        for name, (low, high) in OPEN.items():
            how = "reset" if name == "reset" else "drop"
            login.block(source=nodes[name], ports=[range(1, low), range(high + 1, 65536)], how=how)
        login.block(source=nodes["shut"])
        holds_back(login, nodes["slow"], 2.5)
        yield lab.probe(login, nodes.values(), *DIALS_ONLY, *RANGE, "--dial-timeout", "5")


@pytest.mark.parametrize("node", ["wide", "narrow", "reset"])
def test_the_edges_are_found_exactly_in_few_dials(searched, node):
    (low, high), outcomes = OPEN[node], dialled(searched, node)
    assert {low - 1, low, high, high + 1} <= outcomes.keys()
    assert all((outcome == "ok") == (low <= port <= high) for port, outcome in outcomes.items()), outcomes
    assert len(outcomes) <= 16 + 2 * 4 * 8
    assert "network" in searched.nodes[node]["via"]


def test_the_printed_range_is_open_to_every_node_that_gets_through(searched):
    assert searched.json["remedy"]["port_range"] == [34105, 34204]


@pytest.mark.parametrize(("node", "outcome"), [("healthy", "ok"), ("slow", "ok"), ("shut", "net.dropped")])
def test_a_range_that_is_all_open_or_all_shut_is_only_sampled(searched, node, outcome):
    assert list(dialled(searched, node).values()) == 16 * [outcome]


def test_a_port_that_the_login_node_cannot_reach_and_one_in_use(lab):
    login, node = lab.host("login", eth0=f"{LOGIN}/24"), lab.host("n1", eth0="10.1.0.11/24", dialback=False)
    chain = "type filter hook input priority 0; tcp dport 20001 reject with tcp reset;"
    login.nft(f"table inet every {{ chain input {{ {chain} }}\n}}")
    login.listen(8786)

    report = lab.probe(login, [node], *DIALS_ONLY, "--port-range", "20000-20003")
    taken = login.coordinator("run", *lab.shell_options([node]), "--port", "8786")

    assert dialled(report, "n1") == {20000: "ok", 20001: "untested", 20002: "ok", 20003: "ok"}
    assert "port 20001 even from this machine" in report.stderr
    assert (taken.returncode, "--target login:8786" in taken.stderr) == (2, True)


async def test_the_collector_opens_few_ports_of_the_range_and_not_for_long(autojump_clock, monkeypatch):
    monkeypatch.setattr(further_ports, "MAX_OPEN", 3)
    host = ["127.0.0.1"]
    free = [port for port in range(21000, 21100) if not sockets.obstacle(host, port)][:6]
    settings = {"ports": encode(ports.Settings(free[1], free[-1]))}
    further = further_ports.FurtherPorts(Plan("r", [Address(*host)], (), "", (), 1, 1, settings=settings))

    async with trio.open_nursery() as nursery:
        assert further.open(free[:3], nursery) == free[1:3]
        assert further.open(free[2:], nursery) == free[2:4]
        assert [port for port in free if sockets.obstacle(host, port)] == free[1:4]

    assert trio.current_time() == further_ports.LEASE
    assert not any(sockets.obstacle(host, port) for port in free)
