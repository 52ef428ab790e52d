"""A search finds good points in few evaluations, and reports them without bias."""

from collections import Counter
from statistics import mean, median

import numpy as np
import pytest

from tests.questions.simulation import RecordedSpace, geometric_mean, space_of, tuned


def bowl(point, repeat=0):
    return 100 + sum((int(value) - 5) ** 2 for value in point.values())


def searched(rows):
    return [tuple(row.parameters.values()) for row in rows if row.purpose == "search"]


@pytest.fixture(scope="module")
def grid():
    return space_of(params={name: {"from": 0, "to": 11} for name in "abc"})


@pytest.mark.long
def test_real_gpu_spaces_take_few_evaluations(test_data):
    paths = [path for path in sorted(test_data.glob("spaces/*.csv")) if path.stem != "dedisp_a100"]
    medians = [median(space.evaluations(seed) for seed in range(5)) for space in map(RecordedSpace, paths)]
    assert len(medians) == 7 and geometric_mean(medians) <= 75


def test_the_reported_value_has_no_winners_curse():
    flat, reported, seen = space_of(params={"a": {"from": 1, "to": 64}}), [], []
    for seed in range(100):
        noise = np.random.default_rng(seed)
        result, _ = tuned(flat, lambda *_, noise=noise: noise.lognormal(0, 0.03), 64, seed)
        reported.append(result.summary.median)
        seen.append(min(trial.value for trial in result.trials))
    assert mean(seen) < 0.95 and mean(reported) == pytest.approx(1, abs=0.005)


def test_a_budget_that_covers_the_space_gives_the_true_best():
    costs = np.random.default_rng(0).permutation(200) * 10.0 + 10
    result, rows = tuned(space_of(params={"a": {"from": 0, "to": 199}}), lambda point, _: costs[int(point["a"])], 500)
    assert result.winner == {"a": str(costs.argmin())} and result.tried == len(set(searched(rows))) == 200


@pytest.mark.parametrize("slots", [1, 5, 64])
def test_the_budget_is_kept_and_no_point_is_tried_twice(grid, slots):
    result, rows = tuned(grid, bowl, 70, slots=slots)
    assert len(searched(rows)) == len(set(searched(rows))) == 70
    assert result.summary.median <= 101


@pytest.mark.parametrize(("budget", "finals"), [(1, 0), (10, 4), (30, 16), (64, 48)])
def test_a_small_budget_has_fewer_finalists(grid, budget, finals):
    assert Counter(row.purpose for row in tuned(grid, bowl, budget)[1])["finalist"] == finals


def test_failures_teach_the_search_to_stay_away(grid):
    _, rows = tuned(grid, lambda point, _: None if int(point["a"]) > 5 else bowl(point), 100, slots=8)
    assert mean(row.status == "invalid" for row in rows[16:100]) < 0.25  # half of the space is


def test_a_finalist_that_fails_cannot_win(grid):
    result, _ = tuned(grid, lambda point, repeat: None if repeat and bowl(point) == 100 else bowl(point), 100)
    assert result.summary.median == 101


def test_a_larger_budget_keeps_all_that_was_measured(grid):
    _, first = tuned(grid, bowl, 20)
    result, rows = tuned(grid, bowl, 80, rows=first)
    assert len(set(searched(rows))) == len(searched(rows)) == 80 and result.summary.median == 100
    assert len({(*row.parameters.values(), row.repeat) for row in rows}) == len(rows)


def test_equal_points_tie_and_the_default_is_compared_in_pairs():
    space = space_of(params={"a": {"from": 0, "to": 15}, "b": ["x", "y"]})
    result, _ = tuned(space, lambda point, _: 10.0 + 5 * abs(int(point["a"]) - 3), 32, default={"a": "5", "b": "x"})
    assert (result.winner, result.ties) == ({"a": "3", "b": "x"}, [{"a": "3", "b": "y"}])
    assert (result.default.verdict, result.default.change, len(result.default.match.new)) == ("better", -0.5, 9)


def test_a_space_of_billions_is_searched_within_its_constraints():
    space = space_of(params={name: {"from": 0, "to": 39} for name in "abcdef"}, constraints=["a + b <= 30"])
    result, rows = tuned(space, bowl, 200)
    assert all(int(a) + int(b) <= 30 for a, b, *_ in searched(rows))
    assert result.summary.median < 130  # a random point has 2,000, and one in a million is below 130
