"""Exact distributions of rank statistics, where nothing differs. scipy has the tests, but not these tables."""

from functools import lru_cache
from math import comb

import numpy as np
from numpy.typing import NDArray


def signed_rank_cdf(pairs: int) -> NDArray[np.float64]:
    """At [w]: the chance that Wilcoxon's sum of positive ranks is at most w."""
    chances = np.ones(1)
    for rank in range(1, pairs + 1):
        chances = (np.pad(chances, (0, rank)) + np.pad(chances, (rank, 0))) / 2
    return np.cumsum(chances)


@lru_cache(maxsize=128)
def mann_whitney_cdfs(total: int, most: int) -> NDArray[np.float64]:
    """At [k, u]: the chance that k of `total` values win at most u of their pairs with the others.

    k goes up to `most`, which is at most half of `total`. u covers the lower half of each distribution.
    """
    size = most * (total - most) // 2 + 2
    ways = np.ones((most + 1, size))
    # They are the summed coefficients of a Gaussian binomial: each k multiplies by (1 - q^(total-k+1)) / (1 - q^k).
    for k in range(1, most + 1):
        power, product = total - k + 1, np.zeros(size + -size % k)
        product[:size] = ways[k - 1]
        product[power:size] -= ways[k - 1, :-power]
        ways[k] = product.reshape(-1, k).cumsum(axis=0).ravel()[:size]
    ways /= [[float(comb(total, k))] for k in range(most + 1)]
    return ways
