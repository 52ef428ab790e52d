"""False alarms and missed steps on simulated nights: 2% noise, and 5% of the nights 10% to 40% slow."""

import math
from statistics import median

import numpy as np
import pytest
from scipy.stats import mannwhitneyu

from clusterbench.run_history.cuts import SHORTEST, _rank_sum_p_values
from tests.run_history.nights import first_alarm, history_of, nights, noisy, trend, with_step


@pytest.fixture
def random():
    return np.random.default_rng(20)


def test_at_most_one_steady_series_in_a_hundred_gets_an_alarm(random):
    assert sum(bool(trend(values).loss) for values in noisy(random, np.full((500, 100), 100))) <= 5


def test_a_step_of_five_percent_is_found_and_its_range_holds_its_night(random):
    found = held = 0
    for first in random.integers(20, 81, 200):
        steps = [shift for shift in trend(noisy(random, with_step(100, first))).shifts if shift.state == "open"]
        found += any(abs(step.first_run - first) <= 5 for step in steps)
        held += any(step.last_run_before < first <= step.first_run_after for step in steps)
    assert min(found, held) >= 190


@pytest.mark.long
def test_a_job_that_runs_every_night_is_seldom_wrong_and_soon_right(random):
    assert sum(first_alarm(values) is not None for values in noisy(random, np.full((40, 100), 100))) <= 3
    starts = random.integers(20, 81, 40)
    delays = [(first_alarm(noisy(random, with_step(100, first)), first) or math.inf) - first + 1 for first in starts]
    assert median(delays) <= 7


@pytest.mark.long
def test_a_thousand_steady_series_pass_and_one_step_among_them_does_not(random):
    levels = np.full((50, 1000), 100.0)
    assert history_of(nights(noisy(random, levels))).exit_status == 0
    levels[25:, 7] = 107
    assert [each.series.point for each in history_of(nights(noisy(random, levels))).worse] == ["bench (n=7)"]


def test_nights_of_two_kinds_are_no_step(random):
    """As when a third of the nights land on a slower node."""
    levels = 100 + 10 * (random.random((200, 60)) < 0.35)
    assert sum(bool(trend(values).loss) for values in noisy(random, levels, 0.005, 0)) <= 4


@pytest.mark.parametrize("length", [7, 30, 100])
def test_the_rank_test_at_each_cut_agrees_with_scipys(random, length):
    ranks = np.argsort(np.argsort(random.normal(size=length) + np.linspace(0, 2, length))) + 1.0
    for cut, p_value in enumerate(_rank_sum_p_values(ranks), SHORTEST):
        method = "exact" if min(cut, length - cut) <= 20 else "asymptotic"
        expected = mannwhitneyu(ranks[:cut], ranks[cut:], method=method, use_continuity=False).pvalue
        assert min(p_value, 1) == pytest.approx(expected)
