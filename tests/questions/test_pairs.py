"""The real strategy on simulated fabrics."""

import random
from collections import Counter
from itertools import chain, combinations, product

import pytest

from clusterbench.questions.fabric.passes import across_leaves, round_robin
from clusterbench.questions.fabric.strategy import Pairs
from tests.questions.fabrics import Simulation, pairing, trial, with_leaves


@pytest.mark.parametrize("count", [2, 3, 8, 11])
def test_a_round_robin_has_every_pair_once_and_no_node_twice_in_a_pass(count):
    nodes = pairing(count).nodes
    passes = list(round_robin(nodes))
    assert sorted(tuple(sorted(pair)) for pair in chain(*passes)) == list(combinations(nodes, 2))
    assert len(passes) == count - 1 + count % 2
    assert all(len(set(chain(*pairs))) == 2 * len(pairs) for pairs in passes)


def test_each_leaf_meets_all_the_others():
    fabric = pairing(128, 8)
    for pairs in across_leaves(fabric, 2, random.Random(0)):
        assert len(set(chain(*pairs))) == 2 * len(pairs) >= 124
        assert len({frozenset(map(fabric.leaf, pair)) for pair in pairs}) == 28


def test_quick_names_just_the_faults_within_six_rounds():
    """scripts/benchmarks/pairs.py has the rates from many more trials."""
    trials = [trial(seed, bad_nodes=seed % 5, bad_leaves=seed % 2) for seed in range(100)]
    assert sum(right for right, _, _ in trials) >= 99
    assert not any(wronged for _, wronged, _ in trials)


@pytest.mark.parametrize(("mode", "seeds"), [("quick", 20), ("all", 1)])
@pytest.mark.parametrize("sizes", [(2, 2, 2), (3, 2, 2), (3, 3, 3), (16, 4, 4), (16, 16, 3), (12, 2, 2, 2)], ids=str)
def test_any_one_bad_switch_is_named_whatever_the_seed_and_the_sizes_of_the_leaves(sizes, mode, seeds):
    fabric = with_leaves(sizes, mode)
    for leaf, seed in product(fabric.by_leaf(fabric.nodes), range(seeds)):
        assert Simulation(fabric, {leaf: 0.7}, seed, noise=0, dips=0).run().culprits() == {leaf}, seed


def test_quick_goes_inside_the_leaves_then_across_and_retests_with_cleared_nodes_of_the_suspects_leaf():
    fabric = pairing(32, 4)
    planned = Simulation(fabric, {"n005": 0.8}, dips=0, noise=0.005).run().planned
    assert [(each.purpose, fabric.distance(each.pair)) for each in planned] == [
        *[("inside", 0)] * 32,
        *[("across", 1)] * (len(planned) - 34),
        *[("retest", 0)] * 2,
    ]
    partners = [node for each in planned if "n005" in each.pair for node in each.pair if node != "n005"]
    assert len(set(partners)) == 4 and partners[-1] != partners[-2]


def test_a_strategy_that_starts_anew_at_each_step_plans_the_same():
    steady, restarted = (Simulation(pairing(24, 3), {"n005": 0.8, "s2": 0.7}, seed=4) for _ in range(2))
    while restarted.step(Pairs(restarted.pairing, [[{}]], "4", dict)):
        pass
    assert restarted.planned == steady.run().planned


def test_absent_nodes_hold_up_no_verdict_and_are_measured_when_they_come_back():
    fabric = pairing(32, 4)
    absent = set(fabric.nodes[::2])
    simulation = Simulation(fabric, {"n005": 0.8, "n010": 0.8}, dips=0).run(absent)
    verdicts = {each.node: each.verdict for each in simulation.findings().answers["nodes"].result}
    assert verdicts == dict.fromkeys(fabric.nodes, "ok") | dict.fromkeys(absent, "untested") | {"n005": "slow"}
    assert simulation.findings().exit_status == 1
    assert simulation.run().culprits() == {"n005", "n010"}


def test_each_visit_to_a_pair_has_all_repeats():
    planned = Simulation(pairing(5, mode="all", repeats=3), {("n001", "n003"): 0.5}, dips=0, noise=0).run().planned
    counts = Counter(each.pair for each in planned)
    assert counts.pop(("n001", "n003")) == 9 and list(counts.values()) == [3] * 9


@pytest.mark.parametrize("seed", range(4))
def test_it_ends_on_any_small_fabric_and_plans_nothing_twice(seed):
    generator = random.Random(seed)
    for _ in range(100):
        nodes = generator.randint(2, 12)
        fabric = pairing(nodes, generator.randint(0, nodes), generator.choice(["quick", "all"]))
        parts = [*fabric.nodes, *fabric.by_leaf(fabric.nodes), *combinations(fabric.nodes, 2)]
        speeds = {
            generator.choice(parts): generator.choice([None, 0, 0.5, 0.93]) for _ in range(generator.randint(0, 9))
        }
        simulation = Simulation(fabric, speeds, seed, noise=generator.choice([0, 0.02, 0.2]), dips=0.1)
        simulation.run(absent=generator.sample(fabric.nodes, generator.randint(0, 2))).run()
        assert len({each.id for each in simulation.planned}) == len(simulation.planned) <= 4 * fabric.all_pairs
        assert simulation.findings().verdict


def test_on_two_leaves_of_two_a_bad_node_is_named_and_not_its_links():
    outcomes = [trial(seed, 1, 0, sizes=(2, 2), most_rounds=12) for seed in range(200)]
    assert sum(is_wrong for _, is_wrong, _ in outcomes) <= 2 and sum(is_right for is_right, *_ in outcomes) >= 196
