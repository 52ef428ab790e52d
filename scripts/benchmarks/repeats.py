"""`repeats: auto` beside the smallest fixed `repeats` that is right as often, and its error rates. All is simulated."""

import sys
from bisect import bisect_left

import numpy as np
from ratios import Ratio

from tests.questions.simulation import SHAPES, compared, mix, right_and_pairs, sides, summarised

TRIALS = 2000


def measure():
    for shape in SHAPES:
        random = np.random.default_rng(1)
        points = mix(random, shape, TRIALS)
        right, pairs = right_and_pairs(points)
        fixed = 6 + bisect_left(
            range(6, 128), right, key=lambda count, points=points: right_and_pairs(points, count)[0]
        )
        yield Ratio(f"{shape} noise, {right:.1%} right", "fixed repeats", pairs, fixed, "pairs", 1.9)
        # The hardest cases: no change under much noise, and a change just past `min_effect`.
        unchanged = [compared(*sides(random, shape, 0.08, 0)) for _ in range(TRIALS)]
        barely = [compared(*sides(random, shape, 0.02, 0.0201)) for _ in range(TRIALS)]
        truth = np.median(SHAPES[shape](random, 0.02, 2_000_000))
        medians = [summarised(SHAPES[shape](random, 0.02, 128)) for _ in range(TRIALS)]
        print(
            f"{shape}: false change {np.mean([each.changed for each in unchanged]):.1%}, "
            f"false same {np.mean([each.verdict == 'same' for each in barely]):.1%}, "
            f"coverage of the change {np.mean([each.low <= 0 <= each.high for each in unchanged]):.1%} "
            f"and of the median {np.mean([each.low <= truth <= each.high for each in medians]):.1%}",
            file=sys.stderr,
        )
