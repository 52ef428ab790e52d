"""How often `compare` of two runs and `each_node` are wrong on real machines, and what they still find.

The peer is the same code without its cure: no allowance, or no retests. It needs the data in CLUSTERBENCH_TEST_DATA.
"""

import os
import random
import sys
from statistics import mean

from ratios import Ratio

from clusterbench.stats.node_scores import score_nodes
from clusterbench.stats.series import gather
from tests.findings.real_runs import comparisons
from tests.questions.fleets import NOISES, FleetRun, real_fleets

TRIALS = 200
APART = {
    "one machine, a day apart": {"days": 1},
    "one machine, 30 days apart": {"days": 30},
    "one machine, 180 days apart": {"days": 180},
    "another machine": {"days": 0, "other_machine": True},
}


def measure():
    if not (data := os.environ.get("CLUSTERBENCH_TEST_DATA")):
        print("real_noise: skipped, since CLUSTERBENCH_TEST_DATA is not set", file=sys.stderr)
        return
    yield from two_runs(data)
    yield from fleets(data)


def two_runs(data):
    for name, apart in APART.items():
        ours, plain = (
            mean(found.exit_status == 3 for found, _ in comparisons(data, TRIALS, **apart, min_effect=effect))
            for effect in (None, 0.02)
        )
        small, double = (
            mean(is_found for _, is_found in comparisons(data, TRIALS, **apart, slowdown=factor))
            for factor in (1.05, 2)
        )
        print(f"{name}: 5% slower is found in {small:.1%}, and twice as slow in {double:.1%}", file=sys.stderr)
        yield Ratio(f"unchanged suites that fail, {name}", "no allowance", 100 * ours, 100 * plain, "%", 1, 5)


def fleets(data):
    generator = random.Random(1)
    for size in (2, 4, 16, 32):
        healthy, faulty = real_fleets(data, size, 1000), real_fleets(data, size, 1000, slowdown=1.1)
        noisy = [FleetRun(size, lambda noise=noise: noise(generator)) for noise in NOISES.values() for _ in range(200)]
        found, cost = mean("n1" in each.accused for each in faulty), mean(each.cost for each in healthy)
        print(f"{size} nodes: 10% slower is found in {found:.1%}; a healthy fleet costs {cost:.2f}", file=sys.stderr)
        for name, own in {"real": healthy, "simulated": noisy}.items():
            ours = mean(bool(each.accused) for each in own)
            plain = mean(any(score.slow for score in score_nodes(gather(each.survey), {})) for each in own)
            yield Ratio(
                f"healthy fleets of {size} accused, {name} noise", "no retests", 100 * ours, 100 * plain, "%", 1, 1
            )
