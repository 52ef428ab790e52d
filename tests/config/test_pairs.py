import pytest

from clusterbench import UsageError, load_config

BASE = {"command": "x", "each_pair": "quick", "params": {"n": [1, 2]}}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"each_pair": True}, "quick.* or .*all"),
        ({"each_pair": "{{ n }}"}, "each_pair is the same for every point"),
        ({"each_node": True}, "give each a benchmark of its own"),
        ({"mpi": {"nodes": 4}}, "each_pair runs on two nodes at a time"),
        ({"repeats": "auto"}, "the same measurements on every pair"),
        ({"tune": {"budget": 2}}, "but tune chooses them"),
        ({"repeats": "{{ n }}"}, "repeats is the same for every point"),
        ({"slurm": {"cpus": "{{ n }}"}}, "slurm is the same for every point"),
        ({"slots": 2}, "cannot have several slots"),
        ({"service": {"command": "serve"}}, "let rank 0 of `command` be the server"),
    ],
)
def test_what_each_pair_cannot_do_is_refused(keys, message):
    with pytest.raises(UsageError, match=message):
        load_config(BASE | keys)


def test_it_implies_two_nodes_and_a_timeout_and_replaces_a_suites_each_node():
    suite = {"plain": {}, "net": {"each_pair": "all", "mpi": {"ranks_per_node": 4}}}
    config = load_config({"command": "x", "each_node": True, "benchmarks": suite})
    plain, net = (next(each.points())[1] for each in config.benchmarks)
    assert (plain.each_node, plain.mpi, plain.timeout) == (True, None, None)
    assert (net.each_node, net.mpi.nodes, net.mpi.ranks_per_node, net.timeout) == (False, 2, 4, 600)


def test_one_machine_has_no_pairs(project):
    assert "bench.yaml:2: each_pair needs two nodes" in project.deploy("command: 'true'\neach_pair: all\n", status=2)
