"""How many samples a verdict needs at the very least. Light enough to import while planning."""

from itertools import count
from math import comb

ALPHA = 0.05


def repeats_needed(comparisons: int) -> int:
    """The fewest pairs at which one lone change among so many comparisons can get a verdict."""
    return next(pairs for pairs in count(1) if 2 / 2**pairs <= ALPHA / max(comparisons, 1))


def unpaired_repeats_needed(comparisons: int) -> int:
    """The same for two separate runs: the fewest samples on each side."""
    return next(side for side in count(1) if 2 / comb(2 * side, side) <= ALPHA / max(comparisons, 1))
