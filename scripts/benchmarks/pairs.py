"""`each_pair: quick` beside all pairs in turn, and how often it is right. All is simulated."""

import sys
from statistics import mean

from ratios import Ratio

from tests.strategies.fabrics import trial

TRIALS = 1000
CASES = [(0, 0, 0.2), (4, 0, 0.2), (0, 1, 0.2), (4, 1, 0.2), (4, 1, 0.12)]  # bad nodes, bad leaves, and their loss


def measure():
    for number, (nodes, leaves, loss) in enumerate(CASES):
        trials = [trial(number * TRIALS + seed, nodes, leaves, loss) for seed in range(TRIALS)]
        right, wronged, rounds = map(mean, zip(*trials, strict=True))
        case = f"{nodes} bad nodes and {leaves} bad leaves, {loss:.0%} slower"
        print(f"{case}: named exactly within 6 rounds {right:.1%}, a sound part blamed {wronged:.1%}", file=sys.stderr)
        yield Ratio(case, "all pairs", rounds, 127, "rounds", 15)
