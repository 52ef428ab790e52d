from clusterbench.questions.fabric.pairing import Pairing
from clusterbench.schedulers.slurm.topology import switches_of

TREE = """\
SwitchName=top Level=2 LinkSpeed=1 Nodes=n[01-06] Switches=pod[1-2]
SwitchName=s1 Level=0 LinkSpeed=1 Nodes=n[01-02]
SwitchName=s2 Level=0 LinkSpeed=1 Nodes=n[03-04]
SwitchName=s3 Level=0 LinkSpeed=1 Nodes=n[05-06]
SwitchName=pod1 Level=1 LinkSpeed=1 Nodes=n[01-04] Switches=s[1-2]
SwitchName=pod2 Level=1 LinkSpeed=1 Nodes=n[05-06] Switches=s3
"""


def test_pairs_are_as_far_apart_as_the_tree_says():
    nodes = "n01", "n02", "n03", "n05", "stray"
    pairing = Pairing("all", nodes, switches_of(nodes, TREE))
    assert pairing.by_leaf(nodes) == {"s1": ["n01", "n02"], "s2": ["n03"], "s3": ["n05"], "": ["stray"]}
    assert [pairing.distance(("n01", other)) for other in nodes[1:]] == [0, 1, 2, 3]


def test_a_block_is_a_leaf_and_no_topology_is_none():
    assert switches_of(["n1"], "BlockName=b1 BlockIndex=0 Nodes=n[1-2] BlockSize=2") == {"n1": ["b1"]}
    assert switches_of(["n1"], "No topology information available\n") == {}
