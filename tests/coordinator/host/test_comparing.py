"""Outliers, and what failing nodes have in common."""

import pytest

from agent.findings.causes.node import FS_FULL
from agent.findings.finding import ERROR, INFO, WARNING, Finding
from coordinator.diagnosis.host import common_traits, outliers
from probes.host.limits import LOCKED_MEMORY, PROCESSES, STACK, UNLIMITED
from tests.coordinator.host.surveys import node, survey_of


def odd(*nodes):
    return [
        (*finding.nodes, finding.subject, finding.severity) for finding in outliers.rule(survey_of(*nodes))
    ]


@pytest.mark.parametrize(
    ("third", "found"),
    [
        ({}, []),
        ({"glibc": "2.28"}, [("n3", "glibc", WARNING)]),
        ({"glibc": "2.35"}, [("n3", "glibc", INFO)]),
        ({"os": "rhel 9.5"}, [("n3", "OS", INFO)]),
        ({"kernel": "6.1"}, [("n3", "kernel", INFO)]),
        ({"os": ""}, []),
        ({"glibc": "2.28", "kind": "gpu"}, []),
        ({"glibc": "2.28", "cpu": "Opteron", "instructions": "avx"}, []),
        ({"glibc": "2.28", "pilot": True}, [("n3", "glibc", INFO)]),
    ],
)
def test_one_node_of_three(third, found):
    assert odd(node("n1"), node("n2"), node("n3", **third)) == found


def test_an_even_split_has_no_outlier():
    assert odd(node("n1"), node("n2"), node("n3", glibc="2.28"), node("n4", glibc="2.28")) == []


@pytest.mark.parametrize(
    ("what", "low", "usual", "named"),
    [
        (LOCKED_MEMORY, 65536, UNLIMITED, True),
        (STACK, 8 << 20, UNLIMITED, True),
        (STACK, 8 << 20, 10 << 20, False),
        (PROCESSES, 64_000, 4_000_000, False),
        (LOCKED_MEMORY, 0, 0, False),
    ],
)
def test_a_limit_is_named_when_it_is_far_lower_and_can_matter(what, low, usual, named):
    found = odd(node("n1", limits={what: usual}), node("n2", limits={what: low}))

    assert found == [("n2", what, WARNING)] * named


def in_common(failing, working, severity=ERROR):
    finding = Finding(FS_FULL, severity, "is full", nodes=tuple(each.name for each, _ in failing))
    (refined,) = common_traits.refine(survey_of(*failing, *working), [finding])
    return [line.text for line in refined.evidence]


@pytest.mark.parametrize("severity", [ERROR, WARNING])
def test_a_subnet_and_a_kernel_that_only_the_failing_nodes_have(severity):
    failing = [node(name, address="10.1.4.9", prefix=23, kernel="6.1") for name in ("n1", "n2")]

    assert in_common(failing, [node("n3"), node("n4")], severity) == [
        "The failing nodes are all in 10.1.4.0/23, and no working node is.",
        "The failing nodes all run kernel 6.1, and no working node does.",
    ]


@pytest.mark.parametrize(
    ("failing", "working"),
    [
        ([node("gpu1", kernel="6.1")], [node("n3"), node("n4")]),
        ([node("gpu1"), node("gpu2")], [node("n3")]),
        ([node("gpu1"), node("gpu2")], [node("gpu3"), node("n4")]),
        ([node("n11"), node("n12")], [node("n21"), node("n22")]),
        ([node("r1n1"), node("r1n2")], [node("r1n3"), node("r2n1")]),
        ([node("n1"), node("n2")], [node("n3", address=""), node("n4", address="10.9.0.1")]),
        ([node("n1", address="bad"), node("n2", prefix=99)], [node("n3"), node("n4")]),
    ],
)
def test_nothing_is_said_of_what_tells_nothing(failing, working):
    assert in_common(failing, working) == []


def test_a_prefix_that_reads_as_a_working_nodes_too_is_not_claimed():
    assert in_common([node("r1n1"), node("r1n2")], [node("r12n1"), node("r12n2")]) == [
        "The names of the failing nodes all begin with r1n, and no working node's does."
    ]


def test_a_node_that_mounts_on_demand_lacks_nothing():
    static = {"lasting": ["/cvmfs/sw.example"]}
    tables = [static] * 4 + [{"on_demand": ["/cvmfs"]}, {}]
    nodes = [node(f"n{number}") for number in range(1, 7)]
    for (_, arrival), table in zip(nodes, tables, strict=True):
        arrival.result.observations["mounts"] = table

    assert odd(*nodes) == [("n6", "mounts", WARNING)]
