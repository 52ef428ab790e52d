"""Pareto dominance in two costs."""

import bisect
import math
from collections.abc import Sequence
from itertools import accumulate

Costs = tuple[float, float]  # lower is better


def undominated(points: Sequence[Costs], rivals: Sequence[Costs]) -> list[bool]:
    """For each point, whether no rival is as good in both costs and better in one."""
    ordered = sorted(rivals)
    # A rival that dominates a point sorts before it. So it is enough to know the least second cost up to each place.
    least = list(accumulate((second for _, second in ordered), min, initial=math.inf))
    return [least[bisect.bisect_left(ordered, point)] > point[1] for point in points]
