"""`repeats: auto` keeps its error rates and saves pairs. scripts/benchmarks/repeats.py has many more trials."""

import math
from dataclasses import replace

import numpy as np
import pytest

from clusterbench.questions.sweep.repeats import AutoRepeats
from clusterbench.rundir.benchmark import Benchmark, Stopping
from clusterbench.stats.checkpoints import CHECKPOINTS, checkpoints, median_ranks, pair_ranks
from tests.questions.simulation import SHAPES, compared, measured, mix, right_and_pairs, sides, steer, summarised

LONE = Benchmark("b", stopping=Stopping(0.01, 128))


@pytest.mark.parametrize(("comparisons", "allowed"), [(1, 0.05), (20, 0.0025)])
def test_the_paired_intervals_hold_at_all_looks_together(comparisons, allowed):
    differences = np.random.default_rng(0).normal(size=(60_000, 128)).astype(np.float32)
    misses = np.zeros(len(differences), bool)
    for size, rank in pair_ranks(128, comparisons).items():
        own = differences[:, :size]
        positive = (np.take_along_axis(own, np.argsort(abs(own)), axis=1) > 0) @ np.arange(1, size + 1)
        misses |= np.minimum(positive, size * (size + 1) // 2 - positive) < rank
    assert 0.8 * allowed < misses.mean() <= 1.02 * allowed


def test_the_medians_intervals_hold_at_all_looks_together():
    below = np.cumsum(np.random.default_rng(0).random((100_000, 128)) < 0.5, axis=1)
    misses = [np.minimum(below[:, size - 1], size - below[:, size - 1]) < k for size, k in median_ranks(128).items()]
    assert 0.04 < np.any(misses, axis=0).mean() <= 0.05


def test_a_larger_max_keeps_the_earlier_looks_and_their_widths():
    assert (
        checkpoints(30) == [7, 10, 14, 20, 28, 30]
        and checkpoints(7) == [7]
        and checkpoints(200)[-3:] == [128, 192, 200]
    )
    assert pair_ranks(40).items() <= pair_ranks(128).items() and median_ranks(40).items() <= median_ranks(128).items()


@pytest.mark.long
@pytest.mark.parametrize("shape", SHAPES)
def test_it_is_seldom_wrong_and_needs_far_fewer_pairs_than_fixed_repeats(shape):
    """So few trials can show only a gross fault, so each bound has two standard errors to spare."""
    random, trials = np.random.default_rng(3), 150

    def at_most(rate):
        return rate + 2 * math.sqrt(rate * (1 - rate) / trials)

    assert np.mean([compared(*sides(random, shape, 0.08, 0)).changed for _ in range(trials)]) <= at_most(0.05)
    barely = [compared(*sides(random, shape, 0.02, 0.0201)) for _ in range(trials)]
    assert np.mean([each.verdict == "same" for each in barely]) <= at_most(0.025)
    points = mix(random, shape, 300)
    right, pairs = right_and_pairs(points)
    assert right_and_pairs(points, math.floor(1.6 * pairs))[0] < right


def test_a_quiet_point_stops_at_the_first_look_and_a_noisy_one_goes_on():
    random = np.random.default_rng(0)
    quiet, noisy = (summarised(SHAPES["normal"](random, scale, 128)) for scale in (0.001, 0.025))
    assert len(quiet.series.values) == 7 < len(noisy.series.values) < 128
    assert len(noisy.series.values) in CHECKPOINTS
    assert noisy.median * 0.99 <= noisy.low < noisy.high <= noisy.median * 1.01


def test_among_many_comparisons_a_change_needs_more_pairs_but_same_does_not():
    old = np.linspace(1, 1.001, 128)
    changed, same = (compared(old, old * factor, comparisons=20) for factor in (np.linspace(1.1, 1.11, 128), 1))
    assert (changed.verdict, len(changed.match.new), same.verdict, len(same.match.new)) == ("worse", 14, "same", 7)


def test_nothing_is_decided_while_a_planned_repeat_is_pending():
    strategy = AutoRepeats(LONE, [{}])
    rows = [row for request in strategy.next([], 99) for row in measured(request, lambda _, repeat: 1 + repeat)]
    assert len(rows) == 7
    assert strategy.next([replace(rows[0], status="missing", values=()), *rows[1:]], 99) == []
    assert [request.repeat for request in strategy.next(rows[::-1], 99)] == [7, 8, 9]


def test_a_failed_repeat_is_made_up_for_but_a_point_that_always_fails_is_left():
    assert len(steer(AutoRepeats(LONE, [{}]), lambda _, repeat: None if repeat == 2 else 1)) == 8
    assert len(steer(AutoRepeats(LONE, [{}]), lambda _, repeat: None)) == 7
