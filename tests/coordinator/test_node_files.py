import pytest

from coordinator import nodesets
from coordinator.errors import BadInput
from coordinator.node_files import node_names

FILES = {
    "Open MPI": "n1 slots=4 max_slots=8\nn2 slots = 4\n",
    "two on a line": "n1 slots=4 n2 slots=4\n",
    "Hydra": "n1:4 binding=user:0,1\nn2:2:ib0\n",
    "counts": "n1 2\nn2,16\n",
    "uniq -c": "      4 n1\n      4 n2\n",
    "Torque": "n1 np=4 gpu bigmem\nn2 np=4 gpu\n",
    "hosts": "127.0.0.1 localhost\n::1 localhost ip6-loopback\nff02::1 ip6-allnodes\n"
    "10.1.0.1\tn1 n1.example.org\nfd00::2 n2 second\n",
    "name and address": "n1 10.1.0.1\nn2 10.1.0.2\n",
    "sinfo": "PARTITION AVAIL  TIMELIMIT  NODES  STATE NODELIST\n"
    "batch*       up   infinite      2   idle n[1-2]\nempty        up    1:00:00      0    n/a\n",
    "sinfo -Nl": "Tue Mar  3 10:00:00 2026\nNODELIST NODES PARTITION STATE S:C:T REASON\n"
    "n1 1 batch* idle 2:8:1 none\nn2 1 batch* drained 2:8:1 bad DIMM\n",
    "sinfo -R": "REASON USER TIMESTAMP NODELIST\nNot responding root 2026-03-03T10:00:00 n1,n2\n",
    "sinfo -Nh": "n1 1 batch* idle\nn2 1 batch* mix\n",
    "sinfo -o %N": "NODELIST\nn[1-2]\n",
    "pbsnodes -aSj": "            mem ncpus\nvnode state f/t f/t\n----- ----- --- ---\n"
    "n1 free 1gb/1gb 2/2\nn2[0] job-busy 0kb/1gb 0/2\nn2[1] free 1gb/1gb 2/2\n",
    "pbsnodes -av": "n1\n     Mom = n1\n     jobs = 1.s/0, 2.s/1\n\nn2[0]\n     Mom = n2\n",
    "pbsnodes -l": "n1    down,offline\nn2    offline    bad disk\n",
    "condor_status": "Name OpSys State\n\nslot1@n1 LINUX Unclaimed\nslot1_1@n2 LINUX Claimed\n",
    "CSV": 'rack,Host name,note\nr1,n1,"slow, old"\nr1,"n2",\n,,\n',
    "CSV with semicolons": "Inventory\nnode;cores\nn1;64\nn2;64\nTotal;128\n",
}


@pytest.mark.parametrize("text", FILES.values(), ids=FILES)
def test_each_kind_of_file_gives_its_nodes_and_no_more(text):
    assert node_names(text) == ["n1", "n2"]


@pytest.mark.parametrize("text", ["login n1 n2", "10.0.0.1 10.0.0.2\n10.0.0.3", "n1\nhost\nn2", "alpha beta"])
def test_a_plain_list_loses_nothing(text):
    assert node_names(text) == text.split()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n1\nn2[0]\n", r"line 2: n2\[0\] may be a PBS vnode of n2, or the node n20"),
        ("# mine\nServer Rack\nn1 r1\n", "line 2: 'Server Rack' looks like a heading"),
        ("n1 gpu\nn2 gpu\n", "line 2: 'n2 gpu' repeats 'gpu'"),
        ("n1 slots=4 big\n", "line 1: .* has a word after its settings"),
        ("batch up infinite 2 idle n[1-2]\n", "line 1: .* a table that has no header"),
        ("rack host note\nr1 n1 ok\nn2\n", "line 3: 'n2' has fewer columns"),
        ("n1\n\nn/2\n", "line 3: 'n/2' is not a node"),
        ("n1\nn2&nbsp\n", "line 2: 'n2&nbsp' is not a node set"),
        ("a[1-20]\nb[1-199999]\n", "line 2: .* more than 200,000 nodes"),
    ],
)
def test_what_is_unclear_is_refused_with_its_line(text, message):
    with pytest.raises(BadInput, match=message):
        node_names(text)


def test_only_a_lone_index_after_a_digit_is_taken_for_a_vnode():
    assert nodesets.expand("n[5],n2[0-1],r1[2]n3") == ["n5", "n20", "n21", "r12n3"]
