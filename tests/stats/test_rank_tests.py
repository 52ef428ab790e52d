import itertools

import numpy as np
import pytest
from scipy import stats

from clusterbench.stats import rank_tests
from clusterbench.stats.power import repeats_needed, unpaired_repeats_needed

NUDGE = 1e-9


@pytest.mark.parametrize(("comparisons", "pairs", "a_side"), [(0, 6, 4), (1, 6, 4), (100, 12, 8), (5000, 18, 11)])
def test_the_fewest_samples_for_a_verdict(comparisons, pairs, a_side):
    assert (repeats_needed(comparisons), unpaired_repeats_needed(comparisons)) == (pairs, a_side)


@pytest.mark.parametrize("pairs", [6, 7, 10, 25, 50])
def test_the_paired_interval_ends_where_the_test_starts_to_reject(pairs):
    differences = np.random.default_rng(pairs).normal(size=pairs)
    low, high = rank_tests.paired_shift(differences).interval
    shifts = [low - NUDGE, low + NUDGE, high - NUDGE, high + NUDGE]
    p_values = rank_tests.paired_p_values([differences - shift for shift in shifts])
    assert [p <= 0.05 for p in p_values] == [True, False, False, True]


@pytest.mark.parametrize("sizes", [(4, 4), (3, 9), (10, 10), (30, 30), (40, 55)])
def test_the_unpaired_interval_ends_where_the_test_starts_to_reject(sizes):
    base, new = (np.random.default_rng(seed).normal(size=size) for seed, size in enumerate(sizes))
    low, high = rank_tests.unpaired_shift(base, new).interval
    shifts = [low - NUDGE, low + NUDGE, high - NUDGE, high + NUDGE]
    p_values = rank_tests.unpaired_p_values([(base, new - shift) for shift in shifts])
    assert [p <= 0.05 for p in p_values] == [True, False, False, True]


def test_too_few_samples_give_no_interval():
    assert rank_tests.paired_shift(np.arange(5.0)).interval is None
    assert rank_tests.unpaired_shift(np.arange(3.0), np.arange(4.0)).interval is None


def test_searching_finds_what_listing_does(monkeypatch):
    base, new = np.random.default_rng(1).normal(size=(2, 80)).round(2)

    def shifts():
        found = rank_tests.paired_shift(new - base), rank_tests.unpaired_shift(base, new)
        return [end for shift in found for end in (shift.estimate, *shift.interval)]

    listed = shifts()
    monkeypatch.setattr(rank_tests, "LISTED", 0)
    assert shifts() == pytest.approx(listed, abs=1e-10)


@pytest.mark.parametrize("sizes", [[1] * 10, [1, 1, 1, 2, 2, 2, 2, 3, 3, 3], [0, 0, 1, 1, 1, 1, 2, 2, 5, 5]])
def test_ties_and_zeros_raise_no_more_false_alarms(sizes):
    every_sign = [np.array(signs, float) * sizes for signs in itertools.product((-1, 1), repeat=len(sizes))]
    assert 0 < np.mean(np.array(rank_tests.paired_p_values(every_sign)) <= 0.05) <= 0.05


def test_batches_of_mixed_sizes_keep_their_order():
    samples = [np.random.default_rng(seed).normal(0.5, size=size) for seed, size in enumerate([7, 12, 7, 60, 12])]
    assert rank_tests.paired_p_values(samples) == pytest.approx([stats.wilcoxon(each).pvalue for each in samples])
