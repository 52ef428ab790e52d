"""`bisect` over 64 commits with a 5% step, 2% noise and 5% outliers, beside plain halving. All is simulated."""

import sys

import numpy as np
from ratios import Ratio

from tests.questions.simulation import bisected

TRIALS = 500


def halving_is_right(random, runs=14):
    """By the median of `runs` at each commit, and told the step's size. Six commits make 84 runs."""
    culprit, good, bad = random.integers(1, 65), 0, 64
    while bad - good > 1:
        middle = (good + bad) // 2
        slowdowns = np.where(random.random(runs) < 0.05, random.uniform(1.1, 1.4, runs), 1)
        values = (1.05 if middle >= culprit else 1) * random.lognormal(0, 0.02, runs) * slowdowns
        good, bad = (good, middle) if np.median(values) > 1.025 else (middle, bad)
    return bad == culprit


def measure():
    random = np.random.default_rng(1)
    trials = [bisected(random) for _ in range(TRIALS)]
    right = np.mean([findings.answers["bisect"].result.culprit == culprit for findings, _, culprit in trials])
    wrong = np.mean(
        [findings.answers["bisect"].result.culprit not in (None, culprit) for findings, _, culprit in trials]
    )
    votes = np.mean([sum(row.purpose == "vote" for row in rows) for _, rows, _ in trials])
    runs = np.mean([len(rows) for _, rows, _ in trials])
    halving = np.mean([halving_is_right(random) for _ in range(TRIALS)])
    print(
        f"right {right:.1%}, wrong {wrong:.1%}, {runs:.0f} runs in all; halving is right in {halving:.1%}",
        file=sys.stderr,
    )
    yield Ratio("Finding the commit, without the tests", "halving, on one ideal node", votes, 84, "runs", 0.84)
