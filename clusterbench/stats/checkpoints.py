"""Rank intervals that stay valid although the run stops as soon as one is good enough.

Testing after every sample would find a change in a third of all unchanged points. So `repeats: auto` tests only at a
few sample counts, the checkpoints, and each interval is wide enough that all of them hold together 95% of the time.
Each tail gets half of the 5%. The first checkpoint spends 2^-7 of each tail; the others share the rest. What a
checkpoint cannot use is left to the next.
"""

from collections.abc import Iterator
from functools import cache
from statistics import NormalDist

from clusterbench.stats.power import ALPHA

CHECKPOINTS = (7, 10, 14, 20, 28, 40, 56, 80, 128)
FIRST_TAIL = 2.0 ** -CHECKPOINTS[0]
MARGIN = 0.88  # real signed ranks wander a little more than the random walk that stands for them


def checkpoints(most: int) -> list[int]:
    return [size for size, _ in _schedule(most)]


def last_checkpoint(samples: int, most: int) -> int:
    """The largest that so many samples have reached; 0 if none."""
    return max((size for size in checkpoints(most) if size <= samples), default=0)


def _schedule(most: int) -> Iterator[tuple[int, float]]:
    """Each checkpoint, with how far along it is from 0 to 1. Up to 128, a larger `most` only adds checkpoints."""
    sizes = list(CHECKPOINTS)
    while sizes[-1] < most:
        sizes.append(sizes[-1] * 3 // 2)
    for number, size in enumerate(sizes):
        yield min(size, most), number / (len(sizes) - 1)
        if size >= most:
            return


def _allowance(share: float) -> float:
    """The chance of erring on one side that the first checkpoint may use, and this share of the rest."""
    return FIRST_TAIL + share * (ALPHA / 2 - FIRST_TAIL)


@cache
def median_ranks(most: int) -> dict[int, int]:
    """By checkpoint: the k for which the k-th values from either end bound the median. It is exact."""
    chances = [1.0]  # of each count below the median, if no checkpoint has erred yet
    spent, ranks, rank = 0.0, {}, 0
    for size, progress in _schedule(most):
        while len(chances) <= size:
            chances = [(same + fewer) / 2 for same, fewer in zip([*chances, 0], [0, *chances], strict=True)]
        while spent + chances[rank] <= _allowance(progress):
            spent, chances[rank] = spent + chances[rank], 0
            rank += 1
        ranks[size] = rank
    return ranks


@cache
def pair_ranks(most: int, comparisons: int = 1) -> dict[int, int]:
    """By checkpoint: the k for which the k-th Walsh averages from either end bound the shift; 0 if there is none.

    At each checkpoint, the signed-rank statistic's own distribution is exact. How the checkpoints depend on each other
    is taken from a random walk, whose positions stand for the statistic's normal scores.
    """
    import numpy as np

    from clusterbench.stats.rank_distributions import signed_rank_cdf

    scores = np.linspace(-8, 8, 801)
    alive = np.exp(-(scores**2) / 2)  # the chance of each score, if no checkpoint has erred yet
    alive /= alive.sum()
    done, ranks = 0, dict[int, int]()
    for size, progress in _schedule(most):
        if done:
            steps = np.exp(-((scores[:, None] - scores * (done / size) ** 0.5) ** 2) / (2 - 2 * done / size))
            alive = steps / steps.sum(axis=0) @ alive
        edges, below = scores + 0.01, np.cumsum(alive)
        # Most is kept for the late checkpoints, which settle the noisy points. On those the most pairs are spent.
        unspent = _allowance(MARGIN * progress**2) / comparisons - (1 - below[-1])
        level = NormalDist().cdf(float(np.interp(unspent, below, edges))) if done else _allowance(0) / comparisons
        tails = signed_rank_cdf(size)
        if rank := int((tails <= level).sum()):
            alive *= np.clip((edges - NormalDist().inv_cdf(float(tails[rank - 1]))) / 0.02, 0, 1)
        # Once an earlier checkpoint has had an interval, the whole range is free, since it holds that interval.
        ranks[size], done = rank or min(1, ranks.get(done, 0)), size
    return ranks
