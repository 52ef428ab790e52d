"""A series as the fewest flat levels and slopes that explain it."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from clusterbench.run_history.cuts import SHORTEST, Floats, find_cuts

OUTLIER = 3  # in standard deviations: a run that is further from its level counts as if it were that far
DOUBT = 8  # a cut whose squared errors, in variances, are within this of the best one's may be the true one


class Level(NamedTuple):
    """The runs from `start` to before `end`. Its two values differ where it slopes."""

    start: int
    end: int
    first: float
    last: float

    @property
    def line(self) -> Floats:
        return np.linspace(self.first, self.last, self.end - self.start)

    @property
    def variance(self) -> float:
        """Of either value, as a multiple of one run's."""
        return (math.pi / 2 if self.first == self.last else 4) / (self.end - self.start)


class Fit(NamedTuple):
    levels: list[Level]
    noise: float  # the standard deviation of a run about its level, without the outliers
    onsets: list[range]  # for each level but the first: the positions at which it may have begun


def fit(values: Floats, alpha: float) -> Fit:
    """`alpha` is about the chance that a steady series gets more than one flat level."""
    stairs = _flat_levels(values, find_cuts(values, alpha))
    noise = _noise(values, stairs)
    if len(stairs) == 1:
        return Fit(stairs, noise, [])
    for position in range(1, len(stairs)):  # ranks find a cut, but the values place it better
        before, after = stairs[position - 1 : position + 1]
        cut, _ = _onset(values, before, after, noise)
        stairs[position - 1 : position + 1] = _flat(values, before.start, cut), _flat(values, cut, after.end)
    noise = _noise(values, stairs)
    levels = _simplest(values, stairs, noise)
    noise = _noise(values, levels)
    return Fit(levels, noise, [_onset(values, *pair, noise)[1] for pair in pairwise(levels)])


def _flat_levels(values: Floats, cuts: list[int]) -> list[Level]:
    return [_flat(values, start, end) for start, end in pairwise([0, *cuts, len(values)])]


def _flat(values: Floats, start: int, end: int) -> Level:
    median = float(np.median(values[start:end]))
    return Level(start, end, median, median)


def _line(levels: list[Level]) -> Floats:
    return np.concatenate([level.line for level in levels])


def _noise(values: Floats, levels: list[Level]) -> float:
    """Never quite zero, so that it can divide."""
    errors = np.abs(values - _line(levels))
    # The upper quartile holds up better than the median where a coarse timer makes most values equal.
    rough = float(np.quantile(errors, 0.75, method="lower")) / 1.15
    usual = errors[errors <= 4 * rough]
    return max(math.sqrt(usual @ usual / max(len(usual) - len(levels), 1)), 1e-9)


def _onset(values: Floats, before: Level, after: Level, noise: float) -> tuple[int, range]:
    """The best position for the cut between two levels, and all that are nearly as good."""
    own = values[before.start : after.end]
    as_before = np.concatenate([before.line, np.full(after.end - after.start, before.last)])
    as_after = np.concatenate([np.full(before.end - before.start, after.first), after.line])
    misfit_before, misfit_after = (np.minimum(((own - line) / noise) ** 2, 4**2) for line in (as_before, as_after))
    costs = np.cumsum(misfit_before - misfit_after)[:-1]  # of a cut after each run
    best = SHORTEST + int(costs[SHORTEST - 1 : len(own) - SHORTEST].argmin())
    near = [*(1 + np.flatnonzero(costs <= costs[best - 1] + DOUBT)), after.start - before.start]
    return before.start + best, range(before.start + min(near), before.start + max(near) + 1)


def _simplest(values: Floats, stairs: list[Level], noise: float) -> list[Level]:
    """Join stairs into one level or slope wherever that fits about as well, by Schwarz's criterion."""
    steps = _line(stairs)
    tamed = steps + np.clip(values - steps, -OUTLIER * noise, OUTLIER * noise)
    price = math.log(len(values)) * noise**2  # of each number that describes the series
    best: dict[int, tuple[float, list[Level]]] = {0: (0, [])}  # by end: the least cost up to there, and its levels
    for stair in stairs:
        choices = []
        for start, (cost, levels) in best.items():
            own = tamed[start : stair.end]
            choices.append((cost + own.var() * len(own) + 2 * price, [*levels, _flat(values, start, stair.end)]))
            if start < stair.start:  # A slope is priced above its three numbers, since a step is what one can act on.
                slope = _slope(own, start)
                choices.append((cost + ((own - slope.line) ** 2).sum() + 3.5 * price, [*levels, slope]))
        best[stair.end] = min(choices)
    return best[len(values)][1]


def _slope(values: Floats, start: int) -> Level:
    times = np.linspace(-1, 1, len(values))
    middle, rise = float(values.mean()), float(times @ values / (times @ times))
    return Level(start, start + len(values), middle - rise, middle + rise)
