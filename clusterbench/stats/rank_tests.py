"""Wilcoxon's signed-rank test and Mann-Whitney's U, each with its Hodges-Lehmann estimate and interval.

The tests are batched by sample size, because a call to scipy costs far more than one test does.
With ties, the exact tables are read at the rounded mid-rank statistic, which errs towards a larger p.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, stats

from clusterbench.stats.power import ALPHA
from clusterbench.stats.rank_distributions import mann_whitney_cdfs, signed_rank_cdf

Floats = NDArray[np.float64]

EXACT_PAIRS = 50  # Beyond these sizes the normal approximation is as good.
EXACT_PRODUCT = 900
LISTED = 500_000  # the most pairwise values that are worth holding in memory


class Shift(NamedTuple):
    estimate: float
    interval: tuple[float, float] | None  # None where the samples are too few for 95%

    @property
    def excludes_zero(self) -> bool:
        return self.interval is not None and not self.interval[0] <= 0 <= self.interval[1]


def paired_p_values(differences: Sequence[Floats]) -> list[float]:
    nonzero = [each[each != 0] for each in differences]
    p_values = np.ones(len(nonzero))
    for (pairs,), rows in _by_size([(len(each),) for each in nonzero]).items():
        method = "exact" if pairs <= EXACT_PAIRS else "auto"
        p_values[rows] = stats.wilcoxon(np.array([nonzero[row] for row in rows]), method=method, axis=1).pvalue
    return [float(p) for p in p_values]


def unpaired_p_values(sides: Sequence[tuple[Floats, Floats]]) -> list[float]:
    p_values = np.ones(len(sides))
    for sizes, rows in _by_size([(len(base), len(new)) for base, new in sides]).items():
        method = "exact" if math.prod(sizes) <= EXACT_PRODUCT else "asymptotic"
        base, new = (np.array([sides[row][side] for row in rows]) for side in (0, 1))
        p_values[rows] = stats.mannwhitneyu(base, new, method=method, axis=1).pvalue
    return [float(p) for p in np.nan_to_num(p_values, nan=1.0)]  # All values equal give no variance.


def adjusted(p_values: Sequence[float]) -> list[float]:
    """Allow for the number of tests, by the Benjamini-Hochberg method."""
    return [float(p) for p in stats.false_discovery_control(p_values)] if p_values else []


def paired_shift(differences: Floats, rank: int | None = None) -> Shift:
    """Estimate the shift from the averages of all pairs of differences, a difference paired with itself included.

    The interval's ends are the averages of that `rank`; by default, those that give 95% in a single test.
    """
    halves, rank = np.sort(differences) / 2, _paired_rank(len(differences)) if rank is None else rank
    count = len(halves) * (len(halves) + 1) // 2

    def at_most(limit: float) -> int:
        return int(np.searchsorted(halves, limit - halves, "right").sum() + (2 * halves <= limit).sum()) // 2

    if count > LISTED:
        return _shift(_searched(at_most, 2 * halves[0], 2 * halves[-1]), count, rank)
    averages = np.add.outer(halves, halves)[np.tri(len(halves), dtype=bool)]
    return _shift(np.sort(averages).item, count, rank)


def unpaired_shift(base: Floats, new: Floats) -> Shift:
    """Estimate the shift from the differences between each new value and each base value."""
    base, new = np.sort(base), np.sort(new)
    count, rank = len(base) * len(new), _unpaired_rank(len(base), len(new))

    def at_most(limit: float) -> int:
        return int(np.searchsorted(new, base + limit, "right").sum())

    if count > LISTED:
        return _shift(_searched(at_most, new[0] - base[-1], new[-1] - base[0]), count, rank)
    return _shift(np.sort(np.subtract.outer(new, base), axis=None).item, count, rank)


def _shift(ordered: Callable[[int], float], count: int, rank: int) -> Shift:
    estimate = (ordered((count - 1) // 2) + ordered(count // 2)) / 2
    return Shift(estimate, (ordered(rank - 1), ordered(count - rank)) if rank > 0 else None)


def _searched(at_most: Callable[[float], int], least: float, most: float) -> Callable[[int], float]:
    """The value at an index of a sorted list that is too long to build, by bisection on its counts."""
    margin = 1 + abs(least) + abs(most)

    def ordered(index: int) -> float:
        step = optimize.bisect(
            lambda limit: at_most(limit) - index - 0.5, least - margin, most + margin, xtol=1e-14, maxiter=2000
        )
        return round(float(step), 12)

    return ordered


@cache
def _paired_rank(pairs: int) -> int:
    total = pairs * (pairs + 1) // 2
    if pairs > EXACT_PAIRS:
        return _normal_rank(total / 2, total * (2 * pairs + 1) / 12)
    return _exact_rank(signed_rank_cdf(pairs))


@cache
def _unpaired_rank(base: int, new: int) -> int:
    total = base * new
    if total > EXACT_PRODUCT:
        return _normal_rank(total / 2, total * (base + new + 1) / 12)
    return _exact_rank(mann_whitney_cdfs(base + new, min(base, new))[-1])


def _exact_rank(cdf: Floats) -> int:
    """How many of a statistic's lowest values fit in one tail."""
    return int((cdf <= ALPHA / 2).sum())


def _normal_rank(mean: float, variance: float) -> int:
    return math.floor(mean + 0.5 - float(stats.norm.isf(ALPHA / 2)) * math.sqrt(variance))


def _by_size(sizes: Sequence[tuple[int, ...]]) -> dict[tuple[int, ...], list[int]]:
    rows = defaultdict(list)
    for row, size in enumerate(sizes):
        if all(size):
            rows[size].append(row)
    return rows
