import contextlib
from types import SimpleNamespace

import pytest
import trio
from hypothesis import given
from hypothesis import strategies as st

from coordinator import nodesets
from coordinator.errors import BadInput
from coordinator.options import Options
from coordinator.planning.cluster import listed_nodes, named_nodes
from coordinator.planning.node_selection import choose
from coordinator.planning.prelude import Prelude
from coordinator.runs.records import Node
from coordinator.schedulers.condor import dialect as condor
from coordinator.schedulers.pbs import dialect as pbs
from coordinator.schedulers.slurm import dialect as slurm


def nodes(pattern, **fields):
    return [Node(name, name, **{"state": "free", **fields}) for name in nodesets.expand(pattern)]


def test_the_default_sample_covers_each_kind_and_is_spread_out():
    listed = (
        nodes("c[0001-1000]", kind="cpu") + nodes("g1", kind="gpu", state="busy") + nodes("g2", kind="gpu")
    )
    listed += nodes("old1", kind="old", state="offline") + nodes("private1", kind="own", offered=False)

    choice = choose(Options(), None, listed)

    names = [node.name for node in choice.nodes]
    assert len(names) == 8
    assert {node.kind for node in choice.nodes} == {"cpu", "gpu"}
    assert len({name[:3] for name in names if name.startswith("c")}) >= 5
    assert choice.jobs[-1].nodes == ["g1"]
    assert "covering 2 of 2 kinds" in choice.note


def test_a_count_too_small_for_every_kind_says_so():
    choice = choose(Options(count=1), None, nodes("a[1-2]", kind="a") + nodes("b1", kind="b"))

    assert "covering 1 of 2 kinds" in choice.note


def test_short_names_find_their_nodes_and_unknown_ones_are_kept():
    choice = choose(Options(), ["N1", "n1.site", "n9"], nodes("n[1-2].site"))

    assert [node[:3] for node in choice.nodes] == [("N1", "n1.site", "free"), ("n9", "n9", "absent")]
    assert len(choice.jobs) == 1


def test_an_ambiguous_short_name_is_refused():
    with pytest.raises(BadInput, match="n1 could be any of"):
        choose(Options(), ["n1"], nodes("n1.east,n1.west"))


def test_hidden_nodes_give_unplaced_jobs():
    choice = choose(Options(count=3), None, None)

    assert [job.nodes for job in choice.jobs] == [()] * 3
    assert "lists no nodes" in choice.note


@pytest.mark.parametrize(
    "typed",
    [
        b"n1\nn2\ngpu07\n",
        b"\xef\xbb\xbfn1  \r\n\r\n# rack two\r\n\tn2 # flaky\r\ngpu07",
        "n[1-2]\ngpu07\n".encode("utf-16"),
        b"n1 slots=4\nn2:4\ngpu07\nn1\n",
        b'"n1", n[ 2 ];gpu07,\r',
    ],
)
def test_node_files_as_people_type_them(tmp_path, typed):
    (tmp_path / "nodes").write_bytes(typed)

    assert named_nodes(Options(nodes_file=tmp_path / "nodes")) == ["n1", "n2", "gpu07"]


@given(st.text("n01-,[]!&^/@ .x*²", max_size=14))
def test_any_node_set_expands_to_safe_names_that_fold_back_or_is_refused(text):
    with contextlib.suppress(BadInput):
        names = nodesets.expand(text)
        assert all(map(nodesets.is_node_name, names))
        assert set(nodesets.expand(nodesets.fold(names))) == set(names)


WORDS = [
    "#PBS ",
    "#SBATCH ",
    "-l ",
    "-q",
    "--time",
    "select=",
    "nodes=",
    "=",
    ":",
    "+",
    ",",
    "'",
    " ",
    "\n",
    "\\",
]
WORDS += ["$(a)", "a = ", "requirements = ", "4", "²", "-", "#", "export ", "A="]


@pytest.mark.parametrize("dialect", [pbs, slurm, condor])
@given(st.lists(st.sampled_from(WORDS)).map("".join))
def test_any_submit_file_gives_one_line_directives_or_is_refused(dialect, text):
    assert all(name.isidentifier() for name in Prelude(text).unused_assignments(""))
    with contextlib.suppress(BadInput):
        assert all(
            "\n" not in directive.option + directive.value for directive in dialect.borrow(text).directives
        )


def test_a_listed_name_that_could_break_out_of_a_job_is_left_out_and_named():
    hostile = 'n2." || true || "'

    choice = choose(Options(nodes="all"), None, [*nodes("n1"), Node(hostile, hostile, "free")])

    assert [job.nodes for job in choice.jobs] == [["n1"]]
    assert repr(hostile) in choice.note


def test_a_sample_that_is_held_to_a_coverage_avoids_no_node():
    listed = nodes("n[01-30]", state="offline") + nodes("n[31-40]")

    choice = choose(Options(min_coverage=80), None, listed)

    assert (len(choice.nodes), len(choice.jobs)) == (8, 2)


@pytest.mark.parametrize(
    ("replies", "states"),
    [
        (["n[1-2]"], ["free", "free"]),
        (["n1", "n[1-2]"], ["free", "free"]),
        (["n1", "n1"], ["free", "absent"]),
    ],
)
def test_a_named_node_is_absent_only_if_a_second_listing_lacks_it_too(replies, states):
    left, names = list(replies), ["n1", "n2"]

    async def list_nodes():
        return nodes(left.pop(0))

    listed = trio.run(listed_nodes, SimpleNamespace(client="", list_nodes=list_nodes), names, 1, print)

    assert ([node.state for node in choose(Options(), names, listed).nodes], left) == (states, [])
