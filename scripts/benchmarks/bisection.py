"""`bisect` over 64 commits with a 5% step, 2% noise and 5% outliers, beside plain halving. All is simulated."""

import os
import sys

import numpy as np
from ratios import Ratio

from tests.questions.simulation import bisected

TRIALS = int(os.environ.get("TRIALS", 500))


def halving_is_right(random, runs=14):
    """By the median of `runs` at each commit, and told the step's size. Six commits make 84 runs."""
    culprit, good, bad = random.integers(1, 65), 0, 64
    while bad - good > 1:
        middle = (good + bad) // 2
        slowdowns = np.where(random.random(runs) < 0.05, random.uniform(1.1, 1.4, runs), 1)
        values = (1.05 if middle >= culprit else 1) * random.lognormal(0, 0.02, runs) * slowdowns
        good, bad = (good, middle) if np.median(values) > 1.025 else (middle, bad)
    return bad == culprit


def simulated(slots):
    """The mean number of batches, and of runs in votes."""
    random = np.random.default_rng(1)
    trials = [bisected(random, slots=slots) for _ in range(TRIALS)]
    named = [(findings.answers["bisect"].result.culprit, culprit) for findings, _, culprit in trials]
    right = np.mean([found == culprit for found, culprit in named])
    wrong = np.mean([found not in (None, culprit) for found, culprit in named])
    runs = np.mean([len(rows) for _, rows, _ in trials])
    print(f"{slots} at once: right {right:.1%}, wrong {wrong:.1%}, {runs:.0f} runs in all", file=sys.stderr)
    batches = np.mean([len({row.task for row in rows}) for _, rows, _ in trials])
    return batches, np.mean([sum(row.purpose == "vote" for row in rows) for _, rows, _ in trials])


def measure():
    (batches, votes), (side_by_side, _), random = simulated(1), simulated(8), np.random.default_rng(1)
    print(f"halving is right in {np.mean([halving_is_right(random) for _ in range(TRIALS)]):.1%}", file=sys.stderr)
    yield Ratio("Finding the commit, without the tests", "halving, on one ideal node", votes, 84, "runs", 0.84)
    yield Ratio("A whole bisection on eight workers", "one worker", side_by_side, batches, "batches", 3)
