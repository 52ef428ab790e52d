"""A node is measured again before it is accused."""

import random
from collections import Counter
from dataclasses import replace

import pytest

from tests.questions.fleets import NOISES, FleetRun, measured, real_fleets, steer


def retests_of(planned):
    return Counter(each.node for each in planned if each.purpose == "retest")


@pytest.mark.parametrize("size", [2, 3, 4, 16])
def test_noise_of_any_shape_accuses_at_most_one_healthy_fleet_in_100(size):
    generator = random.Random(size)
    fleets = [FleetRun(size, lambda noise=noise: noise(generator)) for noise in NOISES.values() for _ in range(60)]
    assert sum(bool(each.accused) for each in fleets) <= 3
    assert {each.findings.exit_status for each in fleets} <= {0, 3}
    assert any(each.cost > 1 for each in fleets)


def test_the_rates_hold_on_real_machines(test_data):
    healthy, with_fault = real_fleets(test_data, 16, 200), real_fleets(test_data, 32, 100, slowdown=1.1)
    assert sum(bool(each.accused) for each in healthy) <= 2
    assert sum(each.cost for each in healthy) <= 1.1 * len(healthy)
    assert sum(each.accused == {"n1"} for each in with_fault) >= 65


def test_a_slow_node_meets_another_cleared_one_in_each_round_and_the_summary_leaves_that_out():
    fleet = FleetRun(8, lambda: 1.0, {"n5": 1.2})
    runs = retests_of(fleet.planned)
    assert (fleet.accused, runs.pop("n5"), sorted(runs.values())) == ({"n5"}, 6, [1, 1, 4])
    assert len(fleet.findings.evidence.summaries[0].series.values) == 8


def test_one_bad_value_costs_one_retest_of_two_nodes():
    values = iter([1, 1, 2, 1, 1, 1])
    fleet = FleetRun(4, lambda: next(values))
    assert (fleet.accused, fleet.findings.exit_status) == (set(), 0)
    assert "cleared by retests" in next(
        each.reason for each in fleet.findings.answers["nodes"].result if each.node == "n2"
    )


def test_a_cluster_that_has_slowed_down_as_a_whole_confirms_no_suspect():
    values = iter([1, 1, 2, 1, *[2] * 50])
    assert not FleetRun(4, lambda: next(values)).accused


def test_retests_that_give_no_value_come_to_an_end():
    survey = [measured(node, 0, 0, lambda node, slot: 2 if node == "a" else 1) for node in "abc"]
    assert retests_of(steer(survey, lambda node, slot: None))["a"] == 3


def test_only_a_node_that_cannot_be_had_is_not_waited_for():
    def value_of(node, slot):
        return 2 if node == "a" else 1

    survey = [measured(node, 0, 0, value_of) for node in "abcd"]
    survey[3] = replace(survey[3], status="missing", values=[])
    assert not retests_of(steer(survey, value_of))
    assert retests_of(steer(survey, value_of, absent={"d"})).keys() == {"a", "b", "c"}
