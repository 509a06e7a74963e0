"""From the results of tests between nodes to the smallest explanation."""

import itertools
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.findings.finding import walk
from coordinator.diagnosis.network.between_nodes import node_networks
from coordinator.diagnosis.network.blame import explain
from coordinator.diagnosis.reporting import report_of
from coordinator.diagnosis.survey import Survey
from coordinator.runs.contents import read_contents
from coordinator.runs.folder import RunFolder
from probes.network import interfaces
from tests.synthetic import between_nodes, build, drop, nodes


def blame(names, fails, **hints):
    pairs = set(itertools.permutations(names, 2))
    failed = {pair for pair in pairs if fails("".join(pair))}
    return explain(pairs - failed, failed, **hints)


@pytest.mark.parametrize(
    ("names", "fails", "receivers", "senders", "groups", "left_out"),
    [
        ("abcd", lambda pair: False, "", "", [], ""),
        ("abcd", lambda pair: True, "", "", [], "abcd"),
        ("abcd", lambda pair: "a" in pair, "a", "a", [], "a"),
        ("abcd", lambda pair: pair[1] == "a", "a", "", [], "a"),
        ("abc", lambda pair: pair[0] in "ab", "", "ab", [], "ab"),
        ("abc", lambda pair: pair[1] in "ab", "ab", "", [], "ab"),
        ("abcd", lambda pair: pair == "ba", "", "", [], "b"),
        ("abcde", lambda pair: pair in ("ab", "ac"), "", "", [], "a"),
        ("abcd", lambda pair: (pair[0] in "ab") != (pair[1] in "ab"), "", "", ["ab", "cd"], "cd"),
        ("abcde", lambda pair: pair[0] in "ab" and pair[1] in "cde", "", "", ["cde", "ab"], "ab"),
        ("abcde", lambda p: "e" in p or (p[0] in "ab") != (p[1] in "ab"), "e", "e", ["ab", "cd"], "cde"),
    ],
)
def test_the_smallest_explanation(names, fails, receivers, senders, groups, left_out):
    found = blame(names, fails)
    assert (found.receivers, found.senders, found.left_out) == (set(receivers), set(senders), set(left_out))
    assert list(found.groups) == list(map(set, groups))


def test_of_two_nodes_the_one_that_also_refuses_the_login_node_is_to_blame():
    assert blame("ab", lambda pair: pair == "ba", shut={"a"}).receivers == {"a"}
    assert blame("ab", lambda pair: pair == "ba", shut={"a", "b"}).links == {("b", "a")}


@given(st.dictionaries(st.sampled_from(list(itertools.permutations("abcdef", 2))), st.booleans()))
def test_whatever_was_tested_no_failure_remains_and_only_nodes_that_failed_or_are_cut_off_go(worked):
    failed = {pair for pair, passed in worked.items() if not passed}
    found = explain(worked.keys() - failed, failed)
    assert all(found.left_out & set(pair) for pair in failed)
    assert found.left_out <= set().union(*failed, *found.groups[1:])


@pytest.fixture
def diagnosed(tmp_path):
    def diagnose(size, edit):
        run = build(tmp_path, nodes(healthy=size), probes=("addresses", "peers"), edit=edit)
        survey = Survey(read_contents(RunFolder(run)))
        report = report_of(survey)
        found = sorted(
            (each.cause.code, *sorted(each.nodes))
            for each in walk(report.findings)
            if each.subject != "172.17.0.1"
        )
        return found, report, node_networks(survey)

    return diagnose


def measuring(loss=lambda caller, called: 0, speed=lambda caller, called: 1e9):
    """On eth0, with the scatter of a loaded machine: a needless resend now and then, and slow bursts."""
    chance = random.Random(1)

    def measure(caller, called, link):
        if link["address"].startswith("10.1."):
            lost = sum(chance.random() < loss(caller, called) + 0.002 for _ in range(200))
            rate = int(speed(caller, called) * chance.choice([1, 1, 1, 0.5, 0.02]))
            link["measured"] = {"packets": 200, "lost": lost, "round_trip": 1e-4, "speed": rate}

    return between_nodes(measure)


@pytest.mark.parametrize(
    ("measured", "expected", "left_out"),
    [
        ({}, [], ""),
        ({"loss": lambda one, to: 0.03 * (to == "n2")}, [("net.loss", "n2")], "n2"),
        ({"loss": lambda *ends: 0.1 * ("n2" in ends)}, [("net.loss", "n2")], "n2"),
        ({"loss": lambda *ends: 0.1 * (ends == ("n2", "n5"))}, [("net.loss", "n2", "n5")], "n5"),
        ({"loss": lambda *ends: 0.1}, [("net.loss", *(f"n{n}" for n in range(1, 9)))], ""),
        ({"speed": lambda *ends: 1e7 if "n3" in ends else 1e9}, [("net.slow-link", "n3")], "n3"),
        ({"speed": lambda *ends: 1e7}, [], ""),
    ],
)
def test_loss_and_slowness_are_laid_on_the_node_or_link_that_has_them(
    diagnosed, measured, expected, left_out
):
    found, report, (eth0, ib0) = diagnosed(8, measuring(**measured))
    assert found == expected
    assert (eth0.left_out, ib0.left_out) == (set(left_out.split()), set())
    assert report.verdict != "failed"


def test_a_failure_proves_nothing_unless_the_other_end_took_part(diagnosed):
    def edit(name, result):
        between_nodes(lambda caller, called, link: called == "n3" and drop(link))(name, result)
        if name == "n3":
            result["observations"]["peers"].update(partners=[], skipped="no time was left")

    found, report, _ = diagnosed(3, edit)
    assert found == []
    assert ("peers", "skipped", ("n3",), "no time was left", None) in report.checked


def test_pairs_that_never_ran_at_the_same_time_are_listed(diagnosed):
    def edit(name, result):
        seen = result["observations"]["peers"]
        seen["partners"] = [
            each for each in seen["partners"] if (each["name"]["name"] < "n3") == (name < "n3")
        ]

    found, report, _ = diagnosed(4, edit)
    assert found == []
    assert "Untested between nodes: 4 of 6 pairs (n[1-2] with n[3-4])." in report.notes


def test_rdma_ports_are_read_from_sysfs_and_compared(diagnosed, tmp_path_factory, monkeypatch):
    """A folder stands in for sysfs, as a test machine has no such device."""
    odd = {"n2": ("1: DOWN", "10 Gb/sec (4X SDR)"), "n4": ("4: ACTIVE", "25 Gb/sec (1X EDR)")}

    def edit(name, result):
        devices = tmp_path_factory.mktemp("infiniband")
        healthy, unused = ("4: ACTIVE", "100 Gb/sec (4X EDR)"), ("1: DOWN", "10 Gb/sec (4X SDR)")
        for device, (state, rate) in (("mlx5_0", odd.get(name, healthy)), ("mlx5_1", unused)):
            (port := devices / device / "ports" / "1").mkdir(parents=True)
            (port / "state").write_text(f"{state}\n")
            (port / "rate").write_text(f"{rate}\n")
        monkeypatch.setattr(interfaces, "RDMA_DEVICES", str(devices))
        result["observations"]["peers"]["rdma"] = [port._asdict() for port in interfaces.rdma_ports()]

    assert diagnosed(5, edit)[0] == [("net.link-missing", "n2"), ("net.slow-link", "n4")]


@pytest.mark.parametrize("failed", [{("n1", "n2")}, {("n2", "n1")}, {("n1", "n2"), ("n2", "n1")}])
def test_of_two_nodes_the_one_that_also_fails_with_the_login_node_is_blamed(failed):
    tested = {("n1", "n2"), ("n2", "n1")}

    with_witness, without = explain(tested, failed, shut={"n1"}), explain(tested, failed)

    assert with_witness.receivers | with_witness.senders == {"n1"}
    assert not without.receivers | without.senders


def test_a_network_that_is_lossy_throughout_is_not_advised_beside_a_clean_one(tmp_path):
    edit = measuring(loss=lambda caller, called: 0.1 * (called == "n2"))
    run = build(tmp_path, nodes(healthy=2), probes=("addresses", "peers"), edit=edit)

    remedy = report_of(Survey(read_contents(RunFolder(run)), "openmpi")).remedy

    assert (remedy.node_interface, remedy.exclude) == ("ib0", ())
