"""Where a series of runs changes by more than chance allows. Ranks decide, so a stray slow night counts for little."""

import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, stdtr

from clusterbench.stats.rank_distributions import mann_whitney_cdfs

Floats = NDArray[np.float64]

SHORTEST = 3  # runs that make a level
RUNS_NEEDED = 2 * SHORTEST  # for the clearest of steps, in one series
ALPHA_OF_ONE, ALPHA_OF_ALL = 0.01, 0.02  # the chance of a cut in one steady series, and in any of many
EXACT_UP_TO = 20  # runs on the shorter side of a cut; beyond that the normal approximation is close, and cautious
SMALLEST_WINDOW = 9
PLAUSIBLE = 0.12  # what the ranks must show, however clear the values are; three runs beyond three others just do


def find_cuts(values: Floats, alpha: float) -> list[int]:
    """The first position of each part but the first. `alpha` is about the chance of a cut in a steady series."""
    if len(values) < RUNS_NEEDED:
        return []
    # From one run to the next, so that steps hardly enter it; and high enough a quantile for a second mode to.
    jitter = np.sort(np.abs(np.diff(values)))[int(0.7 * (len(values) - 1))] / 1.47
    for start, end, share in _windows(len(values)):
        if cut := _cut(values[start:end], jitter, alpha * share, PLAUSIBLE * share):
            cut += start
            return [*find_cuts(values[:cut], alpha), cut, *(cut + later for later in find_cuts(values[cut:], alpha))]
    return []


def _windows(length: int) -> Iterator[tuple[int, int, float]]:
    """The whole, then ever smaller windows that overlap by half, each with its share of alpha.

    A level that came and went hardly shows in the whole, where the runs on its two sides cancel.
    """
    yield 0, length, 1
    for parts in (3, 6, 12):  # each window spans two of them
        if 2 * length / parts >= SMALLEST_WINDOW:
            edges = [round(part * length / parts) for part in range(parts + 1)]
            yield from ((start, end, 2 / parts**2) for start, end in zip(edges, edges[2:], strict=False))


def _cut(values: Floats, jitter: float, alpha: float, plausible: float) -> int | None:
    ordered = np.sort(values)
    ranks = (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right") + 1) / 2
    p_values = _rank_sum_p_values(ranks)
    # The tests of neighbouring cuts share most of their runs, so they count as fewer than they are.
    tests = min(len(p_values), 6 * math.log(len(values)))
    best = SHORTEST + int(p_values.argmin())
    if p_values[best - SHORTEST] * tests <= alpha:
        return best
    # Few runs have few orders, so among many series their ranks alone could never be enough.
    for cut in (SHORTEST + np.flatnonzero(p_values * tests <= plausible)).tolist():
        if _gap_p_value(values, cut, jitter) * tests <= alpha:
            return int(cut)
    return best if _trend_p_value(ranks) <= alpha / 4 else None


def _rank_sum_p_values(ranks: Floats) -> Floats:
    """The two-sided Mann-Whitney test at every cut that leaves both sides long enough."""
    length = len(ranks)
    means, deviations, exact, shorter = _rank_sums_by_chance(length)
    distance = np.abs((ranks - (length + 1) / 2).cumsum()[SHORTEST - 1 : length - SHORTEST])
    tails: Floats = ndtr(-distance / deviations)
    cdfs = mann_whitney_cdfs(length, min(EXACT_UP_TO, length // 2))
    tails[exact] = cdfs[shorter, np.ceil(means - distance)[exact].astype(int)]
    return 2 * tails


@lru_cache(maxsize=128)
def _rank_sums_by_chance(length: int) -> tuple[Floats, Floats, NDArray[np.intp], NDArray[np.intp]]:
    """The statistic's mean and deviation at each cut; then the cuts that are tested exactly, and their shorter side."""
    before = np.arange(SHORTEST, length - SHORTEST + 1)
    pairs, shorter = before * (length - before), np.minimum(before, length - before)
    exact = np.flatnonzero(shorter <= EXACT_UP_TO)
    return pairs / 2, np.sqrt(pairs * (length + 1) / 12), exact, shorter[exact]


def _gap_p_value(values: Floats, cut: int, jitter: float) -> float:
    """Welch's t test, with both sides taken to be as noisy as the noisier, or as the whole series."""
    sides = _without_strays(values[:cut]), _without_strays(values[cut:])
    weight = sum(1 / len(side) for side in sides)
    error = math.sqrt(weight * max(jitter**2, *(side.var(ddof=1) for side in sides)))
    freedom = weight**2 / sum(1 / (len(side) ** 2 * (len(side) - 1)) for side in sides)
    return 2 * float(stdtr(freedom, -abs(sides[1].mean() - sides[0].mean()) / error)) if error else 0.0


def _without_strays(values: Floats) -> Floats:
    """At most one in six is left out. More than that are no strays, but a second mode."""
    distances = np.abs(values - np.median(values))
    limit = max(6 * float(np.median(distances)), float(np.sort(distances)[-1 - len(values) // 6]))
    return values[distances <= limit]


def _trend_p_value(ranks: Floats) -> float:
    """Spearman's test, which sees a slow drift sooner than any one cut does."""
    length = len(ranks)
    centred, times = ranks - (length + 1) / 2, np.arange(length) - (length - 1) / 2
    correlation = abs(centred @ times) / (times @ times)
    t = correlation * math.sqrt((length - 2) / max(1 - correlation**2, 1e-12))
    return max(2 * float(stdtr(length - 2, -t)), 2 / math.factorial(min(length, 20)))
