"""`each_pair: quick` beside all pairs in turn, and how often it is right. All is simulated."""

import math
import sys
from statistics import mean

from ratios import Ratio

from tests.questions.fabrics import trial

TRIALS = 500
EVEN = (16,) * 8
CASES = [  # the nodes on each leaf, bad nodes, bad leaves, and their loss
    (EVEN, 0, 0, 0.2),
    (EVEN, 4, 0, 0.2),
    (EVEN, 0, 1, 0.2),
    (EVEN, 4, 1, 0.2),
    (EVEN, 4, 1, 0.12),
    ((16, 4, 4), 0, 1, 0.2),
    ((16, 16, 3), 0, 1, 0.2),
    ((2, 2, 2), 0, 1, 0.2),
    ((2, 2), 1, 0, 0.2),
]


def measure():
    for number, (sizes, nodes, leaves, loss) in enumerate(CASES):
        trials = [trial(number * TRIALS + seed, nodes, leaves, loss, sizes, math.inf) for seed in range(TRIALS)]
        right, wronged, rounds = map(mean, zip(*trials, strict=True))
        case = f"{nodes} bad nodes and {leaves} bad leaves of {'+'.join(map(str, sizes))}, {loss:.0%} slower"
        print(
            f"{case}: named exactly {right:.1%}, in {rounds:.1f} rounds, a sound part blamed {wronged:.1%}",
            file=sys.stderr,
        )
        if sizes == EVEN:
            yield Ratio(case, "all pairs", rounds, 127, "rounds", 15)
