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
def test_names_fold_as_clustershell_folds_them(some_racks):
    names = set().union(*some_racks)

    assert fold(names) == str(NodeSet(",".join(names), resolver=RESOLVER_NOGROUP))
