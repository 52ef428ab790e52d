"""Two runs differ by themselves: in their nodes, their days and their processes."""

import random
from dataclasses import replace

import pytest

from clusterbench.findings.two_runs import contrast
from tests.analysis.runs import RATE, repeats, run
from tests.findings.real_runs import comparisons, on_day
from tests.findings.test_two_runs import at, rates


def made(factor, day=0, metric=RATE, **where):
    return run([on_day(each, day) for each in at(factor, metric, **where)])


@pytest.mark.parametrize(
    ("factor", "circumstances", "verdict"),
    [
        (0.95, {"day": 2}, "worse"),
        (0.95, {"day": 3}, "inconclusive"),
        (1.1, {"day": -30}, "inconclusive"),
        (0.8, {"day": 30}, "worse"),
        (0.8, {"node": "other"}, "inconclusive"),
        (0.7, {"node": "other"}, "worse"),
        (1, {"node": "other", "day": 30}, "same"),
    ],
)
def test_a_change_within_the_allowance_is_no_verdict(factor, circumstances, verdict):
    found = contrast(made(1), made(factor, **circumstances))
    assert (rates(found), found.exit_status) == ([verdict], 3 * (verdict == "worse"))
    assert ("in pairs" in found.verdict and "allowance" in found.comparisons[1].note) == (verdict == "inconclusive")


def test_only_an_explicit_minimum_effect_replaces_the_allowance():
    assert rates(contrast(made(1), made(0.95, node="other"), min_effect=0.02)) == ["worse"]
    assert rates(contrast(made(1), made(0.95, metric=replace(RATE, min_effect=0.02), node="b"))) == ["inconclusive"]


def test_a_metrics_own_minimum_effect_yields_to_the_flag():
    new = made(0.95, metric=replace(RATE, min_effect=0.1))
    assert (rates(contrast(made(1), new)), rates(contrast(made(1), new, min_effect=0.02))) == (["same"], ["worse"])


def fleet(prefix, levels):
    return run([each for node, level in enumerate(levels) for each in at(level, node=f"{prefix}{node}")])


def test_with_enough_nodes_each_counts_once_and_nothing_is_allowed():
    found = contrast(fleet("a", [1, 1.01, 0.99, 1.02]), fleet("b", [0.95, 0.94, 0.96, 0.93]))
    assert (rates(found), len(found.comparisons[1].match.new)) == (["worse"], 4)
    generator = random.Random(1)
    unlike = [[fleet(side, [generator.gauss(1, 0.05) for _ in range(6)]) for side in "ab"] for _ in range(40)]
    assert sum(contrast(*sides).exit_status == 3 for sides in unlike) <= 3


def test_too_few_nodes_to_count_still_show_a_large_change():
    base = fleet("a", [1, 1.01])
    assert rates(contrast(base, fleet("b", [0.9, 0.91]))) == ["inconclusive"]
    assert rates(contrast(base, fleet("b", [0.5, 0.51]))) == rates(contrast(base, fleet("a", [0.9, 0.91]))) == ["worse"]


def test_one_process_of_a_service_counts_once():
    def served(factor, processes):
        rows = repeats([factor * (100 + place / 10) for place in range(12)])
        return run([on_day(each, 0, service=f"p{each.repeat % processes}") for each in rows])

    assert rates(contrast(served(1, 1), served(0.9, 1))) == ["inconclusive"]
    found = contrast(served(1, 4), served(0.9, 4))
    assert (rates(found), len(found.comparisons[1].match.new)) == (["worse"], 4)


@pytest.mark.parametrize("apart", [{"days": 30}, {"days": 0, "other_machine": True}])
def test_real_machines_fail_few_unchanged_suites(test_data, apart):
    assert sum(found.exit_status == 3 for found, _ in comparisons(test_data, 40, **apart)) <= 2
    assert all(is_found for _, is_found in comparisons(test_data, 10, slowdown=2, **apart))
