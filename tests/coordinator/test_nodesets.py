from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet
from hypothesis import example, given, settings
from hypothesis import strategies as st

from coordinator.nodesets import fold

numbers = st.sampled_from(["0", "1", "2", "3", "9", "10", "00", "01", "02", "099", "100"])
patterns = st.sampled_from(["login", "n{}", "n-{}.ib", "r{}n{}", "r{}n{}", "r{}n{}", "{}-{}", "x{}c{}s{}"])
racks = st.builds(
    lambda pattern, rack, slots: {pattern.format(rack, slot, rack) for slot in slots},
    patterns,
    numbers,
    st.sets(numbers, min_size=1, max_size=4) | st.just({"1", "2"}),
)


@settings(max_examples=60)
@given(st.lists(racks, max_size=12))
@example([{"r1n2"}, {"r2n2", "r2n5"}])
def test_clustershell_reads_a_folded_set_as_the_very_same_names(some_racks):
    names = set().union(*some_racks)

    assert set(NodeSet(fold(names), resolver=RESOLVER_NOGROUP)) == names


def test_racks_with_the_same_slots_share_a_block_and_the_largest_block_is_first():
    names = ["r1n1", "login", *(f"r{rack}n{slot}" for rack in (2, 3, 10) for slot in (1, 2, 3, 7))]

    assert fold(names) == "login,r[2-3,10]n[1-3,7],r1n1"
